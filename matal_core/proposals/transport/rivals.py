"""From hypotheses about steps to poses of rows, with how plausible each is and how far it may be off."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from matal_core.embedding.steps import Steps
from matal_core.inference.evidence import Poses
from matal_core.inference.hypotheses import LOST, RIVAL, Hypotheses, separation, step_length
from matal_core.inference.pin_factor import PinFactor
from matal_core.inference.problem import PinRegion, without
from matal_core.proposals.transport.discretisation import Discretisation
from matal_core.proposals.transport.pin_residuals import kriged
from matal_core.proposals.transport.search import Pool
from matal_core.sequences import interpolate, starts

# The least lead in score that is clear: in log-likelihood a step, and by matching alone in log distortion.
CLEAR_LEAD, CLEAR_MATCH = 0.1, 0.5
TIGHT = 0.0038  # the distortion of a clean walk on its own plan
CLEAR_ERRORS = 3.2  # the standard errors of a clear lead
# The radius's terms: how far the layouts' own matches, the search's variants and single steps lie from it,
# and by how much it misses the layouts' distances.
DISSENT, DISPUTE, BLUR, STRAIN = 1.0, 0.5, 0.55, 0.34
VARIANT_LEAD = 0.15  # in score: a variant that trails by this much counts 1/e


@dataclass(frozen=True, eq=False)
class Solution:
    """What the stages found.

    Attributes:
        rivals: The polished placements of `steps`, the best first.
        pool: All that the search kept, of the steps `searched`.
        suspects: The numbers of the pins that were set aside.
        blur: (steps,) how far from its place each step would be put by its own readings alone.
        distortion: The least of any layout that is laid as the best is.
    """

    given: Discretisation
    rivals: Hypotheses
    steps: Steps
    pool: Pool
    searched: Steps
    suspects: list[int]
    blur: np.ndarray
    distortion: float

    @property
    def pins(self) -> tuple[PinRegion, ...]:
        return without(self.given.problem.pins, self.suspects)

    @cached_property
    def step(self) -> float:
        return float(step_length(self.rivals.positions[0], self.steps))

    @property
    def walked(self) -> float:
        """In sizes of the floor."""
        return self.step * len(self.steps) / self.given.fine.size

    @cached_property
    def apart(self) -> np.ndarray:
        """How far each of the pool lies from the polished best, as a share of the floor's size."""
        searched = self.on_steps(self.pool.hypotheses.positions)
        return separation(searched, self.rivals.positions[0]) / self.given.fine.size

    @property
    def own(self) -> int:
        """The best of the pool that the polished best stands for."""
        return int(np.flatnonzero(self.apart <= max(RIVAL, self.apart.min()))[0])

    @property
    def clear_lead(self) -> float:
        """On another building's plan some placement also leads. The looser the fit, the less that means."""
        if not self.pool.accounts:
            return CLEAR_MATCH
        return CLEAR_LEAD * (1 if self.pins else max(1, self.distortion / TIGHT) ** 3)

    def on_steps(self, positions: torch.Tensor) -> torch.Tensor:
        """The positions of the steps that were searched, for the polished ones."""
        return self.searched.spread(positions, self.steps)

    def plausibility(self, hypotheses: Hypotheses) -> np.ndarray:
        """Of each, beside the first. It falls more slowly than a Gaussian: real errors are correlated."""
        lead, errors = hypotheses.lead()
        # A rival that differs in one room trails by few standard errors, however much it trails there.
        errors = errors * np.clip(0.7 + 3 * lead, 1, 1.6)
        return np.exp(-(np.minimum(errors, CLEAR_ERRORS * lead / self.clear_lead).clip(0, 20) ** 2) / 4)


def placements_of(solution: Solution) -> tuple[list[Poses], np.ndarray]:
    """The polished rivals, the best one's twins, and the search's plausible placements that lie elsewhere."""
    given, rivals, pool = solution.given, solution.rivals, solution.pool.hypotheses
    best, size, apart, own = rivals.positions[0], given.fine.size, solution.apart, solution.own
    searched, plausible = (
        solution.on_steps(pool.positions),
        solution.plausibility(pool[[own, *range(len(pool))]])[1:],
    )
    positions = [best, *(twin.apply(best, given.fine) for twin in given.twins), *rivals.positions[1:]]
    weights = [1.0] * len(given.twins) + solution.plausibility(rivals).tolist()
    for index in np.flatnonzero((apart > LOST) & (plausible > 0.005)).tolist():
        if separation(torch.stack(positions), searched[index]).min() > RIVAL * size:
            positions, weights = [*positions, searched[index]], [*weights, plausible[index]]
    variants = pool[[own, *np.flatnonzero(apart <= LOST)]]
    radius = _radius(solution, solution.on_steps(variants.positions), variants.lead()[0])
    return [_poses(solution, np.c_[each.cpu().numpy(), radius]) for each in positions], np.array(weights)


def _radius(solution: Solution, variants: torch.Tensor, lead: np.ndarray) -> np.ndarray:
    """(steps,) how far a placement that is right as a whole may be off, from four measured spreads."""
    space, best = solution.given.fine, solution.rivals.positions[0]
    votes = solution.on_steps(solution.pool.votes)
    # A match that lies on a twin of the placement agrees with it.
    offsets = torch.stack([votes, *(twin.apply(votes, space) for twin in solution.given.twins)]) - best
    dissent = offsets.norm(dim=-1).cpu().numpy()
    dissent = dissent[dissent.mean(2).argmin(0), np.arange(len(votes))]
    # A lost match far beyond the nearest is of another placement, and says nothing about this one.
    dissent = np.median(
        dissent[dissent.mean(1) <= max(1.5 * LOST * space.size, 2.5 * dissent.mean(1).min())], 0
    )
    dispute = (variants - variants[0]).square().sum(-1).cpu().numpy()
    dispute = np.average(dispute, 0, np.exp(-(lead - lead.min()) / VARIANT_LEAD) + 1e-9)
    # What all the layouts get wrong alike shows only as distortion, and averages out over many passes.
    strain = space.size * (solution.distortion / TIGHT) ** 0.75 / np.sqrt(max(solution.walked, 1))
    # They know nothing of odometry, which holds the placement better than they do.
    by_layouts = np.hypot(DISSENT * dissent, STRAIN * strain) * (
        0.5 if solution.given.problem.odometry else 1
    )
    squared = by_layouts**2 + DISPUTE**2 * dispute + (BLUR * solution.blur) ** 2
    pins = PinFactor(solution.pins, solution.steps, space)
    return (np.sqrt(squared) * kriged(best, pins).remaining).clip(space.pitch / 4, 2 * space.size)


def _poses(solution: Solution, by_step: np.ndarray) -> Poses:
    """From each step's x, y and radius, for its rows; no more of a rest than of a few moving steps."""
    steps, space = solution.steps, solution.given.fine
    lengths = steps.last + 1 - steps.first
    offsets = np.arange(3 * int(np.median(lengths)))
    step, offset = np.nonzero(offsets < lengths[:, None])
    rows, middles = (
        steps.first[step] + offset,
        np.flatnonzero(offset == np.minimum(lengths - 1, offsets[-1])[step] // 2),
    )
    runs = np.cumsum(starts(steps.seq) | starts(space.sheet.level_at(by_step[:, :2])))
    values = interpolate(by_step.astype(float), middles, runs[step])
    return Poses(rows, values[:, :2], np.full(len(rows), np.nan), values[:, 2])
