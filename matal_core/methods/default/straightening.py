"""Bending a placement until its walk is steady and straight, and clear of the walls.

A map of features fits a stretched placement as well as the true one. Only the motion tells them apart.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage

from matal_core.devices import replayed
from matal_core.embedding.steps import Steps
from matal_core.methods.default.floor import Floor, step_length
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.refinement import CHORD
from matal_core.plan.raster import Raster
from matal_core.sensors.front_end import spread_rows
from matal_core.sequences import pairs

# Lengths are shares of the floor's size.
REACHES = (0.1, 0.25)
WAVES = 80
LENGTH = 0.4
SPEED_WIDTH = 0.25
TURN_WIDTH = 0.3
TURN = 0.5
WALL = 4.0
COVER = 7.0
STIFFNESS = 10.0
PIN = 5.0
RATE = 0.003


def straighten(
    positions: np.ndarray, steps: Steps, floor: Floor, pinning: Pinning, speed: float | None, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Smoothly warped (n, steps, 2) positions, and the (n,) losses that remain."""
    grid, tensor = floor.grid, floor.tensor
    step = float(step_length(positions[0], steps))
    lags = [max(1, round(reach * grid.size / step / 2)) for reach in REACHES]
    triples = [_triples(steps.seq, lag) for lag in lags]
    if min(map(len, triples)) < 20:
        return positions, np.zeros(len(positions))
    start = tensor((positions - grid.origin) / grid.size)
    basis = (tensor(floor.blur(0.5 * grid.pitch)) @ floor.waves.basis(LENGTH, WAVES))[grid.cell_at(positions)]
    # Whitened, so that broad and narrow bends converge alike.
    levels, axes = torch.linalg.eigh((basis.mT @ basis / len(steps)).cpu())
    whiten = (axes / (levels + 0.003 * levels[:, -1:]).sqrt()[:, None]).to(floor.device)
    basis = basis @ whiten

    rows = torch.tensor(np.concatenate(triples), device=floor.device)
    group = torch.tensor(np.repeat(range(len(lags)), list(map(len, triples))), device=floor.device)
    lengths = (start[:, rows[:, 1:]] - start[:, rows[:, :2]]).norm(dim=-1).sum(-1)
    usual = torch.stack([lengths[:, group == index].median(1).values for index in range(len(lags))], 1) + 1e-4
    moving = (lengths > 0.4 * usual[:, group]).float()
    moving /= moving.sum(1, keepdim=True).clamp(min=1) / len(lags)
    known = tensor(np.log(2 * np.array(lags) * CHORD * speed * steps.seconds / grid.size)) if speed else None

    clearance = _Clearance(floor)
    margin = float(np.median(grid.raster.clearance)) / 2 / grid.size
    sample = torch.tensor(spread_rows(len(steps), 250), device=floor.device)
    cells, prior = tensor(grid.offsets / grid.size), tensor(floor.likeliest_prior(positions[0]))
    potential = torch.zeros(len(positions), 1, len(grid), device=floor.device)
    pinned = torch.tensor(pinning.step, device=floor.device)
    targets = tensor((pinning.targets(positions) - grid.origin) / grid.size)
    pin_weight = tensor(pinning.share) * PIN * min(1, 10 / max(1, len(pinning.anchors)))

    def loss_of(parameters: torch.Tensor) -> torch.Tensor:
        bend, pace = parameters[:, :-1], usual.log() + 3 * parameters[:, -1]
        warped = start + basis @ bend
        a, b, c = warped.index_select(1, rows.flatten()).unflatten(1, (-1, 3)).unbind(2)
        unit = (-pace).exp().square()[:, group]
        too_fast = ((c - a).square().sum(-1) * unit + 1e-4).log() / 2
        turn = (a + c - 2 * b).square().sum(-1) * unit
        motion = torch.log1p(too_fast.square() / (2 * SPEED_WIDTH**2)) + TURN * torch.log1p(
            turn / TURN_WIDTH**2
        )
        loss = (motion * moving).sum(1) + STIFFNESS * (whiten @ bend).square().sum((1, 2)) / len(steps)
        loss = loss + WALL * (1 - clearance(warped) / margin).clamp(min=0).square().log1p().mean(1)
        with torch.no_grad():
            logits = potential + prior.log() - torch.cdist(warped[:, sample], cells[None]).square() / 0.004
            coupling = (logits - logits.amax(2, keepdim=True)).clamp(min=-30).softmax(2)
            potential.add_((prior / coupling.mean(1, keepdim=True)).log()).mul_(0.9)
        loss = loss + COVER * (warped[:, sample] - coupling @ cells).square().sum(-1).mean(1)
        loss = (
            loss + (pin_weight * ((warped[:, pinned] - targets).square().sum(-1) + 0.02**2).sqrt()).sum(1) / 5
        )
        return loss if known is None else loss + 10 * (pace - known).square().sum(1)

    parameters = torch.zeros(len(positions), basis.shape[2] + 1, 2, device=floor.device, requires_grad=True)
    momentum, power = torch.zeros_like(parameters), torch.zeros_like(parameters)
    done = torch.zeros((), device=floor.device)

    def descend() -> torch.Tensor:
        """Adam, written out because importing `torch.optim` takes longer than this whole stage."""
        loss = loss_of(parameters)
        (slope,) = torch.autograd.grad(loss.sum(), parameters)
        with torch.no_grad():
            done.add_(1)
            momentum.lerp_(slope, 0.1)
            power.lerp_(slope.square(), 0.05)
            rate = RATE * (1 - done / rounds) / (1 - 0.9**done)
            parameters.sub_(rate * momentum / ((power / (1 - 0.95**done)).sqrt() + 1e-8))
        return loss.detach()

    step_once = replayed(descend, floor.device)
    for _ in range(rounds):
        loss = step_once()
    return positions + (basis @ parameters.detach()[:, :-1]).cpu().numpy() * grid.size, loss.cpu().numpy()


def _triples(seq: np.ndarray, lag: int) -> np.ndarray:
    first = pairs(seq, 2 * lag)[0]
    return first[spread_rows(len(first), 1000), None] + [0, lag, 2 * lag]


class _Clearance:
    """The distance to the nearest wall, negative off the floor, as a function that has a gradient."""

    def __init__(self, floor: Floor) -> None:
        raster: Raster = floor.grid.raster
        low = raster.points.min(0) - 12 * raster.pitch
        pixel = ((raster.points - low) / raster.pitch).round().astype(int)
        outside = np.ones(pixel.max(0) + 13, bool)
        outside[*pixel.T] = False
        distance = (0.5 - ndimage.distance_transform_edt(outside)) * raster.pitch
        distance[*pixel.T] = raster.clearance
        self._image = floor.tensor(distance.T / floor.grid.size)[None, None]
        self._low = floor.tensor((low - floor.grid.origin) / floor.grid.size)
        self._half = floor.tensor((np.array(outside.shape) - 1) * raster.pitch / floor.grid.size / 2)

    def __call__(self, positions: torch.Tensor) -> torch.Tensor:
        places = ((positions - self._low) / self._half - 1)[None]
        return torch.nn.functional.grid_sample(
            self._image, places, padding_mode="border", align_corners=True
        )[0, 0]
