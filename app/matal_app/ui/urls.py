"""Addresses that `server.routes` answers."""


def asset_url(path: str) -> str:
    """The address of a file under `components/`."""
    return f"/assets/{path}"


def file_url(name: str) -> str:
    """The address of an image in the workspace's file store."""
    return f"/api/files/{name}"


def archive_url(project_id: int) -> str:
    return f"/api/projects/{project_id}/archive"
