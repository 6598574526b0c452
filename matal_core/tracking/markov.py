"""A random walk on the plan's cells, and inference along it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from matal_core.plan.grid import Grid

LEAP = 1e-4  # the chance a step of turning up anywhere, so that no mistake is beyond repair


def nearness(distances: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """A Gaussian of the distances, cut off before it reaches the denormal numbers that slow a CPU."""
    exponent = np.square(distances / width) / 2
    return np.where(exponent < 12, np.exp(-exponent.clip(max=12)), 0).astype(np.float32)


@dataclass(frozen=True)
class Motion:
    """Moves through doors and never through walls, which in the long run spend their time as `prior`.

    Attributes:
        hop: (cells, cells) where a move from each cell ends.
        reach: The root-mean-square length of a move.
    """

    hop: torch.Tensor
    prior: torch.Tensor
    reach: float
    size: float

    @classmethod
    def on(cls, grid: Grid, prior: np.ndarray, reach: float, device: torch.device | str = "cpu") -> Motion:
        """Moves of about `reach` metres, or of one cell if that is more."""
        reach = max(reach, 0.9 * grid.pitch)
        kernel = nearness(grid.walking, reach / np.sqrt(2)) + 1e-12
        pull = np.sqrt(prior)
        for _ in range(20):
            pull = np.sqrt(pull * prior / (kernel @ pull))
        hop = kernel * pull / (kernel @ pull)[:, None]
        hop_on, prior_on = (torch.tensor(a, dtype=torch.float32, device=device) for a in (hop, prior))
        return cls(hop_on, prior_on, reach, grid.size)

    def chances(self, distance: np.ndarray) -> torch.Tensor:
        """(..., 3) the chances to stay, to move and to be anywhere, over steps of the expected `distance`.

        An infinite distance starts a sequence.
        """
        move = np.minimum(np.square(distance / self.reach), 0.95)
        leap = np.maximum(-np.expm1(-np.square((distance - 1.5 * self.reach).clip(0) / self.size)), LEAP)
        chances = np.stack([(1 - leap) * (1 - move), (1 - leap) * move, leap], -1)
        return torch.tensor(chances, dtype=torch.float32, device=self.hop.device)


def filter_forward(
    likelihood: torch.Tensor, chances: torch.Tensor, motion: Motion, before: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Beliefs from the past alone.

    Args:
        likelihood: (time, ..., lanes, cells); the lanes are independent chains.
        chances: (time, lanes, 3) for the step into each time, from `Motion.chances`.
        before: The belief before the first time; the prior if None.

    Returns:
        The beliefs, shaped as `likelihood`, and each time's evidence, with 1 in place of the cells.
    """
    beliefs, evidence = (
        likelihood.new_empty(likelihood.shape),
        likelihood.new_empty(*likelihood.shape[:-1], 1),
    )
    stay, move, leap = chances[..., None].unbind(-2)
    arrivals = leap * motion.prior
    belief = motion.prior.expand_as(likelihood[0]) if before is None else before
    for time in range(len(likelihood)):
        belief = torch.addcmul(arrivals[time], belief @ motion.hop, move[time]).addcmul_(belief, stay[time])
        torch.sum(belief.mul_(likelihood[time]), -1, keepdim=True, out=evidence[time])
        belief = torch.div(belief, evidence[time], out=beliefs[time])
    return beliefs, evidence


def smooth(
    likelihood: torch.Tensor, chances: torch.Tensor, motion: Motion
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `filter_forward`, but beliefs from the past and the future."""
    beliefs, evidence = filter_forward(likelihood, chances, motion)
    stay, move, leap = chances[..., None].unbind(-2)
    future = torch.ones_like(beliefs[0])
    for time in range(len(likelihood) - 1, 0, -1):
        future.mul_(likelihood[time]).div_(evidence[time])
        anywhere = (future @ motion.prior)[..., None] * leap[time]
        future = torch.addcmul(anywhere, future @ motion.hop.T, move[time]).addcmul_(future, stay[time])
        beliefs[time - 1] *= future
    return beliefs, evidence


def as_likelihood(log_likelihood: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """In place: likelihoods scaled to peak at 1 and kept above the denormals, and the log of the scale."""
    peak = log_likelihood.amax(-1, keepdim=True)
    return log_likelihood.sub_(peak).clamp_(min=-18).exp_(), peak


def median_position(beliefs: torch.Tensor, points: torch.Tensor, pitch: float) -> torch.Tensor:
    """(..., 2) nearly each belief's geometric median: the mean of one peak, and the larger of two."""
    position = beliefs @ points
    for _ in range(2):
        gaps = torch.cdist(position.flatten(0, -2), points).view_as(beliefs)
        pull = torch.div(beliefs, gaps.clamp_(min=1.5 * pitch), out=gaps)
        position = pull @ points / pull.sum(-1, keepdim=True)
    return position
