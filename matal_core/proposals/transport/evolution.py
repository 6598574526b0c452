"""Evolving placements: refine them, then mutate the best and refine again."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from matal_core.inference.hypotheses import RIVAL, SAME, VARIANT, Hypotheses, separation
from matal_core.progress import OnProgress, Progress
from matal_core.proposals.transport.discretisation import Discretisation
from matal_core.proposals.transport.mutation import mutated
from matal_core.space.state_space import StateSpace

# In score: a rival that trails by less is close, and a smaller rise is no gain.
CLOSE, GAIN = 0.5, 0.02
DECISIVE_LEAD, SETTLED = 0.3, 2  # the lead over every rival after which this much patience is enough
NOVEL = 0.03  # of its steps must lie elsewhere than any earlier child's, or it would be refined alike

Refine = Callable[[torch.Tensor], Hypotheses]


def evolve(
    candidates: torch.Tensor,
    refine: Refine,
    given: Discretisation,
    patience: int,
    offspring: int,
    rng: np.random.Generator,
    progress: OnProgress,
    stage: str = "Trying placements",
    agreed: bool = False,
) -> Hypotheses:
    """Refine the candidates, then try mutations of the leading ones, and the plan's images of the best.

    It ends once neither the best nor a close rival has gained in `patience` generations; sooner if the
    layouts `agreed` and no rival is close.
    """
    space, most = given.coarse, 4 * patience
    pool, records, idle = _thinned(refine(candidates), space.size), np.full(2, -np.inf), 0
    earlier, seen = None, pool.positions[:0]
    joined: list[torch.Tensor] = []
    for generation in range(1 + most):
        positions, scores = pool.positions, pool.scores
        progress(_report(pool, space, stage, 1 - 0.3 ** (generation / (1 + patience))))
        # Rivals breed too: a lead that came only from more attention would pass for evidence.
        leaders = pool.distinct(RIVAL * space.size, 3)
        standing = np.maximum(scores[np.resize(leaders, 2)], scores[0] - CLOSE)
        # Refinement alone creeps on for long. Only a leader that lies differently is news.
        heads = pool[np.resize(leaders, 2)].positions
        moved = earlier is not None and separation(heads, earlier) > SAME * space.size
        news = (standing > records + GAIN) & moved
        idle, records, earlier = 0 if news.any() else idle + 1, np.maximum(records, standing), heads
        unrivalled = agreed and (scores[leaders[1:]] < scores[0] - DECISIVE_LEAD).all()
        last = idle >= (min(SETTLED, patience) if unrivalled else patience) or generation == most
        parents = np.array(leaders)[np.resize([0, 1, 0, 2, 0, 1], offspring) % len(leaders)]
        mates = rng.geometric(0.12, offspring) % len(scores)
        children = [
            mutated(positions[a], positions[b], space, rng) for a, b in zip(parents, mates, strict=True)
        ]
        new, seen = _novel(torch.stack(children), torch.cat([seen, positions[leaders]]), space.size)
        children, parents = [children[index] for index in new], parents[new]
        if given.images and (generation == 0 or last):
            # Refined twice, since the best has had many rounds to settle into the cells.
            joined += refine(
                torch.stack([image.apply(positions[0], space) for image in given.images])
            ).positions
        tried = refine(torch.stack([*children, *pool[leaders].positions, *joined]))
        pool = _thinned(pool + tried, space.size)
        if last:
            break
        joined = [
            whole
            for row, leader in enumerate(leaders, len(children))
            for whole in _with_all_gains(tried[[row]], tried[np.flatnonzero(parents == leader)], space.size)
        ]
    progress(_report(pool, space, stage, 1))
    return pool


def _novel(children: torch.Tensor, seen: torch.Tensor, size: float) -> tuple[list[int], torch.Tensor]:
    """Those that differ from all that were `seen`, and that with them. A small floor has few mutations."""
    new = []
    for index, child in enumerate(children.nan_to_num(-size)):
        elsewhere = (seen[:, ::4] - child[::4]).square().sum(2) > (1.5 * VARIANT * size) ** 2
        if elsewhere.float().mean(1).min() > NOVEL:
            new.append(index)
            seen = torch.cat([seen, child[None]])
    return new, seen


def _with_all_gains(parent: Hypotheses, children: Hypotheses, size: float) -> list[torch.Tensor]:
    """The parent with every mutation that gained, if several did in different parts of the walk."""
    positions, changes = parent.positions[0], 0
    taken = torch.zeros_like(positions[:, :1], dtype=torch.bool)
    for child in children[np.argsort(-children.scores)[: (children.scores > parent.scores).sum()]].positions:
        moved = (child - parent.positions[0]).norm(dim=1, keepdim=True) > VARIANT * size
        if (moved & taken).sum() < moved.sum() / 4:
            positions, taken, changes = (
                torch.where(moved & ~taken, child, positions),
                taken | moved,
                changes + 1,
            )
    return [positions] if changes > 1 else []


def _thinned(pool: Hypotheses, size: float) -> Hypotheses:
    """The hypotheses that are worth keeping, best first."""
    chosen = np.union1d(*(pool.distinct(apart * size, 16) for apart in (SAME, RIVAL)))
    return pool[chosen[np.argsort(-pool.scores[chosen], kind="stable")]]


def _report(pool: Hypotheses, space: StateSpace, stage: str, fraction: float) -> Progress:
    return Progress(stage, fraction, -float(pool.scores[0]), space.preview(pool.positions[0]))
