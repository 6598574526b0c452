"""Observation models: how likely a reading is in each state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch

from matal_core.embedding.layouts import Layout
from matal_core.inference.evidence import Poses
from matal_core.inference.readings import Readings
from matal_core.space.state_space import StateSpace


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What one model says about some rows.

    Attributes:
        by_cell: (rows, cells) log-likelihoods, 0 where nothing was measured. Each row is weighted for the
            errors that it shares with its neighbours, so that a Markov model may sum them.
        foreign: (rows,) True where the reading is of no place that the model knows; None if it cannot tell.
        resolve: For a model that is finer than the cells. From the tracker's (rows, 2) positions to the
            poses of those rows that it can fix, numbered from 0.
        weight: That weight, which a frame that is labelled alone does without.
    """

    by_cell: torch.Tensor
    foreign: np.ndarray | None = None
    resolve: Callable[[np.ndarray], Poses] | None = None
    weight: float = 1.0


class ObservationModel(Protocol):
    """A fitted map of one stream. It is a `stored` dataclass, which the model file holds."""

    def evaluate(self, readings: Readings, space: StateSpace, causal: bool) -> Likelihood:
        """For consecutive rows, or a single live one. If `causal`, no row may depend on a later one."""
        ...


class Estimator(Protocol):
    """The maximisation step of an observation model, for some readings and many hypotheses at once."""

    def expect(self, posterior: torch.Tensor, looseness: float) -> tuple[torch.Tensor, torch.Tensor]:
        """Fit a model to each of the (hypotheses, rows, cells) posteriors, `looseness` times as smoothly.

        Returns:
            The log-likelihoods under those models, shaped as the posterior, and the (hypotheses,) price
            a row of their freedom.
        """
        ...


class Family(Protocol):
    """A kind of observation model, before it is fitted. The search and the tracker share its code."""

    def estimator(
        self, readings: Readings, weights: torch.Tensor, space: StateSpace, detail: Detail
    ) -> Estimator:
        """For the search, in which each row counts as its (rows,) `weights` say."""
        ...

    def learn(self, readings: Readings, poses: Poses, space: StateSpace) -> ObservationModel: ...


class Detail(NamedTuple):
    """How much a model may say.

    Attributes:
        sharp: Whether the hypotheses are right as a whole. Before that a sharp model fits any of them.
        crossings: How many times the floor's size was walked. A short walk affords fewer parameters.
    """

    sharp: bool
    crossings: float


class Explanation(NamedTuple):
    """One account of a stream's readings, as the sum of some models' log-likelihoods.

    Attributes:
        transition: The spread of the motion model that suits it, in typical steps.
        bonus: Its head start over other accounts, in log-likelihood a step.
        inertia: The share of each posterior that a round keeps, for a model that would overshoot.
        layouts: Makes the layouts of some steps' readings, if it knows better ones than features give.
    """

    families: tuple[Family, ...]
    transition: float = 1.3
    bonus: float = 0.0
    inertia: float = 0.0
    layouts: Callable[[Readings, np.random.Generator], list[Layout]] | None = None
