"""Cells, walking distances and walls."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, box

from matal_core.methods.occupancy import with_zone_shares
from matal_core.plan import Plan, collection, feature
from matal_core.plan.grid import Grid
from matal_core.plan.raster import Raster
from matal_core.tracking.walls import onto_floor, through_doors


def two_rooms(side=5.0, door=4.0, **east):
    """Two square rooms with a door of 1 m, whose middle lies `door` metres up the wall between them."""
    return Plan.from_geojson(
        collection(
            [
                feature(box(0, 0, 2 * side, side), "walkable"),
                feature(LineString([(side, 0), (side, side)]), "wall"),
                feature(LineString([(side, door - 0.5), (side, door + 0.5)]), "door"),
                feature(box(side, 0, 2 * side, side), "zone", name="east", **east),
            ]
        )
    )


@pytest.mark.parametrize("side", [5, 100])
def test_walking_distances_go_through_the_door_of_a_small_and_of_a_huge_plan(side):
    grid = Grid.over(Raster(two_rooms(side, 0.8 * side).floor), 300)
    west, east = grid.cell_at(side * np.array([[0.8, 0.1], [1.2, 0.1]]))
    jamb = np.array([side, 0.8 * side - 0.5])
    assert grid.raster.reached == 1
    assert grid.walking[west, east] == pytest.approx(
        np.linalg.norm(grid.points[[west, east]] - jamb, axis=1).sum(), rel=0.07
    )


def test_cells_follow_a_narrow_corridor():
    grid = Grid.over(Raster(box(0, 0, 30, 30) | box(30, 0, 90, 1)), 150)
    assert np.diff(np.sort(grid.points[grid.points[:, 0] > 30, 0])).max() < 2.2 * grid.pitch


def test_midway_distances_take_corners_squarely():
    grid = Grid.over(Raster(box(0, 0, 12, 1) | box(0, 0, 1, 12) | box(0, 11, 12, 12)), 60).centred()
    south, north = grid.cell_at(np.array([[11, 0.5], [11, 11.5]]))
    assert grid.midway[south, north] == pytest.approx(grid.points[[south, north], 0].sum() - 1 + 11, rel=0.03)


@pytest.mark.parametrize(("east", "expected"), [({"share": 0.8}, 0.8), ({"visited": False}, 0), ({}, 0.5)])
def test_zone_shares_set_the_time_in_a_zone(east, expected):
    plan = two_rooms(**east)
    grid = Grid.over(Raster(plan.floor), 100)
    assert with_zone_shares(grid.area, grid, plan)[grid.points[:, 0] > 5].sum() == pytest.approx(
        expected, abs=0.03
    )


@settings(derandomize=True, max_examples=15, deadline=None)
@given(seed=st.integers(0, 1000), door=st.floats(0.6, 4.4))
def test_no_path_is_left_passing_through_a_wall(seed, door):
    plan, rng = two_rooms(door=door), np.random.default_rng(seed)
    raster, seq = Raster(plan.floor), np.repeat([0, 1], 40)
    wanted = onto_floor(np.repeat(rng.uniform(-1, [11, 6], (16, 2)), 5, axis=0), raster)
    path = through_doors(wanted, seq, raster)
    steps = shapely.linestrings(np.stack([path[:-1], path[1:]], 1))
    assert shapely.covers(plan.floor, steps)[np.diff(seq) == 0].all()
    np.testing.assert_array_equal(path[4::5], wanted[4::5])
