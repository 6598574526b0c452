"""From an embedding to prototypes and the distances D_s between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from matal_core.embedding.prototypes import geodesics, kmeans, nearest_links
from matal_core.embedding.pushforward import pushforward_lengths

UNWALKED = 3.0  # how many times longer a link counts if the walk never takes it


@dataclass(frozen=True, eq=False)
class Graph:
    """Prototypes and their links.

    Attributes:
        owner: (frames,) the prototype of each frame. Every prototype has one.
        distances: (k, k) along the links, in an unknown unit.
        edges: (e, 2) the linked prototypes.
    """

    owner: np.ndarray
    distances: np.ndarray
    edges: np.ndarray

    def coarser(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """At most `count` well-spread prototypes, and which of these is nearest to each prototype."""
        chosen = [int(self.distances.sum(1).argmax())]
        gap = self.distances[chosen[0]]
        while len(chosen) < count and gap.max() > 0:
            chosen.append(int(gap.argmax()))
            gap = np.minimum(gap, self.distances[chosen[-1]])
        return np.array(chosen), self.distances[chosen].argmin(0)


def prototype_graph(
    embedding: torch.Tensor, seq: np.ndarray, near: int, count: int, neighbours: int, rng: np.random.Generator
) -> Graph:
    """Cluster the frames, and link each cluster to those of its nearest that the walk goes to and from.

    Args:
        near: The half-width of the window of positives, in frames.
    """
    path = _averaged(embedding, seq, near)
    centres, owner = kmeans(path, count, rng)
    moves = torch.cat(
        [_pairs(seq, lag) for lag in np.unique(np.geomspace(1, near, 6).round().astype(int))], 1
    )
    walked = np.zeros((len(centres),) * 2, bool)
    walked[*owner.cpu().numpy()[moves.numpy()]] = True
    walked |= walked.T
    a, b = _pairs(seq, near).to(path.device)
    lengths = pushforward_lengths(centres, owner[torch.cat([a, b])], (path[b] - path[a]).repeat(2, 1))
    weighed = lengths.cpu().numpy() * np.where(walked, 1, UNWALKED)
    return Graph(owner.cpu().numpy(), *geodesics(weighed, nearest_links(weighed, neighbours) & walked))


def _pairs(seq: np.ndarray, lag: int) -> torch.Tensor:
    """(2, n) rows that lie `lag` apart in one sequence."""
    first = np.flatnonzero(seq[:-lag] == seq[lag:])
    return torch.from_numpy(np.stack([first, first + lag]))


def _averaged(embedding: torch.Tensor, seq: np.ndarray, near: int) -> torch.Tensor:
    """The embedding under a triangular window, whose context tells look-alike places apart."""
    total, weight = embedding.clone(), torch.ones_like(embedding[:, :1])
    for lag in range(1, near + 1):
        a, b = _pairs(seq, lag).to(embedding.device)
        share = 1 - lag / (near + 1)
        for here, there in ((a, b), (b, a)):
            total[here] += share * embedding[there]
            weight[here] += share
    return total / weight
