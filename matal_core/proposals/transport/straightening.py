"""Bending a placement until its walk is steady and straight, and clear of the walls.

A map of features fits a stretched placement as well as the true one. Only the motion tells them apart.
Lengths here are shares of the floor's size.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage

from matal_core.devices import replayed
from matal_core.embedding.steps import Steps
from matal_core.inference.em import CHORD, Factors
from matal_core.inference.hypotheses import step_length
from matal_core.inference.odometry_factor import OdometryFactor
from matal_core.inference.pin_factor import PinFactor
from matal_core.progress import OnProgress, Progress
from matal_core.proposals.transport.discretisation import ampleness
from matal_core.sequences import pairs, spread_rows
from matal_core.space.state_space import StateSpace

REACHES = (0.1, 0.25)  # the stretches of the walk over which its speed and its turning are judged
BENDS, BEND_LENGTH = 80, 0.4  # how many of the floor's eigenvectors bend it, and their length scale
SPEED_WIDTH, TURN_WIDTH = 0.25, 0.3  # beyond these, a change of speed or heading is taken as real
# The weights of the terms, beside that of a steady speed.
TURN, WALL, COVER, STIFFNESS, PIN, KNOWN_SPEED = 0.5, 4.0, 12.0, 10.0, 1.0, 10.0
MOVE_WIDTH = 0.25  # in moves
HINGE = 0.5  # the cost of turning a part of the odometry, for a radian squared
RATE = 0.004
REPORT_EVERY = 10

# From (n, steps, 2) positions to (n,) losses.
Term = Callable[[torch.Tensor], torch.Tensor]


def straighten(
    positions: torch.Tensor,
    steps: Steps,
    space: StateSpace,
    factors: Factors,
    rounds: int,
    progress: OnProgress,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Smoothly warped (n, steps, 2) positions, and the (n,) losses that remain."""
    grid = space.grid
    step = float(step_length(positions[0], steps)) / grid.size
    lags = np.array([min(max(1, round(reach / step / 2)), len(steps)) for reach in REACHES])
    if len(pairs(steps.seq, 2 * lags[-1])[0]) < 20:
        return positions, positions.new_zeros(len(positions))
    start = positions / grid.size
    basis = (space.tensor(space.blur(0.5 * grid.pitch)) @ space.eigenbasis.matern(BEND_LENGTH, BENDS))[
        space.cell_at(positions)
    ]
    # Whitened, so that broad and narrow bends converge alike.
    levels, axes = torch.linalg.eigh((basis.mT @ basis / len(steps)).cpu())
    whiten = (axes / (levels + 0.003 * levels[:, -1:]).sqrt()[:, None]).to(space.device)
    basis = basis @ whiten
    known = (
        None
        if factors.speed is None
        else space.tensor(2 * lags * CHORD * factors.speed * steps.seconds / grid.size)
    )
    unsteadiness = _unsteadiness(start, steps.seq, lags, known)
    off_odometry = factors.odometry and _off_odometry(factors.odometry, space, positions)
    # A short walk says little about its own shape, so it is bent less, and the floor's shape counts for more.
    ample = 1 if factors.odometry else ampleness(step * grid.size, steps, space)
    terms = (
        _near_walls(space),
        _uncovered(space, positions, COVER / ample**2),
        _off_pins(factors.pins, space, positions),
    )

    def loss_of(parameters: torch.Tensor) -> torch.Tensor:
        bend, (pace, pose) = parameters[:, :-2], 3 * parameters[:, -2:, :2].transpose(0, 1)
        bent, roughness = basis @ bend, (whiten @ bend).square().sum(1) / len(steps)
        warped = start + bent[..., :2]
        loss = unsteadiness(warped, pace) + STIFFNESS * roughness[:, :2].sum(1)
        if off_odometry:
            hinge = 3 * bent[..., 2]
            loss += off_odometry(warped, hinge + pose[:, :1], pose[:, 1:])
            loss += HINGE * (hinge.square().mean(1) + 9 * roughness[:, 2])
        return sum((term(warped) for term in terms), loss)

    def warped(parameters: torch.Tensor) -> torch.Tensor:
        return positions + (basis @ parameters.detach()[:, :-2, :2]) * grid.size

    # The bends' weights in x, in y and in the odometry's turn; then the paces; then its turn and scale.
    parameters = torch.zeros(len(positions), basis.shape[2] + 2, 3, device=space.device, requires_grad=True)
    descend = replayed(_adam(loss_of, parameters, RATE * ample**3, rounds), space.device)
    for done in range(rounds):
        loss = descend()
        if done % REPORT_EVERY == 0:
            progress(
                Progress(
                    "Polishing",
                    done / rounds,
                    loss[0].item(),
                    space.preview(warped(parameters)[0]),
                )
            )
    return warped(parameters), loss


def _adam(
    loss_of: Term, parameters: torch.Tensor, first_rate: float, rounds: int
) -> Callable[[], torch.Tensor]:
    """One step of Adam, written out because importing `torch.optim` takes longer than this whole stage."""
    momentum, power, done = (
        torch.zeros_like(parameters),
        torch.zeros_like(parameters),
        parameters.new_zeros(()),
    )

    def descend() -> torch.Tensor:
        loss = loss_of(parameters)
        (slope,) = torch.autograd.grad(loss.sum(), parameters)
        with torch.no_grad():
            done.add_(1)
            momentum.lerp_(slope, 0.1)
            power.lerp_(slope.square(), 0.05)
            rate = first_rate * (1 - done / rounds) / (1 - (done * np.log(0.9)).exp())
            parameters.sub_(rate * momentum / ((power / (1 - (done * np.log(0.95)).exp())).sqrt() + 1e-8))
        return loss.detach()

    return descend


