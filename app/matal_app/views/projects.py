"""The first page: start a project, or go back to one."""

from matal_app import ui


def show() -> None:
    for project in ui.workspace().projects.list():
        ui.link("recordings", ui.plain(project.name), project=project.id)
