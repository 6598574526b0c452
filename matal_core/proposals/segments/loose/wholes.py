"""Many pieces at once. A beam settles where the walks lie early, from few of them, and may never recover."""

from __future__ import annotations

import numpy as np
import torch
from scipy import sparse
from scipy.ndimage import maximum_filter

from matal_core.inference.pose_graph import factorized
from matal_core.points import as_xy
from matal_core.proposals.segments.loose.joint import Joint
from matal_core.sequences import spread_rows

SPRINGS = 3  # from each site to those most like it in other pieces
MOST_SITES = 4096  # that springs lead to
STIFFNESS = 6  # the power of the likeness that gives a spring's
SLACKS = (1, 0.5, 0.25, 0.15, 0.15)  # correlation lengths, beyond which a spring gives way, in turn
BLUR = 0.11  # correlation lengths by which a layout may be off
GUIDE, GUIDE_WIDTH = 4.0, 0.35  # how firmly a beam keeps to a layout, and within how many such lengths
OFF_FLOOR = 0.1  # the chance of a piece there, beside that of an average place on it


def laid_out(joint: Joint) -> np.ndarray:
    """(pieces,) middles without the plan, from springs between like sites. Springs shrink the whole."""
    likeness, pieces, kind = joint.likeness, joint.pieces, joint.links.kind
    unit, piece = torch.nn.functional.normalize(likeness.values), torch.from_numpy(likeness.piece)
    held = spread_rows(len(unit), MOST_SITES)
    nearest = [
        (unit[rows] @ unit[held].T * (piece[rows, None] != piece[held])).topk(min(SPRINGS, len(unit)))
        for rows in torch.arange(len(unit)).split(1024)
    ]
    alike, b = (torch.cat(part).flatten().numpy() for part in zip(*nearest, strict=True))
    a, b, link = np.arange(len(b)) // nearest[0][0].shape[1], held[b], np.flatnonzero(kind >= 0)
    ends = np.r_[likeness.piece[a], link], np.r_[likeness.piece[b], link + 1]
    gaps = np.r_[likeness.offset[b] - likeness.offset[a], pieces.ends[link + 1, 0] - pieces.ends[link, 1]]
    full = np.r_[alike.clip(0) ** STIFFNESS, np.where(kind[link], 4 / 4.0 ** kind[link], 100)]
    identity = sparse.eye_array(len(pieces), format="csr")
    apart, weight = identity[ends[0]] - identity[ends[1]], full
    for slack in SLACKS:
        normal = factorized(sparse.diags_array(np.sqrt(weight)) @ apart)
        middles = normal.solve(apart.T @ as_xy(weight * gaps)) @ [1, 1j]
        weight = full / (1 + np.abs((apart @ middles - gaps) / (slack * likeness.length)) ** 2)
    return joint.candidates.shared_gain * middles


class Registration:
    """Slides some pieces over the plan together."""

    def __init__(self, joint: Joint) -> None:
        self._joint, grid = joint, joint.grid
        self._blur = max(BLUR * joint.likeness.length, grid.pitch)
        points = torch.from_numpy(grid.points)
        near = (torch.cdist(points, points) / self._blur).square_().div_(-2).clamp_(min=-30).exp_().float()
        self._fit = (joint.own.softmax(1) @ near * len(grid) / near.sum(0).mean() + OFF_FLOOR).log().numpy()
        self._points = grid.points @ [1, 1j]

    def placings(self, middles: np.ndarray, count: int, moving: np.ndarray | bool = True) -> list[np.ndarray]:
        """All the middles, after each of the shifts under which the floor suits the `moving` best."""
        grid, which = self._joint.grid, np.flatnonzero(np.broadcast_to(moving, len(middles)))
        which = which[spread_rows(len(which), 150)]
        xs, ys = (
            np.arange(low, high + self._blur, 0.7 * self._blur)
            for low, high in zip(grid.points.min(0), grid.points.max(0), strict=True)
        )
        shifts = xs[:, None] + 1j * ys - middles[which].mean()
        shifted = shifts[..., None] + middles[which]
        cells = grid.cell_at(as_xy(shifted))
        beyond = (np.abs(shifted - self._points[cells]) - 0.7 * grid.pitch).clip(0) / self._blur
        fit = (self._fit[which, cells] - beyond**2 / 2).clip(np.log(OFF_FLOOR)).sum(2)
        peaks = np.flatnonzero(fit == maximum_filter(fit, 5))
        best = peaks[np.argsort(-fit.ravel()[peaks], kind="stable")[:count]]
        return [middles + moving * shifts.ravel()[at] for at in best]

    def guide(self, middles: np.ndarray) -> torch.Tensor:
        """(pieces, cells) log-weights that keep each piece roughly at its given middle."""
        apart = np.abs(self._points - middles[:, None]) / (GUIDE_WIDTH * self._joint.likeness.length)
        return torch.tensor(-GUIDE * np.log1p(apart**2), dtype=torch.float32)
