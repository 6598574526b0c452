"""What some sensors add to the smooth map: dead reckoning, the walls' loss, and sources."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from scipy.spatial.distance import cdist
from shapely import box

from matal_core import Localizer, Plan, Recording
from matal_core.embedding.compass import chart_of
from matal_core.embedding.steps import take_steps
from matal_core.evaluation.metrics import evaluate
from matal_core.methods.default.chart import Chart
from matal_core.methods.default.floor import Floor
from matal_core.methods.default.radio import HEIGHT, PathLoss
from matal_core.plan import collection, feature
from matal_core.plan.crossings import walls_between
from matal_core.plan.grid import Grid
from matal_core.plan.raster import Raster
from matal_core.sensors.front_end import FrontEnd
from matal_core.sensors.images import Panorama
from matal_core.simulation import simulate_home

WALLS = shapely.union_all([box(4, 1, 4.2, 6), box(8, 0, 8.2, 5)])
THREE_ROOMS = box(0, 0, 12, 6).difference(WALLS)


@pytest.fixture(scope="module")
def filmed():
    return simulate_home("panorama", 1, 1200, test_frames=2).train


def charted(recording):
    features = FrontEnd.fit(recording, Panorama)[1]
    steps = take_steps(features)
    return chart_of(recording, features, steps), steps


@pytest.mark.parametrize("camera", ["ahead", "spinning", "mirrored", "carried"])
def test_dead_reckoning_charts_a_walk_whichever_way_the_camera_faces(filmed, camera):
    rng, carrier = np.random.default_rng(0), np.zeros((16, 64), bool)
    carrier[11:, 24:36] = True
    x = {
        "ahead": filmed.x,
        "spinning": np.array([np.roll(frame, rng.integers(64), 1) for frame in filmed.x]),
        "carried": filmed.x * ~carrier[..., None],
        "mirrored": filmed.x[:, :, ::-1].copy(),
    }[camera]
    positions, steps = charted(replace(filmed, x=x))
    truth = filmed.truth[steps.middle]
    laid = Chart(positions, steps.seq).laid_over(truth[None])[0]
    assert np.linalg.norm(laid - truth, axis=1).mean() < 0.5


@pytest.mark.parametrize("fault", ["shuffled", "blank", "narrow"])
def test_pictures_that_show_no_moves_give_no_chart(filmed, fault):
    x = {
        "shuffled": np.random.default_rng(0).permutation(filmed.x),
        "blank": np.zeros_like(filmed.x),
        "narrow": filmed.x[:, :, ::8].copy(),
    }[fault]
    assert charted(replace(filmed, x=x))[0] is None


def test_a_chart_tells_a_mirrored_room_but_not_a_mirrored_or_turned_whole(filmed):
    truth = filmed.truth
    east, one_room = truth[:, 0] > np.quantile(truth[:, 0], 0.7), truth.copy()
    one_room[east, 1] = 2 * truth[east, 1].mean() - truth[east, 1]
    placements = np.array([truth, 3 * truth[:, ::-1] + 5, truth @ [[0, 1], [-1, 0]], one_room])
    *whole, part = Chart(truth, filmed.seq).misfit(placements)
    assert whole == pytest.approx([0, 0, 0], abs=1e-6)
    assert part > 0.2


def test_walls_are_counted_as_shapely_counts_them():
    rng = np.random.default_rng(0)
    spots, points = (rng.uniform(0, [12, 6], (40, 2)) for _ in range(2))
    spots, points = (xy[shapely.contains_xy(THREE_ROOMS, *xy.T)] for xy in (spots, points))
    lines = shapely.linestrings(np.stack(np.broadcast_arrays(spots[:, None], points), 2))
    expected = sum(shapely.intersects(lines, wall).astype(int) for wall in WALLS.geoms)
    assert expected.max() == 2
    assert (walls_between(Raster(THREE_ROOMS), spots, points) == expected).all()


def test_the_path_loss_law_recovers_signals_that_walls_weaken():
    plan = Plan.from_geojson(collection([feature(THREE_ROOMS, "walkable")]))
    floor = Floor(plan, Grid.over(Raster(plan.floor), 150), torch.device("cpu"))
    distances, walls = (part[[47, 190, 210, 335]].T for part in floor.lines_from_spots)
    levels = -5 * (distances**2 + (HEIGHT * floor.grid.size) ** 2).log() - 6 * walls.sqrt() + 40
    means = PathLoss(floor, np.eye(4)).means(torch.ones(1, len(levels)), levels[None])
    assert (means[0] - levels).abs().mean() < 0.1


def test_hundreds_of_access_points_that_are_mostly_unheard_locate_a_walk():
    world, rng = simulate_home("rssi", 2, 1200, test_frames=2), np.random.default_rng(0)
    walk, corners = world.train, np.reshape(world.plan.floor.bounds, (2, 2))
    # Each sends under three names.
    distance = cdist(walk.truth, rng.uniform(*corners, (130, 2))).repeat(3, 1)
    x = -45 - 14 * distance + rng.normal(0, 5, distance.shape)
    recording = Recording(np.where(x > -85, x, np.nan), walk.t, walk.seq, sensor="rssi")
    assert evaluate(Localizer(effort="quick").fit(recording, world.plan).labels_, walk.truth).mean < 0.6
