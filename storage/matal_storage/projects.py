"""Projects: one site each, with its recordings, plans and runs."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, false
from sqlalchemy.orm import Session

from matal_storage.store import Store, clean_name, copy_row
from matal_storage.tables import ProjectRow


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    created: float


class Projects(Store[Project]):
    _table = ProjectRow

    def create(self, name: str) -> Project:
        with self._database.writing() as session:
            row = ProjectRow(name=clean_name(name))
            session.add(row)
            session.flush()
            return self._record(session, row)

    def _record(self, session: Session, row: ProjectRow) -> Project:
        return copy_row(Project, row)

    def _used_by(self, id: int) -> ColumnElement[bool]:
        return false()  # its runs go with it
