"""Local distances in an embedding, corrected for the stretch that the encoder gave each place."""

from __future__ import annotations

import torch

POOLED = 6  # prototypes whose steps make one covariance
RIDGE = 0.15  # of a covariance's trace


def pushforward_lengths(centres: torch.Tensor, owner: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    """(k, k) lengths `d² = Δᵀ (Cᵢ⁻¹ + Cⱼ⁻¹) Δ / 2` between prototypes, in units of a typical step.

    A walker's steps are about equally long everywhere, so their covariance C in the embedding measures
    the encoder's Jacobian J as `C ∝ J Jᵀ`. The lengths hold between neighbours only.

    Args:
        centres: (k, d) the prototypes.
        owner: (n,) the prototype at which each step was taken.
        steps: (n, d) moves in the embedding, each over the same time.
    """
    count, size = centres.shape
    products = (steps[:, :, None] * steps[:, None]).flatten(1)
    totals = centres.new_zeros(count, size * size).index_add_(0, owner, products)
    members = torch.bincount(owner, minlength=count)
    pool = torch.cdist(centres, centres).topk(min(POOLED, count), largest=False).indices
    covariance = (totals[pool].sum(1) / members[pool].sum(1, keepdim=True).clamp(min=1)).view(-1, size, size)
    trace = covariance.diagonal(dim1=1, dim2=2).sum(1)
    # A pseudo-inverse would count a move off the surface as no move at all, and so link far places.
    ridge = RIDGE * (trace + 0.01 * trace.mean()) + 1e-12
    precision = torch.linalg.inv(covariance + ridge[:, None, None] * torch.eye(size, device=centres.device))
    gaps = centres - centres[:, None]
    squares = ((gaps @ precision) * gaps).sum(-1)
    return ((squares + squares.T) / 2).clamp(min=0).sqrt()
