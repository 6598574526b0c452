"""Large buildings by WiFi alone: distances from overlapping fingerprints, and placements that keep them."""

import numpy as np
import ot
import pytest
import torch
from method.corridors import LINES, corridors
from method.describing import described, space_of
from scipy import sparse
from shapely import box

from matal_core import Localizer
from matal_core.embedding.layouts import Layout
from matal_core.embedding.overlap import by_overlap, leakage
from matal_core.inference import congruence
from matal_core.sensors.rssi.overlap import OverlapFamily
from matal_core.simulation import simulate_home, spread_pins


def bells(xy, sites, width=6):
    heard = np.exp(-np.square(xy[:, None] - sites).sum(-1) / (2 * width**2))
    return sparse.csr_array(heard / np.linalg.norm(heard, axis=1, keepdims=True), dtype=np.float32)


def errors(labels, walk):
    return np.linalg.norm(labels[["x", "y"]].to_numpy() - walk.truth, axis=1)


def test_overlap_measures_a_corridor_in_steps_walked():
    x = np.tile(np.arange(100.0), 3)[:, None]
    layout = by_overlap(bells(x, np.linspace(-20, 120, 70)[:, None]), np.arange(300) // 100, 300)
    found = layout.distances[np.ix_(layout.owner, layout.owner)]
    assert np.abs(found - np.abs(x - x.T)).max() < 3


def test_steps_that_hear_nothing_are_no_short_cuts():
    x = np.arange(300.0)[:, None]
    fingerprints = bells(x, np.linspace(-20, 320, 170)[:, None]).multiply(np.abs(x - 150) > 4).tocsr()
    layout = by_overlap(fingerprints, np.zeros(300, int), 300)
    assert layout.distances[layout.owner[0], layout.owner[150]] == pytest.approx(150, rel=0.05)


def test_faint_overlap_shows_where_a_corridor_comes_back_near_itself():
    arc = np.linspace(0.25, 2 * np.pi - 0.25, 200)
    loop = 40 * np.c_[np.cos(arc), np.sin(arc)]
    xy = np.r_[loop[0] + np.arange(200, 0, -1)[:, None] * [0.8, 0.8], loop]
    fingerprints = bells(xy, xy[::3], width=5)
    layout = by_overlap(fingerprints, np.zeros(400, int), 100)
    leaks = leakage(fingerprints, layout)[np.ix_(layout.owner, layout.owner)]
    assert leaks[200, 399] > np.quantile(leaks, 0.99)


def test_congruence_is_gromov_and_wassersteins_loss_between_the_kernels(monkeypatch):
    monkeypatch.setattr(congruence, "SCALES", np.ones(1))
    monkeypatch.setattr(congruence, "BINS", 4000)
    space, rng = space_of(box(0, 0, 9, 4), 20), np.random.default_rng(0)
    ring = np.abs((np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6).astype(float)
    posterior = rng.dirichlet(np.full(len(space), 0.2), 12)
    layout, nothing = Layout(np.arange(12), ring), np.zeros((12, len(space)))
    estimator = congruence.Congruence(layout, 0 * ring, nothing, torch.ones(12), space, sharp=True)
    fit, _ = estimator.expect(space.tensor(posterior)[None], 1)
    source, target = (
        np.mean([np.exp(-distances / horizon) for horizon in congruence.HORIZONS[True]], 0)
        for distances in (ring / ring.mean(), space.grid.walking / space.size)
    )
    coupling = posterior / 12
    terms = ot.gromov.init_matrix(source, target, coupling.sum(1), coupling.sum(0))
    loss = ot.gromov.gwloss(*terms, coupling) / np.square(source).mean()
    assert (fit[0].numpy() * coupling).sum() == pytest.approx(-congruence.WEIGHT * loss, rel=1e-2)


def test_overlap_suits_a_large_building_and_not_a_home(home):
    for walk, suits in ((corridors().train, True), (home.train, False)):
        front, readings = described(walk)
        assert OverlapFamily(front.sensor.weakest).suits(readings, levels=1) == suits


def test_more_access_points_in_a_home_do_no_harm():
    world = simulate_home("rssi", 1, 1500, size=100, test_frames=300)
    model = Localizer(effort="quick").fit(world.train, world.plan, spread_pins(world.train))
    assert errors(model.predict(world.test), world.test).mean() < 0.6


def test_a_large_building_is_located_with_no_pins():
    world = corridors()
    model = Localizer(effort="quick").fit(world.train, world.plan)
    later = model.predict(world.test)
    assert model.report_.verdict == "trusted"
    assert errors(later, world.test).mean() < 4
    assert np.mean(errors(later, world.test) <= later.radius) > 0.85


def test_pins_give_the_scale_of_a_walk_that_covers_half_of_the_plan():
    world = corridors(unwalked=[[(0, 0), (0, -90), (130, -90), (130, 0)], [(60, 0), (60, -90)]])
    labels = Localizer(effort="quick").fit(world.train, world.plan, spread_pins(world.train)).labels_
    assert errors(labels, world.train).mean() < 5
    assert np.mean(errors(labels, world.train) <= labels.radius) > 0.85


def test_anchors_tell_the_ends_of_a_symmetric_building_apart():
    lines = [[(0, 60), (0, 0), (140, 0), (140, 60)]]
    plain, anchored = (corridors(lines, anchors=count) for count in (0, 20))
    assert Localizer(effort="quick").fit(plain.train, plain.plan).report_.verdict == "ambiguous"
    model = Localizer(effort="quick").fit(anchored.train, anchored.plan)
    assert model.report_.verdict == "trusted"
    assert errors(model.labels_, anchored.train).mean() < 5


def test_another_large_buildings_plan_is_not_trusted():
    other = corridors([LINES[0], [(20, 0), (20, 70)], [(90, 0), (90, -60), (40, -60)]])
    assert Localizer(effort="quick").fit(corridors().train, other.plan).report_.verdict != "trusted"
