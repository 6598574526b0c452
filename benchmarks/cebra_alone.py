"""CEBRA's time-contrastive embedding. To time it: `python cebra_alone.py RECORDING.npz STEPS`."""

import sys
from typing import Any

import numpy as np


def cebra_embedder(time_offset: int, steps: int, **settings: float) -> Any:
    from cebra import CEBRA

    return CEBRA(
        model_architecture="offset1-model-mse",
        conditional="time",
        distance="euclidean",
        output_dimension=2,
        num_hidden_units=64,
        batch_size=512,
        time_offsets=time_offset,
        max_iterations=steps,
        device="cpu",
        **settings,
    )


if __name__ == "__main__":
    readings = np.load(sys.argv[1])["x"]
    readings = np.nan_to_num(readings, nan=np.nanmin(readings))
    cebra_embedder(3, int(sys.argv[2])).fit_transform((readings - readings.mean()) / readings.std())