def _unsteadiness(
    start: torch.Tensor, seq: np.ndarray, lags: np.ndarray, known: torch.Tensor | None
) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
    """Changes of speed and heading. Its second argument is the log of a factor on each lag's usual length."""
    firsts = [pairs(seq, 2 * lag)[0] for lag in lags]
    triples = [
        first[spread_rows(len(first), 1000), None] + [0, lag, 2 * lag]
        for first, lag in zip(firsts, lags, strict=True)
    ]
    rows = torch.tensor(np.concatenate(triples), device=start.device)
    group = torch.tensor(np.repeat(range(len(lags)), list(map(len, triples))), device=start.device)
    of_lag = (group == torch.arange(len(lags), device=start.device)[:, None]).float()
    lengths = (start[:, rows[:, 1:]] - start[:, rows[:, :2]]).norm(dim=-1).sum(-1)
    usual = (
        torch.stack([part.median(1).values for part in lengths.split(list(map(len, triples)), 1)], 1) + 1e-4
    )
    moving = (lengths > 0.4 * usual @ of_lag).float()
    moving /= moving.sum(1, keepdim=True).clamp(min=1) / len(lags)

    def term(warped: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
        a, b, c = warped.index_select(1, rows.flatten()).unflatten(1, (-1, 3)).unbind(2)
        pace = usual.log() + factor
        unit = (-2 * pace).exp() @ of_lag
        too_fast = ((c - a).square().sum(-1) * unit + 1e-4).log() / 2
        turn = (a + c - 2 * b).square().sum(-1) * unit
        loss = (
            (too_fast.square() / (2 * SPEED_WIDTH**2)).log1p() + TURN * (turn / TURN_WIDTH**2).log1p()
        ) * moving
        return loss.sum(1) + (0 if known is None else KNOWN_SPEED * (pace - known.log()).square().sum(1))

    return term


def _off_odometry(
    odometry: OdometryFactor, space: StateSpace, positions: torch.Tensor
) -> Callable[..., torch.Tensor]:
    """Misses of the odometry's moves, given its (n, steps) turns and the (n, 1) log of its scale."""
    moves, unit = odometry.moves_in(positions)
    early, late = odometry.early, odometry.late
    along, across, units = moves.real, moves.imag, unit / space.size

    def term(warped: torch.Tensor, turn: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        walked = warped.index_select(1, late) - warped.index_select(1, early)
        x, y = (walked / (units * scale.exp())[..., None]).unbind(2)
        turn = turn.index_select(1, early)
        cos, sin = turn.cos(), turn.sin()
        miss = (x - cos * along + sin * across).square() + (y - sin * along - cos * across).square()
        return (miss / MOVE_WIDTH**2).log1p().mean(1)

    return term


def _near_walls(space: StateSpace) -> Term:
    """Read from an image of the distance to the nearest wall, which is negative off the floor."""
    grid, raster = space.grid, space.grid.raster
    low = raster.points.min(0) - 12 * raster.pitch
    pixel = ((raster.points - low) / raster.pitch).round().astype(int)
    outside = np.ones(pixel.max(0) + 13, bool)
    outside[*pixel.T] = False
    distance = (0.5 - ndimage.distance_transform_edt(outside)) * raster.pitch
    distance[*pixel.T] = raster.clearance
    image = space.tensor(distance.T / (np.median(raster.clearance) / 2))[None, None]
    corner = space.tensor(low / grid.size)
    half = space.tensor((np.array(outside.shape) - 1) * raster.pitch / grid.size / 2)

    def term(warped: torch.Tensor) -> torch.Tensor:
        places = ((warped - corner) / half - 1)[None]
        room = torch.nn.functional.grid_sample(image, places, padding_mode="border", align_corners=True)[0, 0]
        return WALL * (1 - room).clamp(min=0).square().log1p().mean(1)

    return term


def _uncovered(space: StateSpace, positions: torch.Tensor, weight: float) -> Term:
    """The cost of transport to the expected coverage, by one more Sinkhorn iteration at each call."""
    sample = torch.tensor(spread_rows(positions.shape[1], 250), device=space.device)
    cells, prior = (
        space.points / space.size,
        space.tensor(space.priors[space.likeliest_prior(positions[0])]),
    )
    potential = torch.zeros(len(positions), 1, len(cells), device=space.device)

    def term(warped: torch.Tensor) -> torch.Tensor:
        points = warped.index_select(1, sample)
        with torch.no_grad():
            logits = potential + prior.log() - torch.cdist(points, cells[None]).square() / 0.004
            coupling = (logits - logits.amax(2, keepdim=True)).clamp(min=-30).softmax(2)
            potential.add_((prior / coupling.mean(1, keepdim=True)).log()).mul_(0.9)
        return weight * (points - coupling @ cells).square().sum(-1).mean(1)

    return term


def _off_pins(pins: PinFactor, space: StateSpace, positions: torch.Tensor) -> Term:
    pinned = torch.tensor(pins.step, device=space.device)
    targets = pins.targets(positions) / space.size
    weight = space.tensor(PIN * pins.share)
    return lambda warped: (
        weight * ((warped.index_select(1, pinned) - targets).square().sum(-1) + 0.02**2).sqrt()
    ).sum(1)
