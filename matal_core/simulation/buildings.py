"""The layouts: generated homes, and a seven-zone site like that of the paper's WiFi experiment."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from shapely.geometry import LineString, Polygon, box
from shapely.ops import substring

from matal_core.plan import plan_symmetries
from matal_core.simulation.site import DOOR_WIDTH, Site

ROOM_NAMES = ("living room", "kitchen", "bedroom", "study", "dining room", "guest room", "hall", "bathroom")
MOST_OVERLAP = 0.78


def generate_home(rng: np.random.Generator) -> Site:
    """Six to eight rooms, in a home that no turn or mirror image lays back on itself."""
    while True:
        rooms = sorted(_staggered_rooms(rng), key=lambda room: -room.area)
        if doors := _doors(rooms, rng):
            home = Site(dict(zip(ROOM_NAMES, rooms, strict=False)), doors)
            if not plan_symmetries(home.plan, MOST_OVERLAP):
                return home


def furnish(site: Site, rng: np.random.Generator) -> Site:
    """Put a piece of furniture into a corner of each room, where one is clear of the doors."""
    pieces = []
    for room in site.rooms.values():
        centre = np.array(room.centroid.coords[0])
        for corner in rng.permutation(np.array(room.exterior.coords[:4])):
            far = corner + (centre - corner) * rng.uniform(0.4, 0.9, 2)
            piece = box(*np.minimum(corner, far), *np.maximum(corner, far))
            if all(piece.distance(door) > 0.9 for door in site.doors):
                pieces.append(piece)
                break
    return replace(site, furniture=tuple(pieces))


def wifi_site() -> Site:
    """14 by 20 m: three rooms, two long aisles, a lobby and a large lab."""
    rooms = {
        "lab": box(2.5, 9, 14, 17.5),
        "west aisle": box(0, 0, 2.5, 17.5),
        "north aisle": box(0, 17.5, 11, 20),
        "lobby": box(2.5, 6, 6, 9),
        "room 1": box(6, 5, 10.5, 9),
        "room 2": box(2.5, 3, 6, 6),
        "room 3": box(2.5, 0, 7.5, 3),
    }
    doors = (
        [(0.2, 17.5), (2.3, 17.5)],
        [(9, 17.5), (10.4, 17.5)],
        [(3.5, 9), (4.9, 9)],
        [(2.5, 6.4), (2.5, 8.6)],
        [(6, 7), (6, 8)],
        [(2.5, 4), (2.5, 5)],
        [(2.5, 1), (2.5, 2)],
    )
    return Site(rooms, tuple(map(LineString, doors)))


def _staggered_rooms(rng: np.random.Generator) -> list[Polygon]:
    """Four strips side by side, each with its own width and offset: long, short, long and short."""
    edges = np.cumsum([0, *rng.uniform(2.4, 4.2, 4)]).round(1)
    rooms = []
    for (west, east), count in zip(pairwise(edges), rng.integers([2, 1, 2, 1], [4, 2, 4, 2]), strict=True):
        depths = rng.uniform(2.4, 4.2, count)
        cuts = np.cumsum([rng.uniform(0, 3), *depths]).round(1)
        rooms += [box(west, south, east, north) for south, north in pairwise(cuts)]
    return rooms


def _doors(rooms: list[Polygon], rng: np.random.Generator) -> tuple[LineString, ...]:
    """Doors that join all rooms, and one more for a loop; none if the rooms cannot be joined."""
    shared = {(a, b): rooms[a] & rooms[b] for a, b in combinations(range(len(rooms)), 2)}
    shared = {pair: wall for pair, wall in shared.items() if wall.length > DOOR_WIDTH + 0.7}
    weights = np.zeros((len(rooms), len(rooms)))
    for pair in shared:
        weights[pair] = rng.uniform(1, 2)
    tree = set(zip(*minimum_spanning_tree(weights).nonzero(), strict=True))
    if len(tree) < len(rooms) - 1:
        return ()
    doors = []
    for pair in sorted(tree) + sorted(shared.keys() - tree)[:1]:
        start = round(rng.uniform(0.3, shared[pair].length - DOOR_WIDTH - 0.3), 1)
        doors.append(substring(shared[pair], start, start + DOOR_WIDTH))
    return tuple(doors)
