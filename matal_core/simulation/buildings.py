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
DOWNSTAIRS = ("living room", "kitchen", "dining room", "study", "garage", "hall", "utility room", "toilet")
UPSTAIRS = ("bedroom", "nursery", "guest room", "office", "bathroom", "playroom", "closet", "box room")
STAIRS_LENGTH, STAIRS_WIDTH = 2.2, 1.0
MOST_OVERLAP, MOST_OVERLAP_IN_A_HOUSE = 0.78, 0.82


def generate_home(rng: np.random.Generator) -> Site:
    """Six to eight rooms, in a home that no turn or mirror image lays back on itself."""
    while True:
        home = _named(_staggered_rooms(rng), ROOM_NAMES, rng)
        if home.doors and not plan_symmetries(home.plan, MOST_OVERLAP):
            return home


def generate_house(rng: np.random.Generator) -> tuple[Site, Site, LineString]:
    """A ground floor, an upper floor over three quarters of it, and the line up the middle of the stairs."""
    while True:
        rooms = _staggered_rooms(rng)
        annexe = rooms[rng.choice([0, -1])].bounds[0]
        covered = [room for room in rooms if room.bounds[0] != annexe]
        below, above = _named(rooms, DOWNSTAIRS, rng), _named(_one_halved(covered), UPSTAIRS, rng)
        flight = _flight(below, above) if below.doors and above.doors else None
        if flight and not any(plan_symmetries(site.plan, MOST_OVERLAP_IN_A_HOUSE) for site in (above, below)):
            return below, above, flight


def with_other_doors(site: Site, rng: np.random.Generator) -> Site:
    """Another storey with the same rooms."""
    return replace(site, doors=_doors(list(site.rooms.values()), rng))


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


def _named(rooms: list[Polygon], names: tuple[str, ...], rng: np.random.Generator) -> Site:
    """The rooms, named from the largest down, with their doors."""
    rooms = sorted(rooms, key=lambda room: -room.area)
    return Site(dict(zip(names, rooms, strict=False)), _doors(rooms, rng))


def _one_halved(rooms: list[Polygon]) -> list[Polygon]:
    """The rooms, with the largest cut in two across its length."""
    *others, largest = sorted(rooms, key=lambda room: room.area)
    west, south, east, north = largest.bounds
    x, y = np.round(largest.centroid.coords[0], 1)
    half = box(west, south, x, north) if east - west > north - south else box(west, south, east, y)
    return [*others, half, (largest - half).envelope]


def _flight(below: Site, above: Site) -> LineString | None:
    """Stairs along the west or east wall of a room that both floors have, clear of every door."""
    for room in above.rooms.values():
        west, south, east, _ = room.bounds
        for x in (west + STAIRS_WIDTH / 2, east - STAIRS_WIDTH / 2):
            flight = LineString([(x, south + 0.4), (x, south + 0.4 + STAIRS_LENGTH)])
            clear = all(flight.distance(door) > STAIRS_WIDTH for door in below.doors + above.doors)
            if clear and room.buffer(-0.39).covers(flight):
                return flight
    return None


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
