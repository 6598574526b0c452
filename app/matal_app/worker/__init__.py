"""Carrying out queued runs, on this machine or on a Dask cluster."""

from typing import TYPE_CHECKING, Any

from matal_app.worker.launch import ensure_worker

if TYPE_CHECKING:
    from matal_app.worker.loop import work

__all__ = ["ensure_worker", "work"]


def __getattr__(name: str) -> Any:
    # Loaded on use, so that a run's own process and a cluster's workers never import the database.
    if name != "work":
        raise AttributeError(name)
    from matal_app.worker.loop import work

    return work
