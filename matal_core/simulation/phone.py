"""A phone that is carried round a shopping centre on many short walks, scanning for WiFi."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from shapely import LineString, box

from matal_core.plan import Plan
from matal_core.plan.draft import Levels, building
from matal_core.recording import Recording, Stream
from matal_core.simulation.site import Site, scatter
from matal_core.simulation.walk import Errands, Walk, Walker
from matal_core.simulation.world import World

RATE, SCAN_EVERY = 50, 100  # samples a second, and between two scans
ROUTERS = 120  # on each level
CEILING_LOSS = 15  # dB
PACE = 1.5  # times that of someone at home
GRAVITY = np.array([0, 0, 9.81])
EARTH = np.array([0, 20, -42])  # µT east, north and up
HOLDS = {
    "hand": Rotation.from_euler("x", 20, degrees=True),
    "pocket": Rotation.from_euler("xz", [-80, 130], degrees=True),
}


def simulate_phone(
    seed: int = 0, walks: int = 24, *, test_walks: int = 6, north: float | None = 0.0, levels: int = 1
) -> World:
    """Walks of about half a minute, each with a stride of its own, among 120 access points a level.

    Args:
        north: Degrees from the plan's +y clockwise to north. None draws one, and the plan does not say it.
        levels: Like floors. The walks of each recording are shared among them, from the lowest up.
    """
    rng, site = np.random.default_rng(seed), shopping_centre()
    walking, sensing, handling = rng.spawn(3)
    turn = np.radians(rng.uniform(0, 360) if north is None else north)
    errands, parts, clock = Errands(site, walking), [], 0.0
    for _ in range(walks + test_walks):
        walker = Walker(1.5, walking)
        while walker.clock < 20:
            walker.follow(errands.go_to(errands.next_goal()), pace=PACE)
        walk = walker.walk(int(walker.clock * RATE), RATE)
        parts.append((clock + np.arange(len(walk.xy)) / RATE, walk))
        clock += walker.clock + walking.exponential(10)
        if walking.random() < 0.4:  # the logger is off for an errand
            errands.go_to(errands.next_goal())
            clock += 60
    routers = scatter(site.outline.buffer(6), ROUTERS * levels, sensing)
    shadows, names = sensing.normal(0, 0.25, (2, len(routers), 6)), [f"floor {n}" for n in range(levels)]

    def recording(own: list[tuple[np.ndarray, Walk]]) -> Recording:
        t, xy = np.concatenate([t for t, _ in own]), np.concatenate([walk.xy for _, walk in own])
        seq = np.repeat(np.arange(len(own)), [len(t) for t, _ in own])
        signals = [carried(walk, handling, north=turn) for _, walk in own]
        streams = {
            name: Stream(np.concatenate([s[name] for s in signals]), t, seq, name) for name in signals[0]
        }
        t, seq, xy = t[::SCAN_EVERY], seq[::SCAN_EVERY], xy[::SCAN_EVERY]
        channels = tuple((2 << 40 | number).to_bytes(6).hex(":") for number in range(len(routers)))
        storey = seq * levels // len(own)
        x = _scans(site, xy, storey, routers, shadows, sensing)
        level = np.array(names)[storey] if levels > 1 else None
        return Recording(x, t, seq, channels, xy, "rssi", streams=streams, truth_level=level)

    drawn: Levels = {name if levels > 1 else None: site.features() for name in names}
    plan = Plan.from_geojson(building(drawn, {} if north is None else {"north": north}))
    return World(plan, recording(parts[:walks]), recording(parts[walks:]))


def shopping_centre() -> Site:
    """70 by 50 m of halls and corridors, each open to those that it touches."""
    rooms = {
        "main street": box(0, 20, 52, 25),
        "food court": box(52, 16, 66, 29),
        "north arcade": box(12, 25, 15.5, 45),
        "gallery": box(12, 45, 44, 48),
        "east arcade": box(36, 25, 39, 45),
        "south arcade": box(24, 3, 27.5, 20),
        "service corridor": box(24, 0.5, 70, 3),
        "lifts": box(58, 3, 60.5, 16),
        "entrance": box(0, 8, 4, 20),
    }
    shared = (a & b for name, a in rooms.items() for other, b in rooms.items() if name < other)
    return Site(rooms, tuple(edge for edge in shared if isinstance(edge, LineString) and edge.length))


def carried(
    walk: Walk, rng: np.random.Generator, hold: str = "hand", north: float = 0.0
) -> dict[str, np.ndarray]:
    """The (n, 3) motion streams of a phone in the `hand` or a `pocket`. `north` is in radians."""
    speed = gaussian_filter1d(np.linalg.norm(np.gradient(walk.xy, axis=0), axis=1), 5) * walk.rate
    cadence, stride = rng.uniform(1.6, 2.0), rng.normal(0.43, 0.03)
    phase, bounce = 2 * np.pi * cadence * np.arange(len(speed)) / walk.rate, (speed / stride) ** 2 / 2 * 1.1
    body = Rotation.from_euler("z", (walk.heading + north - np.pi / 2)[:, None])
    swing = Rotation.from_euler(
        "x", (speed * np.sin(phase / 2) * (0.3 if hold == "pocket" else 0.02))[:, None]
    )
    phone = body * swing * HOLDS[hold]
    gait = bounce[:, None] * np.c_[0.2 * np.sin(phase / 2), 0.35 * np.cos(phase), np.sin(phase)]
    iron = gaussian_filter1d(rng.normal(0, 60, (len(speed), 3)), 2 * walk.rate, axis=0) + rng.normal(
        0, 1.5, 3
    )
    turns = (phone[:-1].inv() * phone[1:]).as_rotvec() * walk.rate
    exact = {
        "accelerometer": (phone.apply(body.apply(gait) + GRAVITY, inverse=True), 0.1),
        "gyroscope": (np.r_[turns[:1], turns] + rng.normal(0, 0.001, 3), 0.01),
        "magnetometer": (phone.apply(EARTH + iron, inverse=True), 0.5),
    }
    return {name: rng.normal(x, noise).astype(np.float32) for name, (x, noise) in exact.items()}


def _scans(
    site: Site,
    xy: np.ndarray,
    storey: np.ndarray,
    routers: np.ndarray,
    shadows: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Whole dBm, with path loss, walls and shadowing that is a sum of plane waves; NaN where not heard."""
    shadowing = 2 * np.sin(np.tensordot(xy, shadows, 1) + np.arange(shadows.shape[2])).sum(2)
    distance = np.hypot(np.linalg.norm(xy[:, None] - routers, axis=2), 2)
    ceilings = np.abs(storey[:, None] - np.arange(len(routers)) // ROUTERS)
    hindered = 6 * site.walls_between(xy, routers) + CEILING_LOSS * ceilings
    heard = np.round(rng.normal(shadowing - 35 - 28 * np.log10(distance) - hindered, 3))
    return np.where((heard < -88) | (rng.random(heard.shape) < 0.15), np.nan, heard).astype(np.float32)
