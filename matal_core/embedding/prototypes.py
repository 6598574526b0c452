"""Prototypes of an embedding, and the distances along the graph that links them."""

from __future__ import annotations

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree


def kmeans(points: torch.Tensor, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """At most `count` centres, none of them empty or repeated, and the centre of each point."""
    sample = points[torch.from_numpy(rng.permutation(len(points))[: 12 * count]).to(points.device)]
    centred = (sample - sample.mean(0)).cpu().numpy()
    squares = np.square(centred).sum(1)

    def gaps_to(seed: int) -> np.ndarray:
        return squares + squares[seed] - 2 * (centred @ centred[seed])

    seeds, nearest, tolerance = [0], gaps_to(0), 2e-5 * squares.mean()
    while len(seeds) < count and nearest.max() > tolerance:
        weight = np.cumsum(np.where(nearest > tolerance, nearest, 0), dtype=float)
        seeds.append(int(np.searchsorted(weight, rng.random() * weight[-1], side="right")))
        nearest = np.minimum(nearest, gaps_to(seeds[-1]))
    centres = sample[seeds]
    for _ in range(8):
        owner = nearest_centre(points, centres)
        members = torch.bincount(owner, minlength=len(centres))[:, None]
        totals = torch.zeros_like(centres).index_add_(0, owner, points)
        centres = torch.where(members > 0, totals / members, centres)
    used, owner = nearest_centre(points, centres).unique(return_inverse=True)
    return centres[used], owner


def nearest_centre(points: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    half_norms = centres.square().sum(1) / 2
    return torch.cat(
        [torch.addmm(half_norms, block, centres.T, alpha=-1).argmin(1) for block in points.split(8192)]
    )


def nearest_links(lengths: np.ndarray, neighbours: int) -> np.ndarray:
    """(k, k) True between each prototype and its nearest few."""
    linked = lengths <= np.sort(lengths, 1)[:, [min(neighbours, len(lengths) - 1)]]
    return linked | linked.T


def geodesics(lengths: np.ndarray, linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances along the `linked` pairs, with a split graph joined by its shortest missing links.

    Returns:
        (k, k) distances, and the (e, 2) links that were used.
    """
    # SciPy reads a zero as no link, so coincident prototypes keep a tiny length.
    lengths = lengths.astype(float) + 1e-6 * (lengths.mean() + 1)
    bridges = minimum_spanning_tree(np.where(linked, lengths.min() / 2, lengths)).toarray() > 0
    edges = np.argwhere(np.triu(linked | bridges | bridges.T, 1))
    graph = sparse.csr_array((lengths[*edges.T], edges.T), shape=lengths.shape)
    return dijkstra(graph, directed=False).astype(np.float32), edges
