"""Trust is withheld where it must be, and what the user knows settles a symmetric plan."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import LineString, box

from matal_core import Localizer, Pin, Plan, Recording
from matal_core.evaluation.metrics import evaluate
from matal_core.plan import collection, feature
from matal_core.proposals.transport.checks import MOST_THROUGH_WALLS
from matal_core.simulation import simulate_home, simulate_maze, simulate_wifi


def quick(recording, plan, pins=(), **settings):
    return Localizer(effort="quick", **settings).fit(recording, plan, pins)


def walk_in(width, depth, frames=1500):
    """Errands at 1 m/s in an open room whose corner is the origin, heard by eight beacons."""
    rng = np.random.default_rng(0)
    goals = rng.uniform(0.3, [width - 0.3, depth - 0.3], (frames, 2))
    walked, t = np.r_[0, np.linalg.norm(np.diff(goals, axis=0), axis=1).cumsum()], np.arange(frames) / 3
    truth = np.stack([np.interp(t, walked, axis) for axis in goals.T], 1)
    distance = np.linalg.norm(truth[:, None] - rng.uniform(0, [width, depth], (8, 2)), axis=2)
    x = -45 - 22 * np.log10(np.hypot(distance, 1)) + rng.normal(0, 1.5, distance.shape)
    return Recording(x, t, np.zeros(frames, int), truth=truth, sensor="rssi")


def room(width, depth, *more):
    return Plan.from_geojson(collection([feature(box(0, 0, width, depth), "walkable"), *more]))


def test_a_good_fit_is_trusted():
    home = simulate_home("rssi", 1, test_frames=2)
    report = quick(home.train, home.plan).report_
    assert (report.verdict, report.rivals, report.next_steps) == ("trusted", 1, [])


@pytest.mark.parametrize("fault", ["noise", "shuffled", "never moved", "constant"])
def test_a_recording_that_is_no_walk_is_unreliable(home, fault):
    rng, x = np.random.default_rng(0), home.train.x[:600]
    spoiled = {
        "noise": rng.normal(-70, 8, x.shape),
        "shuffled": rng.permutation(x),
        "never moved": np.nanmean(x[:5], 0) + rng.normal(0, 3, x.shape),
        "constant": np.full(x.shape, -60.0),
    }[fault]
    model = quick(replace(home.train.take(np.arange(600)), x=spoiled), home.plan)
    assert model.report_.verdict == "unreliable"
    assert "noise" in model.report_.reasons[0]
    assert np.isfinite(model.labels_[["x", "y"]]).all().all()
    assert model.labels_.radius.median() > 4


def test_a_single_pass_asks_for_revisits(home):
    report = quick(home.train.take(np.arange(70)), home.plan).report_
    assert report.verdict == "unreliable"
    assert "again" in " ".join(report.next_steps)


def test_another_buildings_plan_is_not_trusted(home):
    for other in (simulate_wifi(0, 100), simulate_home("rssi", 4, 2)):
        assert quick(home.train, other.plan).report_.verdict != "trusted"


def test_homes_with_the_same_rooms_in_other_shapes_are_told_apart():
    homes = [simulate_home("rssi", seed, test_frames=2) for seed in range(3)]
    verdicts = [[quick(walked.train, drawn.plan).report_.verdict for drawn in homes] for walked in homes]
    np.testing.assert_array_equal(np.array(verdicts) == "trusted", np.eye(3, dtype=bool))


def test_another_mazes_plan_is_not_trusted():
    walk, plan = simulate_maze(1, test_paths=2).train, simulate_maze(2, test_paths=2).plan
    assert quick(walk, plan).report_.verdict != "trusted"


def test_a_filmed_walk_shows_that_a_plan_has_its_doors_in_the_wrong_places():
    world = simulate_home("panorama", 1, 1200, test_frames=2)
    assert quick(world.train, world.plan).report_.verdict == "trusted"
    # Rooms and doors keep their order, and slide by up to a metre.
    floor = shapely.transform(world.plan.floor, lambda xy: xy + np.sin(0.9 * xy))
    report = quick(world.train, Plan.from_geojson(collection([feature(floor, "walkable")]))).report_
    assert report.scores["through_walls"] > MOST_THROUGH_WALLS
    assert report.verdict != "trusted"


def test_an_ambiguous_run_keeps_a_rival_to_pick():
    # The niche, which the walk leaves out, keeps the plan from being exactly symmetric.
    report = quick(walk_in(9, 6), room(9, 6, feature(box(9, 0, 11, 2), "walkable"))).report_
    assert (report.verdict, report.rivals > 1) == ("ambiguous", True)


def test_a_plan_in_pieces_is_unreliable():
    report = quick(walk_in(10, 5, 500), room(10, 5, feature(LineString([(6, 0), (6, 5)]), "wall"))).report_
    assert report.verdict == "unreliable"
    assert "doors" in report.next_steps[0]


def test_a_square_room_is_ambiguous_with_radii_to_match():
    walk = walk_in(7, 7)
    model = quick(walk, room(7, 7))
    assert model.report_.verdict == "ambiguous"
    assert model.report_.rivals > 1
    assert model.labels_.radius.median() > 2
    picked = model.choose(1).predict(walk)
    assert np.linalg.norm(picked[["x", "y"]] - model.labels_[["x", "y"]], axis=1).mean() > 1
    assert picked.radius.median() < model.labels_.radius.median() / 2


def test_the_suggested_pins_settle_a_symmetric_room():
    walk, plan = walk_in(10, 5), room(10, 5)
    suggested = quick(walk, plan).report_.suggested_frames[:2]
    model = quick(walk, plan, [Pin(frame, *walk.truth[frame]) for frame in suggested])
    assert evaluate(model.labels_, walk.truth).mean < 0.7


def test_zone_pins_on_ranges_settle_a_symmetric_room():
    walk, corner = walk_in(10, 5), box(0, 0, 3, 2)
    plan = room(10, 5, feature(corner, "zone", name="corner"))
    inside = np.flatnonzero(np.convolve(plan.zone_at(walk.truth) == 0, np.ones(4), "valid") == 4)
    pins = [Pin(frame, zone="corner", last_frame=frame + 3) for frame in inside[[0, -1]].tolist()]
    assert evaluate(quick(walk, plan, pins).labels_, walk.truth).mean < 0.7


@pytest.mark.parametrize("said", [{"visited": False}, {"share": 0.0001}])
def test_a_zone_that_was_not_visited_stays_empty(said):
    plan = room(14, 5, feature(box(8, 0, 14, 5), "zone", name="store", **said))
    assert (quick(walk_in(8, 5), plan).labels_.zone == "store").mean() < 0.02


def test_a_known_speed_sets_the_scale_of_a_walk_that_fills_only_part_of_the_floor():
    walk = walk_in(8, 5)
    spread = [quick(walk, room(14, 9), speed=speed).labels_[["x", "y"]].std().sum() for speed in (1.0, None)]
    true = walk.truth.std(0).sum()
    assert spread[0] == pytest.approx(true, rel=0.2)
    assert spread[1] > 1.3 * true


def test_a_short_recording_from_a_frozen_sensor_is_unreliable():
    frozen = Recording(np.full((120, 12), -60.0), np.arange(120) / 3, np.zeros(120, int), sensor="rssi")
    model = quick(frozen, room(5, 3))
    assert model.report_.verdict == "unreliable"
    assert np.isfinite(model.labels_[["x", "y", "radius"]]).all().all()


def test_picking_a_placement_is_advised_only_where_one_is_kept():
    home = simulate_home("rssi", 1, 600, test_frames=2)
    report = quick(home.train, home.plan).report_
    assert any("pick" in step for step in report.next_steps) == (report.rivals > 1)


def test_known_anchors_settle_a_symmetric_room():
    walk = walk_in(10, 5)
    walk = replace(walk, channels=tuple("abcdefgh"))
    loudest = [walk.truth[np.argsort(-levels)[:15]].mean(0) for levels in walk.x.T]
    anchors = [
        feature(shapely.Point(xy), "anchor", name=name) for xy, name in zip(loudest, "abcd", strict=False)
    ]
    model = quick(walk, room(10, 5, *anchors))
    assert model.report_.verdict == "trusted"
    assert evaluate(model.labels_, walk.truth).mean < 0.7


def test_a_picked_placement_settles_the_verdict_and_survives_a_refit():
    walk, plan = walk_in(10, 5, 800), room(10, 5)
    picked = quick(walk, plan).choose(1)
    labels = picked.predict(walk)
    refitted = Localizer(effort="quick", seed=1).fit(walk, plan, near=labels)
    assert picked.report_.verdict == refitted.report_.verdict == "trusted"
    assert np.linalg.norm(refitted.labels_[["x", "y"]] - labels[["x", "y"]], axis=1).mean() < 0.7
