"""A layout from fingerprints that overlap only near by, as those of a building's many access points do."""

from __future__ import annotations

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from matal_core.embedding.layouts import Layout
from matal_core.inference.fingerprints import unit_rows
from matal_core.sequences import pairs, shifted, spread_rows

# Each step is linked to the few most like it, and to more as long as they overlap by so much.
FEWEST_LINKS, MOST_LINKS, LEAST_OVERLAP = 12, 100, 0.1
NO_OVERLAP = 1e-3  # a step that hears next to nothing would be a short cut to anywhere
FAINT = 0.25  # the power that brings out faint overlaps
BANDS = 30  # of distance, each with its usual overlap
LAG = 3  # steps, over which a move stands clear of the noise


def by_overlap(fingerprints: sparse.csr_array, seq: np.ndarray, prototypes: int) -> Layout:
    """Geodesics through the steps, in steps walked, from their (steps, channels) fingerprints."""
    around = 2 * fingerprints + fingerprints[shifted(seq, -1)] + fingerprints[shifted(seq, 1)]
    vectors, count = torch.from_numpy(unit_rows(around).toarray()), len(seq)
    overlap = vectors @ vectors.T
    early, late = pairs(seq, lag := LAG if len(pairs(seq, LAG)[0]) else 1)
    step = float(_gap(overlap[early, late]).quantile(0.5)) / lag
    strength, near = overlap.topk(min(MOST_LINKS, count))
    linked = strength.numpy() > np.where(np.arange(near.shape[1]) < FEWEST_LINKS, NO_OVERLAP, LEAST_OVERLAP)
    graph = sparse.coo_array(
        (_gap(strength).numpy()[linked] / step, (np.nonzero(linked)[0], near.numpy()[linked])), (count, count)
    ).tocsr()
    walked = sparse.csr_array((np.ones(len(pairs(seq, 1)[0])), pairs(seq, 1)), (count, count))
    graph, walked = graph.maximum(graph.T), walked + walked.T
    # Consecutive steps lie one step apart, whatever their overlap.
    along = dijkstra(graph - graph.multiply(walked) + walked, indices=spread_rows(count, prototypes))
    # Parts that no link joins lie as far apart as anything does.
    along = np.where(np.isfinite(along), along, along[np.isfinite(along)].max() + 1)
    used, owner = np.unique(along.argmin(0), return_inverse=True)
    distances = along[used] @ _members(owner)
    return Layout(owner, ((distances + distances.T) / 2 * (1 - np.eye(len(used)))).astype(np.float32))


def leakage(fingerprints: sparse.csr_array, layout: Layout) -> np.ndarray:
    """(k, k) the faint overlap that the prototypes' distances do not explain: it has come through walls."""
    members = _members(layout.owner)
    vectors = torch.from_numpy(fingerprints.toarray())
    faint = members.T @ ((vectors @ vectors.T).clamp_(min=0) ** FAINT).numpy() @ members
    band = (np.sqrt(layout.distances / (layout.distances.max() + 1e-9)) * BANDS).astype(int)
    faint -= (np.bincount(band.ravel(), faint.ravel()) / np.bincount(band.ravel()).clip(1))[band]
    share = np.bincount(layout.owner) / len(layout.owner)
    faint -= faint @ share
    return faint - (faint @ share)[:, None]


def _members(owner: np.ndarray) -> sparse.csr_array:
    """(steps, k) averages over each prototype's steps."""
    return sparse.csr_array((1 / np.bincount(owner)[owner], (np.arange(len(owner)), owner)))


def _gap(overlap: torch.Tensor) -> torch.Tensor:
    """The overlap falls about as a Gaussian of the distance."""
    return overlap.clamp(1e-6, 1 - 1e-4).log().neg().sqrt()
