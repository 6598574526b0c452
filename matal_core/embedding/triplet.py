"""An encoder that puts frames close together if they are close in time."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

from matal_core.devices import replayed
from matal_core.progress import OnProgress, Progress
from matal_core.sequences import bounds

MARGIN = 1.0
SHARED_ANCHORS = 64  # how many anchors of a batch also take all of its negatives
SHARED_WEIGHT = 3.0
REPORT_EVERY = 50


class Triplets:
    """Draws rows: an anchor, a positive within `near` rows of it, and a negative beyond, but within `far`."""

    def __init__(self, seq: np.ndarray, near: int, far: int, device: torch.device) -> None:
        first, end = bounds(seq)
        self.first, self.last = torch.from_numpy(first).to(device), torch.from_numpy(end - 1).to(device)
        self.near, self.far = near, far

    def draw(self, count: int) -> torch.Tensor:
        """(3, count) rows. Where a sequence is too short to hold a negative, any row stands in."""
        device = self.first.device
        anchor, anywhere = torch.randint(len(self.first), (2, count), device=device)
        positive = self._beside(anchor, 0, self.near, otherwise=anchor)
        return torch.stack([anchor, positive, self._beside(anchor, self.near, self.far, otherwise=anywhere)])

    def _beside(
        self, anchor: torch.Tensor, beyond: int, within: int, otherwise: torch.Tensor
    ) -> torch.Tensor:
        before = (anchor - self.first[anchor]).clamp(beyond, within) - beyond
        after = (self.last[anchor] - anchor).clamp(beyond, within) - beyond
        pick = (torch.rand(len(anchor), device=anchor.device) * (before + after)).long() - before
        return torch.where(
            before + after > 0, anchor + pick + torch.where(pick < 0, -beyond, beyond + 1), otherwise
        )


def triplet_loss(anchor: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor) -> torch.Tensor:
    """The triplet loss, plus the same against the other anchors' negatives.

    Without the second term nothing parts two places that the walk never visits in quick succession.
    """
    reach = (anchor - positive).norm(dim=1) + MARGIN
    own = reach - (anchor - negative).norm(dim=1)
    shared = reach[:SHARED_ANCHORS, None] - (anchor[:SHARED_ANCHORS, None] - negative).norm(dim=2)
    # The root of the mean square stresses the few negatives that come too close, which make false links.
    return own.relu().mean() + SHARED_WEIGHT * (shared.relu().square().mean(1) + 1e-6).sqrt().mean()


def train_encoder(
    encoder: nn.Module,
    inputs: torch.Tensor,
    triplets: Triplets,
    *,
    steps: int,
    batch: int,
    rate: float,
    noise: float,
    progress: OnProgress,
) -> None:
    """Train with Adam. `noise` on the inputs keeps the encoder from learning single frames by heart.

    Inputs in half precision are trained on in half precision, where the GPU has that.
    """
    on_gpu = inputs.device.type == "cuda"
    halves = on_gpu and inputs.dtype == torch.float16 and torch.cuda.is_bf16_supported(False)
    optimiser = torch.optim.Adam(encoder.train().parameters(), rate, fused=True, capturable=on_gpu)

    def step() -> torch.Tensor:
        frames = inputs[triplets.draw(batch).flatten()].float()
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=halves, cache_enabled=False):
            embedded = encoder(frames + noise * torch.randn_like(frames))
        loss = triplet_loss(*embedded.float().chunk(3))
        loss.backward()
        optimiser.step()
        return loss.detach()

    run = replayed(step, inputs.device)
    for done in range(steps):
        loss = run()
        if done % min(REPORT_EVERY, 1 + steps // 20) == 0:
            progress(Progress("Learning the embedding", done / steps, loss.item()))
    encoder.eval()
