"""A building that is far larger than its access points' reach, walked with WiFi alone."""

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from matal_core import Plan, Recording
from matal_core.plan import collection, feature
from matal_core.simulation import World

SPINE = [(0, 0), (60, 0), (130, 0), (130, 50), (130, 80)]
LINES = [SPINE, [(60, 0), (60, 50), (130, 50)], [(60, 50), (10, 50), (10, 75)]]


def corridors(lines=LINES, steps=1000, anchors=0, unwalked=()):
    """Each walk goes along one of the lines at about 2 m a scan. The plan shows some `anchors`."""
    rng, network = np.random.default_rng(0), shapely.MultiLineString(lines)

    def along(line, distances):
        return shapely.get_coordinates(shapely.line_interpolate_point(line, distances))

    sites = along(network, rng.uniform(0, network.length, 90)) + rng.normal(0, 3, (90, 2))
    names = tuple(f"ap{number}" for number in range(len(sites)))

    def walk(rounds):
        parts = [
            along(line, np.arange(rng.random(), line.length, rng.uniform(1.7, 2.3)))[:: rng.choice([-1, 1])]
            for _ in range(rounds)
            for line in network.geoms
        ]
        xy, seq = np.concatenate(parts), np.repeat(range(len(parts)), list(map(len, parts)))
        x = rng.normal(-35 - 35 * np.log10(cdist(xy, sites) + 2), 3)
        return Recording(np.where(x < -90, np.nan, x), 2.0 * np.arange(len(x)), seq, names, xy, "rssi")

    floor = shapely.MultiLineString([*lines, *unwalked]).buffer(2, cap_style="square", join_style="mitre")
    shown = [feature(shapely.Point(sites[number]), "anchor", name=names[number]) for number in range(anchors)]
    plan = Plan.from_geojson(collection([feature(floor, "walkable"), *shown]))
    return World(plan, walk(round(2 * steps / network.length)), walk(1))
