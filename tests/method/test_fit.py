"""Whole fits of the default method."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import shapely.affinity
from shapely.geometry import mapping, shape

from matal_core import Localizer, MatalError, Pin, Plan, Recording
from matal_core.effort import EFFORTS
from matal_core.errors import Cancelled
from matal_core.evaluation.metrics import evaluate
from matal_core.proposals.transport import discretisation, solve
from matal_core.simulation import simulate_home, simulate_maze, spread_pins


def quick(recording, plan, pins=(), cache=None, **settings):
    return Localizer(effort="quick", **settings).fit(recording, plan, pins, cache=cache)


def share_of_guessing(labels, truth):
    result = evaluate(labels, truth)
    return result.mean / result.centre


@pytest.mark.parametrize(
    ("sensor", "frames", "most"),
    [
        ("rssi", 2000, 0.25),
        ("ranges", 2000, 0.25),
        ("panorama", 1500, 0.25),
        ("lidar", 1000, 0.2),
        ("spikes", 3000, 0.3),
        ("vector", 2000, 0.3),
        ("csi", 9000, 0.55),
    ],
)
def test_each_sensor_is_located_on_a_new_walk_with_no_pins(sensor, frames, most):
    world = simulate_home(sensor, 3, frames, test_frames=600)
    model = quick(world.train, world.plan)
    assert share_of_guessing(model.predict(world.test), world.test.truth) < most


def test_a_recording_that_must_be_sampled_is_located_as_well_as_a_short_one():
    world = simulate_home("rssi", 1, 60_000, test_frames=600)
    assert share_of_guessing(quick(world.train, world.plan).predict(world.test), world.test.truth) < 0.18


def test_a_maze_is_located_to_about_a_pixel():
    world = simulate_maze(0, test_paths=10)  # two of its corridors look alike for several steps
    assert share_of_guessing(quick(world.train, world.plan).predict(world.test), world.test.truth) < 0.2


def test_the_labels_depend_on_neither_the_truth_nor_the_cache(home, home_model, tmp_path, monkeypatch):
    pins, blind = spread_pins(home.train), replace(home.train, truth=home.train.truth[::-1])
    quick(blind, home.plan, cache=tmp_path)
    monkeypatch.delattr(discretisation, "make_layouts")
    monkeypatch.delattr(solve, "search")
    pd.testing.assert_frame_equal(
        quick(blind, home.plan, pins, tmp_path).labels_, home_model.labels_, check_exact=True
    )


def test_a_pin_that_bears_the_fit_out_needs_no_new_search(home, tmp_path, monkeypatch):
    labels = quick(home.train, home.plan, cache=tmp_path).labels_
    row = int(np.linalg.norm(labels[["x", "y"]].to_numpy() - home.train.truth, axis=1).argmin())
    pins = [Pin(row, *home.train.truth[row])]
    first = quick(home.train, home.plan, pins).labels_
    for stage in ("search", "obey_pins", "polish"):
        monkeypatch.delattr(solve, stage)
    pd.testing.assert_frame_equal(
        quick(home.train, home.plan, pins, tmp_path).labels_, first, check_exact=True
    )


def test_pins_between_the_sampled_stretches_of_a_long_walk_give_finite_radii(home, monkeypatch):
    monkeypatch.setitem(EFFORTS, "quick", replace(EFFORTS["quick"], fine_steps=400, coarse_steps=300))
    monkeypatch.setattr(solve, "CONFIRMED", 0)
    labels = quick(home.train, home.plan, spread_pins(home.train)).labels_
    assert np.isfinite(labels.radius).all()
    assert share_of_guessing(labels, home.train.truth) < 0.3


def test_a_larger_plan_in_map_coordinates_gives_positions_to_match(home, tmp_path):
    def moved(geometry):
        return mapping(shapely.affinity.affine_transform(shape(geometry), [3, 0, 0, 3, 500_000, 4_000_000]))

    geojson = home.plan.to_geojson()
    plan = Plan.from_geojson(
        geojson | {"features": [f | {"geometry": moved(f["geometry"])} for f in geojson["features"]]}
    )
    model = quick(home.train, plan)
    assert share_of_guessing(model.labels_, 3 * home.train.truth + [500_000, 4_000_000]) < 0.25
    model.export_onnx(tmp_path / "map.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "map.onnx")
    (found,) = session.run(["position"], {"features": model.features(home.test).to_numpy()})
    assert np.median(np.linalg.norm(found - model.predict(home.test, "frame")[["x", "y"]], axis=1)) < 0.45


def test_one_wrong_pin_in_five_is_found_and_set_aside(home):
    pins = spread_pins(home.train)
    farthest = max(pins, key=lambda pin: np.hypot(pin.x - pins[2].x, pin.y - pins[2].y))
    pins[2] = replace(farthest, frame=pins[2].frame)
    model = quick(home.train, home.plan, pins)
    assert model.report_.suspect_pins == [2]
    assert f"pin on frame {pins[2].frame}" in " ".join(model.report_.reasons)
    assert model.labels_.source[pins[2].frame] == "model"
    assert share_of_guessing(model.labels_, home.train.truth) < 0.25


def test_pins_that_bear_each_other_out_are_all_kept():
    world = simulate_home("rssi", 1, 600, test_frames=2)
    pins = [Pin(frame, *world.train.truth[frame]) for frame in range(0, 600, 2)]
    assert quick(world.train, world.plan, pins).report_.suspect_pins == []


def test_progress_rises_and_can_cancel(home):
    reports = []

    def note(report):
        reports.append(report)
        if report.points is not None:
            raise Cancelled

    with pytest.raises(Cancelled):
        Localizer(effort="quick").fit(home.train, home.plan, progress=note)
    assert (np.diff([report.fraction for report in reports]) >= 0).all()
    assert np.isfinite(reports[-1].loss)


@pytest.mark.parametrize(
    ("pin", "message"),
    [
        (Pin(3, zone="attic"), "has the zone 'attic'"),
        (Pin(3, 900, 900), "far from any floor"),
        (Pin(9999, 1, 1), "9999"),
    ],
)
def test_impossible_pins_are_refused(home, pin, message):
    with pytest.raises(MatalError, match=message):
        quick(home.train, home.plan, [pin])


def test_a_few_frames_are_refused(home):
    with pytest.raises(MatalError, match="too short"):
        quick(home.train.take(np.arange(20)), home.plan)


def test_a_burst_of_many_packets_is_refused_in_seconds_and_not_in_frames(home):
    packets = np.random.default_rng(0).normal(size=(2000, 2, 30)) + 5j
    burst = Recording(packets, np.arange(2000) / 1000, np.zeros(2000, int), sensor="csi")
    with pytest.raises(MatalError, match=r"needs 7\.5 s of movement"):
        quick(burst, home.plan)
