"""Beam search that lays pieces down one at a time. Each hypothesis carries its own map of the readings."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial import cKDTree

from matal_core.inference.fingerprints import log_density
from matal_core.proposals.segments.loose.joint import EVIDENCE_WEIGHT, HELD_OUT_WEIGHT, Joint

CHILDREN = 4  # the best places for the next piece that each hypothesis tries
OPENING, OPENING_PIECES = 4, 12  # with nothing placed, the beam starts so much wider, for so many pieces
CROWDING = 3.0  # times the log of its rank among those that began in the same place, a hypothesis pays
SHUFFLE = 0.1  # noise in the order of the pieces, in units of likeness
HASTE = 0.8  # on the evidence, which is judged here before the neighbours have settled


class Maps:
    """A Gaussian process for each hypothesis, conditioned on the sites that it has placed.

    Attributes:
        covariance, weights: (hypotheses, functions, functions) and (hypotheses, functions, d).
        variance, power: (hypotheses, cells) the variance of the mean, and the squared length of the mean.
    """

    def __init__(self, joint: Joint, beliefs: torch.Tensor, placed: torch.Tensor) -> None:
        self.field, self.noise = joint.field, joint.likeness.noise
        fit, basis = joint.field.regression(beliefs, placed), joint.field.basis
        self.covariance, self.weights = (fit.root.T @ fit.root)[None], (fit.root.T @ fit.whitened)[None]
        self.variance = (basis @ fit.root.T).square().sum(1)[None]
        self.power = (basis @ self.weights).square().sum(2)

    def promise(self, sites: slice) -> torch.Tensor:
        """(hypotheses, cells) for each candidate of the sites' piece, as if the sites were independent."""
        field = self.field
        agreement = field.likeness.values[sites] @ self.weights.mT @ field.basis.T
        misfit = agreement.mul_(-2).add_(field.squared[sites, None]).add_(self.power[:, None])
        density = log_density(misfit, self.variance[:, None] + self.noise[sites, None])
        return density.gather(2, field.cells[sites].expand_as(density)).sum(1)

    def tried(self, sites: slice, parent: torch.Tensor, candidate: torch.Tensor) -> torch.Tensor:
        """The exact evidence of the sites in each of some candidates, under its parent's map."""
        field = self.field
        features = field.basis[field.cells[sites][:, candidate].T]
        cross = features @ self.covariance[parent]
        lower = torch.linalg.cholesky_ex(cross @ features.mT + self.noise[sites].diag())[0]
        root = torch.linalg.inv_ex(lower)[0]
        surprise = root @ (field.likeness.values[sites] - features @ self.weights[parent])
        self._pending = root @ cross, surprise
        misfit = surprise.square().sum((1, 2)) + root.square().sum(1) @ field.likeness.rest[sites]
        return -misfit - 2 * lower.diagonal(0, 1, 2).log().sum(1)

    def keep(self, tried: torch.Tensor, parent: torch.Tensor) -> None:
        """Go on with some of those that were last `tried`, whose parents are given."""
        gain, surprise = (part[tried] for part in self._pending)
        weights, spread = self.weights[parent], gain @ self.field.basis.T
        growth = (2 * surprise @ weights.mT + surprise @ surprise.mT @ gain) @ self.field.basis.T
        self.power = self.power[parent] + (spread * growth).sum(1)
        self.variance = self.variance[parent] - spread.square_().sum(1)
        self.covariance = self.covariance[parent].baddbmm_(gain.mT, gain, alpha=-1)
        self.weights = weights.baddbmm_(gain.mT, surprise)


