"""Lidars, ranges and wheels, through the segment solver."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapely
from shapely.geometry import mapping

from matal_core import Localizer, Pin, Plan, Stream
from matal_core.plan import Level
from matal_core.sensors import wheels
from matal_core.sensors.lidar.beams import angles_of
from matal_core.sensors.ranges.trilateration import anchors_from
from matal_core.simulation import simulate_home, simulate_robot, spread_pins
from matal_core.simulation.robot import with_wheels


@cache
def robot(sensor, frames=500):
    return simulate_robot(sensor, 3, frames, test_frames=200)


def quick(recording, plan, pins=()):
    return Localizer(effort="quick").fit(recording, plan, pins)


def errors(labels, recording):
    return np.linalg.norm(labels[["x", "y"]].to_numpy() - recording.truth, axis=1)


def assert_located(labels, recording, most):
    error = errors(labels, recording)
    assert error.mean() < most
    assert np.mean(error <= labels["radius"]) > 0.75
    assert labels["radius"].median() < 4 * most


def cropped(recording, degrees):
    """The beams within a view round straight ahead; the simulated ones are 2 degrees apart."""
    return replace(recording, x=np.roll(recording.x, degrees // 4, 1)[:, : degrees // 2])


@pytest.fixture(scope="module")
def mapped():
    world = robot("lidar")
    return quick(world.train.without(["odometry"]), world.plan)


def test_scans_alone_are_placed_finer_than_the_cells_and_face_the_way_that_they_go(mapped):
    train = robot("lidar").train
    assert mapped.report_.verdict == "trusted"
    assert_located(mapped.labels_, train, 0.05)
    moves = np.diff(train.truth @ [1, 1j])
    turns = np.angle(moves * np.exp(-1j * mapped.labels_["heading"].to_numpy()[1:]))
    assert np.median(np.abs(turns[np.abs(moves) > 0.1])) < 0.1


@pytest.mark.parametrize(("mode", "most"), [("smooth", 0.06), ("live", 0.1), ("frame", 0.3)])
def test_a_saved_map_locates_new_scans(mapped, tmp_path, mode, most):
    test = robot("lidar").test
    mapped.save(tmp_path / "lidar.matal")
    labels = Localizer.load(tmp_path / "lidar.matal").predict(test, mode=mode)
    assert_located(labels, test, most)
    assert labels["heading"].notna().mean() > 0.9


@pytest.mark.parametrize("mode", ["smooth", "live"])
def test_scans_of_another_home_are_not_located(mapped, mode):
    other = simulate_home("lidar", 8, 40, test_frames=200, furnished=True).test
    assert np.mean(mapped.predict(other, mode=mode)["status"] == "located") < 0.25


def test_blank_scans_and_a_single_one_get_finite_labels(mapped):
    test = robot("lidar").test.without(["odometry"])
    x = np.array(test.x)
    x[60:75] = np.nan
    labels = mapped.predict(replace(test, x=x))
    assert np.isfinite(labels[["x", "y", "radius"]]).all(axis=None)
    assert np.mean(errors(labels, test) <= 3 * labels["radius"]) > 0.97
    assert errors(mapped.predict(test[:1]), test[:1]) < 0.3


@pytest.mark.parametrize("degrees", [120, 180, 220, 240, 360])
def test_the_field_of_view_is_the_one_under_which_walls_are_straight(degrees):
    angles = angles_of(cropped(robot("lidar").train, degrees).x)
    assert np.degrees(angles[1] - angles[0]) == pytest.approx(2)


def test_stated_angles_are_kept():
    world = robot("lidar")
    narrow = replace(cropped(world.train, 100), angles=np.radians(np.arange(-50, 50, 2)) + 1)
    labels = quick(narrow, world.plan).labels_
    assert_located(labels, narrow, 0.1)
    moves = np.diff(narrow.truth @ [1, 1j])
    turns = np.angle(moves * np.exp(-1j * labels["heading"].to_numpy()[1:]))
    assert np.median(turns[np.abs(moves) > 0.1]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("streams", [[], ["odometry"]], ids=["with wheels", "without"])
def test_clockwise_scans_in_millimetres_a_metre_apart_are_joined(streams):
    world = robot("lidar", 1000)
    sparse = cropped(world.train, 220).without(streams)[::5]
    sparse = replace(sparse, x=1000 * sparse.x[:][:, ::-1])
    model = quick(sparse, world.plan)
    assert ("odometry" in model.report_.streams) == (not streams)
    assert np.median(errors(model.labels_, sparse)) < 0.06
    assert np.mean(errors(model.labels_, sparse) <= 3 * model.labels_["radius"]) > 0.95


def test_a_plan_drawn_from_memory_does_not_bend_the_walk():
    world = robot("lidar")
    sketch = shapely.transform(world.plan.floor, lambda xy: xy + 0.15 * np.sin(1.3 * xy))
    path = quick(world.train, Plan(levels=(Level(None, sketch),))).labels_[["x", "y"]].to_numpy() @ [1, 1j]
    truth = world.train.truth @ [1, 1j]
    terms = np.c_[path, np.ones(len(path))]
    assert np.abs(terms @ np.linalg.lstsq(terms, truth)[0] - truth).mean() < 0.04


def test_another_homes_plan_is_not_trusted():
    model = quick(robot("lidar").train, simulate_home("lidar", 8, 40).plan)
    assert model.report_.verdict == "unreliable"


def test_scans_find_their_level_and_a_wrong_pin_is_set_aside():
    world, other = robot("lidar"), simulate_home("lidar", 8, 40).plan
    plan = Plan(levels=(Level("below", other.floor), Level("above", world.plan.floor)))
    pins = [replace(pin, level="above") for pin in spread_pins(world.train, 4)]
    far = np.linalg.norm(world.train.truth - world.train.truth[250], axis=1).argmax()
    model = quick(world.train, plan, [*pins, Pin(250, *world.train.truth[far], level="above")])
    assert model.report_.suspect_pins == [4]
    assert (model.labels_["level"] == "above").all()
    assert errors(model.labels_, world.train).max() < 0.3


def test_ranges_to_unknown_anchors_take_the_drift_out_of_wheels():
    world = robot("ranges", 1000)
    model = quick(world.train, world.plan)
    assert model.report_.verdict == "trusted"
    assert "odometry" in model.report_.streams
    assert_located(model.labels_, world.train, 0.2)
    assert_located(model.predict(world.test), world.test, 0.25)


@pytest.mark.parametrize("count", [400, 401, 801, 1202])
def test_an_anchor_is_found_from_any_number_of_ranges(count):
    points = np.random.default_rng(0).uniform(0, 9, (count, 2)) @ [1, 1j]
    found = anchors_from(points, np.abs(points - (2 + 5j)), np.zeros(count, int), 1, 0.1)
    assert found == pytest.approx([2 + 5j], abs=0.05)


def test_the_plans_anchors_place_a_walk_that_fits_anywhere_in_a_hall():
    walk, rng = robot("ranges").train, np.random.default_rng(0)
    anchors = dict(zip(walk.channels[:4], [(-8, -6), (22, -7), (21, 19), (-5, 18)], strict=True))
    ranges = np.linalg.norm(walk.truth[:, None] - list(anchors.values()), axis=2)
    walk = with_wheels(replace(walk, x=rng.normal(ranges, 0.1), channels=tuple(anchors)), rng)

    def hall(known):
        shapes = [(shapely.box(-10, -10, 25, 20), {"kind": "walkable"})]
        shapes += [(shapely.Point(anchors[name]), {"kind": "anchor", "name": name}) for name in known]
        features = [{"type": "Feature", "geometry": mapping(g), "properties": p} for g, p in shapes]
        return {"type": "FeatureCollection", "features": features}

    assert quick(walk, hall([])).report_.verdict == "ambiguous"
    model = quick(walk, hall(anchors))
    assert model.report_.verdict == "trusted"
    assert_located(model.labels_, walk, 0.2)


def test_signal_strengths_close_the_loops_of_wheels():
    world = robot("rssi", 2000)
    model = quick(world.train, world.plan)
    assert model.report_.verdict == "trusted"
    assert_located(model.labels_, world.train, 0.3)


def test_wheels_are_read_between_their_samples_and_start_anew_after_a_reset_or_a_stall():
    t = np.r_[np.arange(0, 20, 0.1), np.arange(40, 50, 0.1)]
    x = np.where(t < 10, 0.5 * t, 0.5 * t - 50)
    stream = Stream(np.c_[x, 0 * t, np.angle(np.exp(1j * t))], t, sensor="odometry")
    times = np.array([1.05, 3.15, 12, 13, 30, 45, 46, 60])
    odometry = wheels.odometry({"odometry": stream}, times, np.zeros(len(times), int))
    assert odometry.rows.tolist() == [0, 1, 2, 3, 5, 6]
    assert odometry.segment.tolist() == [0, 0, 1, 1, 2, 2]
    np.testing.assert_allclose(odometry.position[:2, 0], [0.525, 1.575])
    np.testing.assert_allclose(odometry.heading[:2], [1.05, 3.15])
    assert wheels.odometry({"odometry": replace(stream, x=0 * stream.x)}, times, np.zeros(8, int)) is None
