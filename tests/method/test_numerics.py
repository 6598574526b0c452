"""The solvers, against POT, closed forms and brute force."""

from itertools import product

import numpy as np
import ot
import pytest
import torch
from method.describing import space_of
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_t
from shapely import box

from matal_core.embedding.prototypes import geodesics, kmeans
from matal_core.embedding.slow import slow_features
from matal_core.inference.gaussian_process import TAIL, regress, student_log_density
from matal_core.inference.markov import RandomWalk, filter_forward, smooth
from matal_core.sequences import interpolate, pairs
from matal_core.transport import gromov


def tensor(array):
    return torch.tensor(np.asarray(array), dtype=torch.float32)


def test_gromov_wasserstein_agrees_with_pot(monkeypatch):
    rng = np.random.default_rng(0)
    source, target = (cdist(points, points) for points in (rng.random((12, 2)), rng.random((15, 2))))
    supply, demand = rng.dirichlet(np.full(12, 5)), rng.dirichlet(np.full(15, 5))
    # POT's epsilon weighs the gradient, which is twice the linearised cost.
    expected, log = ot.gromov.entropic_gromov_wasserstein(
        source, target, supply, demand, epsilon=0.04, log=True
    )
    monkeypatch.setattr(gromov, "SCALINGS", 100)
    problem = gromov.GromovProblem(*map(tensor, (source, target, supply, demand[None], [1])), scale=1.0)
    result = gromov.solve_gromov(problem, torch.zeros(1, 12, 15), np.full(150, 0.02))
    np.testing.assert_allclose(result.coupling[0], expected, atol=2e-4)
    assert result.distortion.item() == pytest.approx(log["gw_dist"], rel=1e-2)


def test_gromov_wasserstein_finds_a_shuffled_and_rescaled_copy_at_a_tiny_epsilon():
    rng = np.random.default_rng(1)
    points, order, even = rng.random((30, 2)) * [2, 1], rng.permutation(30), np.full(30, 1 / 30)
    target = cdist(points, points)
    source = 0.8 * target[np.ix_(order, order)]
    ours, theirs = gromov.landmark_starts(source, target, even, np.full(16, 1.25), rng)
    start = torch.cdist(tensor(1.25 * source[ours]).mT, tensor(target[theirs]).mT).square()
    problem = gromov.GromovProblem(*map(tensor, (source, target, even, np.tile(even, (16, 1)), np.ones(16))))
    result = gromov.solve_gromov(problem, start, np.geomspace(0.03, 1e-5, 40))
    assert result.coupling.isfinite().all()
    assert result.coupling[result.distortion.argmin()].argmax(1).tolist() == order.tolist()


def test_smoothing_and_filtering_equal_sums_over_all_paths():
    rng = np.random.default_rng(2)
    hop, prior, likelihood = rng.dirichlet(np.ones(3), 3), rng.dirichlet(np.ones(3)), rng.random((5, 3))
    chances = rng.dirichlet(np.ones(3), 5)
    chances[[0, 3]] = 0, 0, 1
    moves = [stay * np.eye(3) + move * hop + leap * prior for stay, move, leap in chances]
    expected = np.zeros((5, 3))
    for path in product(range(3), repeat=5):
        steps = [moves[t][path[t - 1], path[t]] * likelihood[t, path[t]] for t in range(5)]
        expected[range(5), path] += np.prod(steps)
    given = (
        tensor(likelihood[:, None]),
        tensor(chances[:, None]),
        RandomWalk(tensor(hop), [(slice(0, 2), slice(3)), (slice(2, 3), slice(3))], tensor(prior), 1, 1),
    )
    beliefs, evidence = smooth(*given)
    np.testing.assert_allclose(beliefs[:, 0], expected / expected[0].sum(), atol=1e-5)
    assert evidence.prod().item() == pytest.approx(expected[0].sum(), rel=1e-4)
    # Where a sequence ends, the future adds nothing.
    np.testing.assert_allclose(filter_forward(*given)[0][[2, 4]], beliefs[[2, 4]], atol=1e-5)


