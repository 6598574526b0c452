"""Workspaces: projects, recordings, plans, marks and runs. Nothing here imports torch."""

from matal_storage.errors import Conflict, NotFound
from matal_storage.marks import History, Mark
from matal_storage.plans import StoredPlan
from matal_storage.projects import Project
from matal_storage.recordings import StoredRecording
from matal_storage.run import Run
from matal_storage.workspace import Workspace, default_workspace_path

__all__ = [
    "Conflict",
    "History",
    "Mark",
    "NotFound",
    "Project",
    "Run",
    "StoredPlan",
    "StoredRecording",
    "Workspace",
    "default_workspace_path",
]