class Beam:
    """Places some pieces anew, given the beliefs about the rest.

    Attributes:
        neighbours, ties: (pieces, neighbours) how much a piece says about where each lies, from 0 to about 1.
        alone: The beliefs without the readings.
    """

    def __init__(self, joint: Joint) -> None:
        self.joint, grid, kind = joint, joint.grid, joint.links.kind
        alike = joint.likeness.neighbours
        self.neighbours, self.ties = alike.piece, alike.likeness.copy()
        for adjacent in (alike.lag == 1, alike.lag == -1):
            self.ties[adjacent] = np.maximum(self.ties[adjacent], (kind >= 0) * (1.1 - 0.13 * kind))
        self._first_site = np.searchsorted(joint.likeness.piece, np.arange(len(joint.pieces) + 1))
        self._around = torch.from_numpy(cKDTree(grid.points).query(grid.points, min(7, len(grid)))[1])
        self._links = {kind: kernel.log() for kind, kernel in joint.links.kernels.items()}
        self.alone = joint.beliefs(joint.own)
        self._sureness = torch.xlogy(self.alone, self.alone).sum(1).numpy()
        block = np.floor(grid.points / (0.33 * joint.likeness.length))
        self._region = torch.from_numpy(np.unique(block, axis=0, return_inverse=True)[1].ravel())

    def grown(self, width: int, rng: np.random.Generator, guide: torch.Tensor | None = None) -> torch.Tensor:
        """Beliefs from nothing but a `guide`, which is (pieces, cells) log-weights."""
        return self.regrown(self.alone, np.ones(len(self.alone), bool), width, rng, guide)

    def regrown(
        self,
        beliefs: torch.Tensor,
        free: np.ndarray,
        width: int,
        rng: np.random.Generator,
        guide: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The beliefs with the `free` pieces at their best candidates."""
        joint, placed, order = self.joint, torch.from_numpy(~free), self._order(free, rng)
        maps, choice, score = Maps(joint, beliefs, placed), beliefs.argmax(1)[None], torch.zeros(1)
        for step, piece in enumerate(order):
            sites, prior = slice(*self._first_site[piece : piece + 2]), self._prior(piece, choice, placed)
            if guide is not None:
                prior += guide[piece]
            kept = round(width * OPENING ** (free.all() * max(0, 1 - step / OPENING_PIECES)))
            promise, candidate = self._peaks(
                prior + HELD_OUT_WEIGHT * maps.promise(sites), 2 * kept // len(score)
            )
            parent = torch.arange(len(score)).repeat_interleave(candidate.shape[1])
            candidate = candidate.flatten()
            origin = choice[parent, order[0]] if step else candidate
            tried = self._best((score[:, None] + promise - promise[:, :1]).flatten(), origin, 2 * kept, rng)
            parent, candidate = parent[tried], candidate[tried]
            score = score[parent] + prior[parent, candidate]
            score += HASTE * EVIDENCE_WEIGHT * maps.tried(sites, parent, candidate)
            best = self._best(score, origin[tried], kept, rng)
            maps.keep(best, parent[best])
            choice, score, placed[piece] = choice.index_select(0, parent[best]), score[best], True
            choice[:, piece] = candidate[best]
        chosen = torch.zeros_like(beliefs).scatter_(1, choice[score.argmax(), :, None], 1)
        return torch.where(torch.from_numpy(free)[:, None], chosen, beliefs)

    def _order(self, free: np.ndarray, rng: np.random.Generator) -> list[int]:
        """Next comes the piece most closely tied to those before it, or best placed by the floor."""
        order, tie = [], (self.ties * ~free[self.neighbours]).max(1)
        merit = SHUFFLE * rng.standard_normal(len(free)) + 0.05 * self._sureness
        merit[~free] = -np.inf
        for _ in range(free.sum()):
            order.append(piece := int((tie + merit).argmax()))
            near = self.neighbours[piece]
            merit[piece], tie[near] = -np.inf, np.maximum(tie[near], self.ties[piece])
        return order

    def _prior(self, piece: int, choice: torch.Tensor, placed: torch.Tensor) -> torch.Tensor:
        """(hypotheses, cells) all that is known of a piece but for its readings."""
        joint, near = self.joint, self.joint.neighbours[piece]
        pull, chosen = torch.zeros(len(choice), len(joint.grid)), choice[:, near]
        held = pull.scatter_add_(1, chosen, (joint.pull[piece] * placed[near]).expand_as(chosen)).any(0)
        prior = joint.own[piece] - pull[:, held] @ joint.remoteness[held]
        for other, link, end in ((piece - 1, piece - 1, 0), (piece + 1, piece, 1)):
            if 0 <= other < len(placed) and placed[other] and (kind := joint.links.kind[link]) >= 0:
                prior += self._links[kind][joint.ends[other, 1 - end, choice[:, other]]][
                    :, joint.ends[piece, end]
                ]
        return prior

    def _peaks(self, promise: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Each hypothesis's highest local maxima, so that the beam does not fill with neighbouring cells."""
        by_cell = promise.T.contiguous()
        peaks = by_cell.masked_fill(by_cell < by_cell[self._around].amax(1), -torch.inf).T
        return peaks.topk(min(max(count, CHILDREN), peaks.shape[1]))

    def _best(
        self, score: torch.Tensor, origin: torch.Tensor, count: int, rng: np.random.Generator
    ) -> torch.Tensor:
        """A random choice that favours high scores, and hypotheses that began where few others did."""
        noisy, region = score.numpy() + rng.gumbel(size=len(score)), self._region[origin].numpy()
        order = np.lexsort((-noisy, region))
        rank = np.arange(len(order)) - np.searchsorted(region[order], region[order])
        merit = noisy[order] - CROWDING * np.log1p(rank)
        return torch.from_numpy(order[np.argsort(-merit)[: min(count, np.isfinite(merit).sum())]])
