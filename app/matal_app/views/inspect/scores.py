"""A finished run's predictions and errors. They never change, so the last few are kept."""

from functools import lru_cache

import numpy as np

from matal_app import ui
from matal_core.evaluation.metrics import Evaluation, evaluate


@lru_cache(maxsize=8)
def predicted_positions(run_id: int, rival: int) -> np.ndarray:
    return ui.workspace().results.predictions(run_id, rival)[["x", "y"]].to_numpy(float)


@lru_cache(maxsize=64)
def evaluation_of(run_id: int, rival: int) -> Evaluation | None:
    """The errors of the model's own labels; None if the recording has no true positions."""
    store = ui.workspace()
    truth = store.recordings.truth(store.runs.get(run_id).recording_id)
    if truth is None:
        return None
    return evaluate(store.results.predictions(run_id, rival), truth, store.results.plan(run_id))
