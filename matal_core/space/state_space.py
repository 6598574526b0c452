"""A plan's cells on a device, and what is expected of a walk on them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch

from matal_core.plan import Plan
from matal_core.space import occupancy
from matal_core.space.grid import Grid
from matal_core.space.laplacian import Eigenbasis, nearness
from matal_core.space.raster import Raster
from matal_core.space.sheet import Sheet

ERRANDS = np.array([[0.0], [0.5], [0.85]])  # the share of the time on errands, in each of the priors


class StateSpace:
    """The states of the hidden Markov models. Positions are on the `sheet`.

    Attributes:
        size, pitch: Those of the `grid`, in metres.
        points: (cells, 2) the cells' centres, on the device.
        stated: Whether the user has said anything about the zones' shares of time.
    """

    def __init__(self, grid: Grid, device: torch.device | str = "cpu") -> None:
        self.grid, self.device = grid, torch.device(device)
        self.raster, self.sheet, self.plan = grid.raster, grid.raster.sheet, grid.raster.sheet.plan
        self.size, self.pitch, self.points = grid.size, grid.pitch, self.tensor(grid.points)
        self.stated = any(zone.share is not None or not zone.visited for zone in self.plan.zones)

    @classmethod
    def of(cls, plan: Plan, cells: int, device: torch.device | str = "cpu") -> StateSpace:
        """A plan in about so many cells a level."""
        return cls(Grid.over(Raster(Sheet(plan)), cells), device)

    def __len__(self) -> int:
        return len(self.grid)

    def with_cells(self, cells: int) -> StateSpace:
        """The same floor in about so many cells a level."""
        return StateSpace(Grid.over(self.raster, cells), self.device)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    def indices(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.long, device=self.device)

    def cell_at(self, positions: torch.Tensor) -> torch.Tensor:
        """As `Grid.cell_at`, on the device. NaN gives some cell."""
        cells, corner, last = self._lookup
        pixel = (
            ((positions.nan_to_num() - corner) / self.raster.pitch).round().clamp(min=0).minimum(last).long()
        )
        return cells[pixel[..., 0], pixel[..., 1]].long()

    def median(self, beliefs: torch.Tensor) -> torch.Tensor:
        """(..., 2) nearly each belief's geometric median: the mean of one peak, and the larger of two."""
        if len(self.sheet.floors) > 1:
            beliefs = beliefs * self._on_level[(beliefs @ self._on_level.T).argmax(-1)]
        position = beliefs @ self.points / beliefs.sum(-1, keepdim=True)
        for _ in range(2):
            gaps = torch.cdist(position.flatten(0, -2), self.points).view_as(beliefs)
            pull = torch.div(beliefs, gaps.clamp_(min=1.5 * self.pitch), out=gaps)
            position = pull @ self.points / pull.sum(-1, keepdim=True)
        return position

    def distances_from(self, positions: np.ndarray) -> torch.Tensor:
        """(n, cells) straight distances near by, and walking ones behind walls."""
        walking = self.tensor(self.grid.walking[self.grid.cell_at(positions)])
        return torch.cdist(self.tensor(positions), self.points).maximum(walking.sub_(1.2 * self.pitch))

    def memberships(self, positions: np.ndarray) -> torch.Tensor:
        """(n, cells) weights that interpolate between the cells round each position, never through walls."""
        exponent = self.distances_from(positions).square_().mul_(-1 / (0.6 * self.pitch) ** 2)
        return exponent.sub_(exponent.amax(1, keepdim=True)).clamp_(min=-25).softmax(1)

    def preview(self, positions: torch.Tensor) -> np.ndarray:
        """A few hundred of some (n, 2) positions, in the plan's coordinates."""
        return self.sheet.to_plan(positions[:: 1 + len(positions) // 300].cpu().numpy())

    def blur(self, width: float) -> np.ndarray:
        """(cells, cells) spreads each cell's share over those within about `width` metres' walk."""
        near = nearness(self.grid.walking, width)
        return near / near.sum(1, keepdims=True)

    def likeliest_prior(self, positions: torch.Tensor) -> int:
        """Which of the `priors` is most like the time spent at (n, 2) positions."""
        blur, cells = self.blur(0.12 * self.size), self.cell_at(positions).cpu().numpy()
        return int((np.log(self.priors @ blur) @ (np.bincount(cells, minlength=len(self)) @ blur)).argmax())

    @cached_property
    def traffic(self) -> np.ndarray:
        """(cells,) the shares of time on errands, whatever the zones state."""
        return occupancy.on_errands(self.grid)

    @cached_property
    def priors(self) -> np.ndarray:
        """(3, cells) the shares of time of an even sweep, a mix, and mostly errands."""
        mixes = (1 - ERRANDS) * occupancy.sweeping(self.grid) + ERRANDS * self.traffic
        return occupancy.with_zone_shares(mixes, self.grid)

    @property
    def prior(self) -> np.ndarray:
        return self.priors[1]

    @cached_property
    def unvisited(self) -> np.ndarray:
        """True for the cells in zones that were never entered."""
        never = np.array([not zone.visited for zone in self.plan.zones] + [False])
        return never[self.sheet.zone_at(self.grid.points)]

    @cached_property
    def eigenbasis(self) -> Eigenbasis:
        return Eigenbasis(self.grid, self.device)

    @cached_property
    def _on_level(self) -> torch.Tensor:
        return self.tensor(np.arange(len(self.sheet.floors))[:, None] == self.grid.level)

    @cached_property
    def _lookup(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        raster = self.raster
        cells = torch.tensor(self.grid.owner.astype(np.int32)[raster.lookup], device=self.device)
        return cells, self.tensor(raster.corner), self.tensor(np.array(cells.shape) - 1)
