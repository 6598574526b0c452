"""A house of several storeys, and someone who takes the stairs now and then."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle, pairwise

import numpy as np
from shapely import LineString

from matal_core.plan import Plan, feature
from matal_core.plan.draft import Levels, building
from matal_core.recording import Recording, Stream
from matal_core.simulation import fields
from matal_core.simulation.buildings import STAIRS_WIDTH, generate_house, with_other_doors
from matal_core.simulation.site import Site
from matal_core.simulation.walk import Errands, Walk, Walker
from matal_core.simulation.world import World

LEVELS = ("ground", "upstairs")
RATE = 3
PACE_ON_STAIRS = 0.45


def simulate_house(
    seed: int = 0,
    frames: int = 3000,
    *,
    test_frames: int | None = None,
    beacons: int = 8,
    barometer: bool = False,
    levels: int = 2,
) -> World:
    """Two walks through a generated house, as signal strengths. Each changes level every minute or two.

    Args:
        frames, test_frames: The lengths of the two walks, which are equal unless both are given.
        beacons: How many there are on each level.
        barometer: Whether the recordings also have a `pressure` stream.
        levels: Two or more. All above the ground have the same rooms, with other doors.
    """
    rng = np.random.default_rng(seed)
    *sites, flight = generate_house(rng)
    walking, sensing, weather = rng.spawn(3)
    sites += [with_other_doors(sites[1], rng) for _ in range(2, levels)]
    names = [*LEVELS, *(f"floor {number}" for number in range(2, levels))]
    walk = _walk(sites, flight, frames + (test_frames or frames), walking)
    x, hectopascals = fields.rssi_on_storeys(sites, walk, beacons, sensing), fields.pressure(walk, weather)
    channels = tuple(f"beacon_{number + 1}" for number in range(x.shape[1]))
    t, seq = np.arange(len(x)) / RATE, np.zeros(len(x), int)
    level = np.array(names)[np.rint(walk.storey).astype(int)]

    def recording(rows: slice) -> Recording:
        pressure = Stream(hectopascals[rows], t[rows], seq[rows], "pressure")
        streams = {"pressure": pressure} if barometer else {}
        truth = walk.xy[rows]
        return Recording(
            x[rows], t[rows], seq[rows], channels, truth, "rssi", streams=streams, truth_level=level[rows]
        )

    stairs = feature(flight.buffer(STAIRS_WIDTH / 2, cap_style="flat"), "stairs", name="stairs")
    drawn: Levels = {name: [*site.features(), stairs] for name, site in zip(names, sites, strict=True)}
    return World(Plan.from_geojson(building(drawn)), recording(slice(frames)), recording(slice(frames, None)))


def _walk(sites: Sequence[Site], flight: LineString, frames: int, rng: np.random.Generator) -> Walk:
    errands, walker, ends = [Errands(site, rng) for site in sites], Walker(1.0, rng), np.array(flight.coords)
    turns = cycle(pairwise([*range(len(sites)), *range(len(sites) - 2, -1, -1)]))
    while walker.clock * RATE < frames:
        storey, other = next(turns)
        on, off = ends if other > storey else ends[::-1]
        here, there = errands[storey], errands[other]
        for _ in range(rng.integers(8, 20)):
            walker.follow(here.go_to(here.next_goal()), (storey, storey))
        walker.follow(np.vstack([here.go_to(here.nearest(on)), on]), (storey, storey))
        there.here = there.nearest(off)
        climb = np.vstack([on, off, there.waypoints[there.here]])
        walker.follow(climb, (storey, other), PACE_ON_STAIRS)
    return walker.walk(frames, RATE)
