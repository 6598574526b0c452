"""What keeps long recordings and tall buildings from costing more than their share."""

import numpy as np
import pytest
from scipy import sparse
from shapely import box

from matal_core.inference.fingerprints import unit_rows
from matal_core.plan import Plan, feature
from matal_core.plan.draft import building
from matal_core.proposals.segments.loose import neighbours
from matal_core.simulation import simulate_house, simulate_phone
from matal_core.space import grid
from matal_core.space.laplacian import Eigenbasis
from matal_core.space.raster import Raster
from matal_core.space.sheet import Sheet


def test_neighbours_are_the_likest_pieces_and_those_next_in_time():
    vectors = unit_rows(sparse.csr_array(np.random.default_rng(0).random((neighbours.ROWS + 90, 6))))
    found, alike = neighbours.Neighbours.of(vectors), (vectors @ vectors.T).toarray()
    assert found.likeness == pytest.approx(np.take_along_axis(alike, found.piece, 1), abs=1e-5)
    assert (found.lag[:-1] == 1).any(1).all() and (found.lag[1:] == -1).any(1).all()
    np.put_along_axis(alike, found.piece, 0, 1)
    assert (np.where(abs(found.lag) > 1, found.likeness, 1).min(1) > alike.max(1) - 1e-5).all()


def test_levels_share_a_limited_number_of_cells_and_each_gets_its_own_smooth_functions(monkeypatch):
    monkeypatch.setattr(grid, "MOST_CELLS", 120)
    plan = Plan.from_geojson(building({name: [feature(box(0, 0, 9, 4), "walkable")] for name in "ABC"}))
    cells = grid.Grid.over(Raster(Sheet(plan)), 100)
    assert len(cells) == 120 and np.bincount(cells.level).min() > 25
    basis = Eigenbasis(cells, "cpu").matern(0.5, 20).numpy()
    together = basis @ basis.T
    assert not together[cells.level[:, None] != cells.level].any() and together.diagonal().min() > 0.3


@pytest.mark.parametrize(
    "simulate",
    [lambda: simulate_house(0, 1500, test_frames=2, levels=3), lambda: simulate_phone(0, 3, levels=3)],
)
def test_a_simulated_walk_visits_every_level(simulate):
    world = simulate()
    assert set(world.train.truth_level) == {level.name for level in world.plan.levels}
    assert len(world.plan.levels) == 3
