"""From the search's leading placements to the final ones, on the fine cells."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from matal_core.embedding.layouts import Layout
from matal_core.embedding.steps import Steps
from matal_core.inference.em import Refiner
from matal_core.inference.hypotheses import LOST, RIVAL, VARIANT, Hypotheses, separation, step_length
from matal_core.parallel import in_parallel
from matal_core.progress import OnProgress, Progress
from matal_core.proposals.transport.discretisation import Discretisation, ampleness
from matal_core.proposals.transport.matching import LOCAL, Matches
from matal_core.proposals.transport.pin_residuals import kriged
from matal_core.proposals.transport.search import Pool
from matal_core.proposals.transport.straightening import straighten

AGREEING = 0.12  # of the floor's size; the mean of placements farther apart cuts through walls
HOPELESS = 0.8  # a deficit in score that polishing does not make up
MOST_UNSTEADINESS = 0.25  # beyond the steadiest finalist's; more is a walk caught on a wall, not evidence
MATCHED, EXACT_MATCH = 0.4, 0.01  # the most that matches count for, and the distortion up to which they do
LOOSELY = 0.7  # how they are held to the expected coverage
BLEND = 0.07  # in score: variants that trail by less are averaged


def finalists(pool: Pool, size: float, most: int) -> Hypotheses:
    """The best placement, its strongest rivals and its nearest variants."""
    found, scores = pool.hypotheses, pool.hypotheses.scores
    rivals = found.distinct(RIVAL * size, 1 + most // 2)
    variants = [index for index in found.distinct(VARIANT * size, most) if index not in rivals]
    hopeful = [index for index in [*rivals, *variants][: most - 1] if scores[index] > scores[0] - HOPELESS]
    # Refinement stretches a placement towards what its map fits best. The mean of the matches does not.
    agreeing = np.flatnonzero(separation(pool.votes, found.positions[0]) < AGREEING * size).tolist()
    mean = torch.cat([found.positions[:1], pool.votes[agreeing]]).mean(0, keepdim=True)
    return found[hopeful] + replace(found[[0]], positions=mean)


def polish(chosen: Hypotheses, refiner: Refiner, rounds: int, progress: OnProgress) -> Hypotheses:
    """The rivals among the finalists, the best first."""
    steps, space, factors = refiner.steps, refiner.space, refiner.factors
    progress(Progress("Polishing", 0))
    positions = refiner.refine(chosen.positions, 2).positions
    if factors.odometry:
        # Odometry is truer in its detail than any map, so it stands in for the best's last variant.
        positions[-1:] = factors.odometry.laid_over(positions[:1])
    positions, unsteadiness = straighten(positions, steps, space, factors, rounds, progress)
    ample = ampleness(float(step_length(positions[0], steps)), steps, space)
    return _settled(replace(chosen, positions=positions), unsteadiness, space.size, ample)


def finish(
    rivals: Hypotheses, refiner: Refiner, given: Discretisation, progress: OnProgress
) -> tuple[Hypotheses, float]:
    """The rivals with the best polished once more, and the least distortion of any layout on that one."""
    steps, space, factors = refiner.steps, refiner.space, refiner.factors
    best = kriged(rivals.positions[0], factors.pins).positions[None]
    best = best if factors.odometry else refiner.refine(best, 2).positions
    best = straighten(best, steps, space, factors, given.effort.straightening, progress)[0][0]
    found = _nearest_matches(best, steps, given)
    if not factors.odometry:
        # Matches err otherwise than maps do, so the mean is truer than either.
        share = MATCHED * (EXACT_MATCH / found.distortion).clamp(max=1)[:, None, None]
        offsets = found.positions - best
        best = best + (share * offsets * (offsets.norm(dim=2, keepdim=True) < LOST * space.size)).mean(0)
    positions = torch.cat([kriged(best, factors.pins).positions[None], rivals.positions[1:]])
    return replace(rivals, positions=positions), float(found.distortion.min())


def _nearest_matches(positions: torch.Tensor, steps: Steps, given: Discretisation) -> Matches:
    """Each layout's, with a position for each step."""
    space, laid_out = given.fine, given.laid_out.most_like(steps, np.arange(len(steps)))
    settings = replace(LOCAL, marginals=((space.likeliest_prior(positions), LOOSELY),))
    counted = F.pad(positions, (0, 1), value=1)

    def nearest(layout: Layout) -> Matches:
        owner = space.indices(layout.owner[laid_out])
        totals = counted.new_zeros(len(layout.distances), 3).index_add_(0, owner, counted)
        found = given.matcher(layout, settings).improve((totals[:, :2] / totals[:, 2:])[None])
        return found._replace(positions=found.positions[:, owner])

    return Matches.joined(in_parallel(nearest, given.layouts))


def _settled(polished: Hypotheses, unsteadiness: torch.Tensor, size: float, ample: float) -> Hypotheses:
    """Rank polished placements, and blend each with those that are too like it to be its rivals."""
    unsteadiness = (unsteadiness - unsteadiness.min()).clamp(max=MOST_UNSTEADINESS)
    ranked = replace(polished, by_chunk=polished.by_chunk - ample * unsteadiness[:, None])
    heads, positions = ranked.distinct(RIVAL * size, len(ranked)), ranked.positions
    alike = separation(positions[heads, None], positions) <= RIVAL * size
    merit = polished.scores / 2 - unsteadiness.cpu().numpy()
    weights = alike * np.exp((merit - merit[heads, None]).clip(-2, 2) * ample**2 / BLEND)
    # The mean of two wings or levels would lie nowhere, so each step goes where most of the weight is.
    near = ((positions[:, None] - positions).norm(dim=-1) < LOST * size).float()
    own = positions.new_tensor(weights)
    commonest = torch.einsum("hb,abs->has", own, near).argmax(1)
    shares = (own[..., None] * near.take_along_dim(commonest[:, None], 0))[..., None]
    return replace(ranked[heads], positions=(shares * positions).sum(1) / shares.sum(1))