def test_a_move_by_bands_equals_the_whole_product_and_skips_most_of_it():
    space = space_of(box(0, 0, 40, 20) - box(5, 5, 35, 15), 800)
    walk, beliefs = RandomWalk.on(space, space.prior, 0.5), torch.rand(2, 3, len(space))
    torch.testing.assert_close(walk.moved(beliefs), beliefs @ walk.hop)
    torch.testing.assert_close(walk.moved(beliefs, backward=True), beliefs @ walk.hop.T)
    assert sum(walk.hop[near, block].numel() for block, near in walk.bands) < walk.hop.numel() / 2


def test_fields_equal_gaussian_process_regression():
    rng = np.random.default_rng(3)
    basis, cell, values = rng.normal(size=(6, 4)), rng.integers(6, size=20), rng.normal(size=(20, 2))
    member, kernel = np.eye(6)[cell], basis @ basis.T
    means, variance, freedom = regress(tensor(basis), tensor(member.sum(0)), tensor(member.T @ values), 0.5)
    covariance = member @ kernel @ member.T + 0.5 * np.eye(20)
    gain = kernel @ member.T @ np.linalg.inv(covariance)
    np.testing.assert_allclose(means, gain @ values, atol=1e-4)
    np.testing.assert_allclose(variance, 1 + np.diag(kernel - gain @ member @ kernel) / 0.5, atol=1e-4)
    assert freedom.item() == pytest.approx(np.linalg.slogdet(covariance / 0.5)[1] / 2, rel=1e-4)


def test_the_likelihood_is_students_but_for_a_constant():
    rng = np.random.default_rng(4)
    values, means, variance = rng.normal(size=(5, 3)), rng.normal(size=(4, 3)), 1 + rng.random(4)
    expected = [
        multivariate_t(m, v * np.eye(3), df=TAIL).logpdf(values) for m, v in zip(means, variance, strict=True)
    ]
    assert (
        np.ptp(
            student_log_density(*map(tensor, (values, means, variance)), 1.0).numpy() - np.transpose(expected)
        )
        < 1e-4
    )


def test_a_split_belief_gives_a_position_at_its_larger_peak():
    space = space_of(box(0, 0, 10, 1), 200)
    beliefs = torch.zeros(1, len(space))
    beliefs[0, space.grid.cell_at(np.array([[0, 0], [10, 0]]))] = tensor([0.75, 0.25])
    position = space.median(beliefs)
    assert position[0, 0] < 0.5


def test_slow_features_find_a_faint_slow_signal_among_loud_noise():
    rng = np.random.default_rng(5)
    signal = np.sin(np.arange(2000) / 40)
    mixed = np.c_[signal, 2 * rng.normal(size=(2000, 5))] @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    found = slow_features(tensor(mixed), np.zeros(2000, int), 1)[:, 0]
    assert abs(np.corrcoef(found, signal)[0, 1]) > 0.95


def test_prototypes_of_duplicate_frames_are_distinct():
    points = tensor(np.repeat(np.eye(4), 50, axis=0))
    centres, owner = kmeans(points, 30, np.random.default_rng(0))
    assert len(centres) == 4
    np.testing.assert_allclose(centres[owner], points, atol=1e-6)


def test_a_split_graph_is_joined_at_its_narrowest_gap():
    places = np.array([[0], [1], [5], [7.0]])
    distances, _ = geodesics(cdist(places, places), cdist(places, places) <= 2)
    np.testing.assert_allclose(distances, cdist(places, places), atol=1e-3)


def test_nothing_crosses_between_sequences():
    seq = np.array([0, 0, 0, 1, 1, 1, 0, 0])
    assert pairs(seq, 2)[0].tolist() == [0, 3]
    filled = interpolate(np.array([[0.0], [2], [9]]), np.array([0, 2, 4]), seq)
    np.testing.assert_array_equal(filled[:, 0], [0, 1, 2, 9, 9, 9, np.nan, np.nan])
