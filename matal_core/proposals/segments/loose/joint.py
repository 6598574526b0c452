"""The joint posterior of all pieces' candidates, and its mean-field approximation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import embedding_bag, softplus

from matal_core.inference.problem import Problem
from matal_core.points import as_xy
from matal_core.proposals.segments.loose.candidates import Candidates
from matal_core.proposals.segments.loose.field import CHUNK, Field
from matal_core.proposals.segments.loose.likeness import Likeness
from matal_core.proposals.segments.loose.links import Links
from matal_core.proposals.segments.loose.pieces import Pieces
from matal_core.proposals.segments.loose.pins import pin_weights

EVIDENCE_WEIGHT = 7.0  # half the number of dimensions in which readings vary independently
HELD_OUT_WEIGHT = 4.0  # less, since that takes the sites of a piece as independent
# Where readings change abruptly, a smooth field would rather move some walks to an empty part of the floor.
# So like pieces also pull on each other, once they are out of reach.
PULL = 2.0  # for each piece, shared among those like it
REACH, REACH_SOFTNESS = 1.2, 0.25  # correlation lengths
DAMPING = 0.5


class Solution(NamedTuple):
    """(pieces, cells) beliefs, the log-weights that they come from, and the variational bound.

    `middles` is where each piece most likely lies. Solutions of one `lineage` descend from the same start.
    """

    joint: Joint
    beliefs: torch.Tensor
    log_weight: torch.Tensor
    score: float
    middles: np.ndarray
    lineage: int = 0


class Joint:
    """Every term of the posterior, for one guess of north and of the usual stride.

    Attributes:
        own: (pieces, cells) log-weights from the floor and the pins.
        ends: (pieces, 2, cells) the cells in which each candidate begins and ends.
        neighbours: (pieces, neighbours) as in the likeness.
        pull, remoteness: (pieces, neighbours) and (cells, cells). Two pieces pay the product.
    """

    def __init__(
        self,
        problem: Problem,
        pieces: Pieces,
        likeness: Likeness,
        links: Links,
        basis: torch.Tensor,
        candidates: Candidates,
    ) -> None:
        self.pieces, self.likeness, self.links, self.candidates = pieces, likeness, links, candidates
        self.grid = grid = problem.space.grid

        def cells(piece: np.ndarray, offset: np.ndarray) -> torch.Tensor:
            found = torch.empty(len(piece), len(grid), dtype=torch.long)
            for part in np.array_split(np.arange(len(piece)), 1 + len(piece) // CHUNK):
                found[part] = torch.from_numpy(
                    grid.cell_at(as_xy(candidates.positions(piece[part], offset[part])))
                )
            return found

        self.field = Field(likeness, basis, cells(likeness.piece, likeness.offset), pieces.segment)
        self.ends = torch.stack([cells(np.arange(len(pieces)), end) for end in pieces.ends.T], 1)
        self.own = candidates.log_weight + pin_weights(problem, pieces, candidates)
        self.own -= 8 * torch.from_numpy(problem.space.unvisited)
        self.neighbours = torch.from_numpy(likeness.neighbours.piece)
        alike = torch.from_numpy(np.sqrt(likeness.neighbours.likeness * (likeness.neighbours.lag != 0)))
        company = alike.sum(1).add_(0.1).sqrt_()
        self.pull = PULL * alike / company[self.neighbours] / company[:, None]
        beyond = (torch.from_numpy(grid.straight) / likeness.length - REACH) / REACH_SOFTNESS
        self.remoteness = softplus(beyond)

    def beliefs(self, log_weight: torch.Tensor) -> torch.Tensor:
        return self.links.posterior(log_weight, self.ends)[0]

    def settled(self, beliefs: torch.Tensor, sweeps: int) -> Solution:
        """Each sweep places every piece anew, where the other walks predict its readings."""
        for _ in range(sweeps):
            others = HELD_OUT_WEIGHT * self.field.held_out(beliefs) - self._pulled(beliefs)
            latest, log_total = self.links.posterior(self.own + others, self.ends)
            beliefs = latest.lerp(beliefs, DAMPING)
        paid = (latest * (others + self._pulled(latest) / 2)).sum()
        evidence = EVIDENCE_WEIGHT * self.field.regression(latest).log_evidence
        # Smaller shapes fit more places. Per unit of the odometry's area, they are no likelier.
        evidence += 2 * len(latest) * np.log(abs(self.candidates.shared_gain))
        return Solution(
            self, latest, self.own + others, log_total - float(paid) + evidence, self.middles(latest)
        )

    def middles(self, beliefs: torch.Tensor) -> np.ndarray:
        """(pieces,) where each most likely lies."""
        return self.candidates.middle[np.arange(len(beliefs)), beliefs.argmax(1)]

    def _pulled(self, beliefs: torch.Tensor) -> torch.Tensor:
        """(pieces, cells) what each candidate pays for lying out of its neighbours' reach."""
        weighted = embedding_bag(self.neighbours, beliefs, mode="sum", per_sample_weights=self.pull)
        return weighted @ self.remoteness
