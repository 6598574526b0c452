"""A random walk on the plan's cells, and inference along it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from matal_core.space.laplacian import nearness
from matal_core.space.state_space import StateSpace

LEAP = 1e-4  # the chance a step of turning up anywhere, so that no mistake is beyond repair
BLOCK = 96  # cells


@dataclass(frozen=True)
class RandomWalk:
    """Moves through doors and never through walls, which in the long run spend their time as `prior`.

    Attributes:
        hop: (cells, cells) where a move from each cell ends.
        bands: Blocks of cells, each with the range of those within a move. A grid numbers near cells alike.
        reach: The root-mean-square length of a move.
    """

    hop: torch.Tensor
    bands: list[tuple[slice, slice]]
    prior: torch.Tensor
    reach: float
    size: float

    @classmethod
    def on(cls, space: StateSpace, prior: np.ndarray, reach: float) -> RandomWalk:
        """Moves of about `reach` metres, or of one cell if that is more."""
        reach = max(reach, 0.9 * space.pitch)
        kernel = nearness(space.grid.walking, reach / np.sqrt(2))
        pull = np.sqrt(prior)
        for _ in range(20):
            pull = np.sqrt(pull * prior / (kernel @ pull))
        hop = space.tensor(kernel * pull / (kernel @ pull)[:, None])
        return cls(hop, _bands(kernel), space.tensor(prior), reach, space.size)

    def moved(self, values: torch.Tensor, backward: bool = False) -> torch.Tensor:
        """`values @ hop`, or its transpose, without most of the zeros."""
        hop = self.hop.T if backward else self.hop
        rows = values.reshape(-1, len(hop))
        parts = [rows[:, near] @ hop[near, block] for block, near in self.bands]
        return (torch.cat(parts, 1) if parts[1:] else parts[0]).view(values.shape)

    def chances(self, distance: np.ndarray) -> torch.Tensor:
        """(..., 3) the chances to stay, to move and to be anywhere, over steps of the expected `distance`.

        An infinite distance starts a sequence.
        """
        move = np.minimum(np.square(distance / self.reach), 0.95)
        leap = np.maximum(-np.expm1(-np.square((distance - 1.5 * self.reach).clip(0) / self.size)), LEAP)
        chances = np.stack([(1 - leap) * (1 - move), (1 - leap) * move, leap], -1)
        return torch.tensor(chances, dtype=torch.float32, device=self.hop.device)


def _bands(kernel: np.ndarray) -> list[tuple[slice, slice]]:
    bands = []
    for block in np.array_split(np.arange(len(kernel)), max(1, len(kernel) // BLOCK)):
        near = np.flatnonzero(kernel[block].any(0) | kernel[:, block].any(1))
        bands.append((slice(int(block[0]), int(block[-1]) + 1), slice(int(near[0]), int(near[-1]) + 1)))
    return bands


def filter_forward(
    likelihood: torch.Tensor, chances: torch.Tensor, walk: RandomWalk, before: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Beliefs from the past alone.

    Args:
        likelihood: (time, ..., chunks, cells); the chunks are independent chains.
        chances: (time, chunks, 3) for the step into each time, from `RandomWalk.chances`.
        before: The belief before the first time; the prior if None.

    Returns:
        The beliefs, laid out as `likelihood`, and each time's evidence, with 1 in place of the cells.
    """
    beliefs, evidence = torch.empty_like(likelihood), likelihood.new_empty(*likelihood.shape[:-1], 1)
    stay, move, leap = chances[..., None].unbind(-2)
    arrivals = leap * walk.prior
    belief = walk.prior.expand_as(likelihood[0]) if before is None else before
    for time in range(len(likelihood)):
        belief = torch.addcmul(arrivals[time], walk.moved(belief), move[time]).addcmul_(belief, stay[time])
        torch.sum(belief.mul_(likelihood[time]), -1, keepdim=True, out=evidence[time])
        belief = torch.div(belief, evidence[time], out=beliefs[time])
    return beliefs, evidence


def smooth(
    likelihood: torch.Tensor, chances: torch.Tensor, walk: RandomWalk
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `filter_forward`, but beliefs from the past and the future."""
    beliefs, evidence = filter_forward(likelihood, chances, walk)
    stay, move, leap = chances[..., None].unbind(-2)
    future = beliefs.new_ones(beliefs.shape[1:])
    for time in range(len(likelihood) - 1, 0, -1):
        future.mul_(likelihood[time]).div_(evidence[time])
        anywhere = (future @ walk.prior)[..., None] * leap[time]
        future = torch.addcmul(anywhere, walk.moved(future, True), move[time]).addcmul_(future, stay[time])
        beliefs[time - 1] *= future
    return beliefs, evidence


def as_likelihood(log_likelihood: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """In place: likelihoods scaled to peak at 1 and kept above the denormals, and the log of the scale."""
    peak = log_likelihood.amax(-1, keepdim=True)
    return log_likelihood.sub_(peak).clamp_(min=-18).exp_(), peak
