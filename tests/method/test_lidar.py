"""A lidar's scans are joined into a map, which is laid on the plan and locates new scans."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from shapely.geometry import mapping, shape

from matal_core import Localizer, Pin, Plan, Recording
from matal_core.evaluation.metrics import evaluate
from matal_core.methods.survey import placing
from matal_core.methods.survey.odometry import moves, points_of
from matal_core.plan import collection, feature
from matal_core.simulation import simulate_home, spread_pins


def quick(recording, plan, pins=(), cache=None):
    return Localizer(effort="quick").fit(recording, plan, pins, cache=cache)


def errors(labels, recording):
    return np.linalg.norm(labels[["x", "y"]].to_numpy() - recording.truth, axis=1)


def in_a_square(path, heading):
    """Scans of 120 beams in an empty room of 6 by 6 m, from complex positions."""
    rays = np.exp(1j * (heading[:, None] + np.arange(120) * 2 * np.pi / 120 + 1e-6))
    return np.minimum(
        *((6 * (part(rays) > 0) - part(path)[:, None]) / part(rays) for part in (np.real, np.imag))
    )


@pytest.fixture(scope="module")
def flat():
    """A walk that is too short to cover a furnished home twice."""
    return simulate_home("lidar", 3, 300, test_frames=200, furnished=True)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def model(flat, cache):
    return quick(flat.train, flat.plan, cache=cache)


def test_odometry_finds_a_step_and_a_turn():
    scans = points_of(in_a_square(np.array([2 + 1j, 2.2 + 1.1j]), np.array([0, 0.5])), 1)
    turn, shift, fit = moves(scans[:1], scans[1:])
    assert (np.angle(turn[0]), shift[0]) == pytest.approx((0.5, 0.2 + 0.1j), abs=0.02)
    assert fit[0] > 0.8


def test_one_short_walk_is_enough_and_its_radius_holds(flat, model):
    error = errors(model.labels_, flat.train)
    assert model.report_.verdict == "trusted"
    assert error.mean() < 0.25
    assert 0.8 < np.mean(error < model.labels_.radius) < 0.99


@pytest.mark.parametrize("mode", ["smooth", "live", "frame"])
def test_a_new_walk_is_located(flat, model, mode):
    assert np.median(errors(model.predict(flat.test, mode), flat.test)) < 0.25


def test_a_saved_model_labels_scan_by_scan_as_it_labels_a_file(flat, model, tmp_path):
    model.save(tmp_path / "model.matal")
    tracker, walk = Localizer.load(tmp_path / "model.matal").live(), flat.test.take(np.arange(30))
    steps = pd.DataFrame([tracker.step(scan, t) for scan, t in zip(walk.x, walk.t, strict=True)])
    np.testing.assert_allclose(steps[["x", "y"]], model.predict(walk, "live")[["x", "y"]], atol=1e-3)


def test_a_refit_reuses_the_map_and_sets_a_wrong_pin_aside(flat, model, cache, monkeypatch):
    monkeypatch.delattr(placing, "survey_of")
    pins = spread_pins(flat.train)
    farthest = max(pins, key=lambda pin: np.hypot(pin.x - pins[2].x, pin.y - pins[2].y))
    pins[2] = replace(farthest, frame=pins[2].frame)
    refit = quick(flat.train, flat.plan, pins, cache)
    assert refit.report_.suspect_pins == [2]
    assert errors(refit.labels_, flat.train).mean() < 0.25


def test_a_clockwise_partial_scan_in_millimetres_meets_a_sketch_in_map_coordinates(flat):
    origin, geojson = np.array([500_000, 4_000_000]), flat.plan.to_geojson()
    for part in geojson["features"]:
        part["geometry"] = mapping(
            shapely.transform(shape(part["geometry"]), lambda xy: xy + 0.3 * np.sin(0.7 * xy) + origin)
        )
    scans = np.nan_to_num(1000 * flat.train.x[:, 134::-1], nan=65_535)
    walk = Recording(scans, flat.train.t, flat.train.seq, sensor="lidar")
    assert evaluate(quick(walk, Plan.from_geojson(geojson)).labels_, flat.train.truth + origin).mean < 0.45


def test_another_buildings_plan_is_not_trusted(flat):
    other = simulate_home("lidar", 4, 2, test_frames=2).plan
    assert quick(flat.train, other).report_.verdict != "trusted"


def test_a_square_room_needs_pins(tmp_path):
    t = np.arange(150) / 4
    path = 3 + 3j + 2 * np.sin(0.3 * t) + 2j * np.sin(0.19 * t + 1)
    walk = Recording(
        in_a_square(path, 0.2 * t), t, np.zeros(150, int), sensor="lidar", truth=np.c_[path.real, path.imag]
    )
    plan = Plan.from_geojson(collection([feature(shapely.box(0, 0, 6, 6), "walkable")]))
    unpinned = quick(walk, plan, cache=tmp_path)
    assert unpinned.report_.verdict == "ambiguous"
    shown = unpinned.diagnostics_
    assert np.linalg.norm(shown.placements - walk.truth[shown.rows], axis=2).mean(1).min() < 0.25
    pins = [Pin(frame, *walk.truth[frame]) for frame in (10, 60, 120)]
    assert errors(quick(walk, plan, pins, tmp_path).labels_, walk).mean() < 0.25


@pytest.mark.parametrize("rows", [np.random.default_rng(0).permutation(120), np.zeros(120, int)])
def test_shuffled_scans_and_a_sensor_that_never_moved_are_unreliable(flat, rows):
    scans = flat.train.x[rows] + np.random.default_rng(0).normal(0, 0.02, (120, 180))
    walk = Recording(scans, flat.train.t[:120], flat.train.seq[:120], sensor="lidar")
    assert quick(walk, flat.plan).report_.verdict == "unreliable"


def test_scans_too_far_apart_for_odometry_meet_the_walls_one_at_a_time():
    world = simulate_home("lidar", 3, 400, rate=0.6, test_frames=2, furnished=True)
    assert np.median(errors(quick(world.train, world.plan).labels_, world.train)) < 0.7
