"""Alembic's entry point. `versioning` hands it an open transaction, so a migration is all or nothing."""

from alembic import context
from matal_storage.tables import Row

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,  # for its naming convention: SQLite can alter only named constraints
    transactional_ddl=True,
)
context.run_migrations()
