"""How long work reports on itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Progress:
    """One report.

    Attributes:
        stage: What is being done, in a few plain words.
        fraction: The share of the whole job that is done, from 0 to 1.
        loss: The stage's current loss, if it has one. Losses of different stages do not compare.
        points: A few hundred current positions (n, 2) on the plan, in metres, if there are any yet.
    """

    stage: str
    fraction: float
    loss: float | None = None
    points: np.ndarray | None = None


# A callback may raise `Cancelled` to stop the work.
OnProgress = Callable[[Progress], None]


def ignore(_: Progress) -> None:
    """The callback for work that nobody watches."""


def within(report: OnProgress, start: float, end: float) -> OnProgress:
    """A callback for a part of a job, whose 0 to 1 becomes the job's `start` to `end`."""
    return lambda part: report(replace(part, fraction=start + (end - start) * part.fraction))
