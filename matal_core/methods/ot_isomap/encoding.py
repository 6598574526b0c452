"""The first stage: every measured frame in a six-dimensional embedding."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from matal_core.devices import with_shrinking_batch
from matal_core.embedding.triplet import Triplets, train_encoder
from matal_core.methods.ot_isomap.recipe import EMBEDDING, HIDDEN, Recipe
from matal_core.progress import OnProgress

FAR = 8  # the window of negatives, in windows of positives
NOISE = 0.4
BATCH = 256


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    """The paper's three layers, for the encoder and for Φ."""
    layers = [nn.Linear(*sizes) for sizes in pairwise((inputs, *HIDDEN, outputs))]
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def positive_window(values: np.ndarray, seq: np.ndarray) -> int:
    """The lag, in frames, by which the features have made a tenth of the change that is not noise."""
    rows = np.arange(0, len(values), 1 + len(values) // 20_000)
    spread, floor = values[rows].var(0).sum(), None
    for lag in range(1, 100):
        rows = rows[rows + lag < len(values)]
        rows = rows[seq[rows] == seq[rows + lag]]
        if not len(rows):
            return max(lag - 1, 1)
        change = np.square(values[rows + lag] - values[rows]).sum(1).mean() / 2
        floor = change if floor is None else floor
        if change >= floor + (spread - floor) / 10 or floor > 0.9 * spread:
            break
    return lag


def embed_features(
    values: torch.Tensor, seq: np.ndarray, near: int, recipe: Recipe, progress: OnProgress
) -> torch.Tensor:
    triplets = Triplets(torch.from_numpy(seq).to(values.device), near, FAR * near)

    def attempt(batch: int) -> torch.Tensor:
        encoder = mlp(values.shape[1], EMBEDDING).to(values.device)
        train_encoder(
            encoder,
            values,
            triplets,
            steps=recipe.encoder_steps,
            batch=batch,
            rate=recipe.encoder_rate,
            noise=NOISE,
            progress=progress,
        )
        with torch.no_grad():
            return torch.cat([encoder(block) for block in values.split(32 * batch)])

    return with_shrinking_batch(attempt, BATCH)
