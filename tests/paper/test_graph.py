import numpy as np
import torch
from scipy.spatial.distance import cdist

from matal_core.embedding.pushforward import pushforward_lengths
from matal_core.methods.ot_isomap.encoding import Walk
from matal_core.methods.ot_isomap.graph import prototype_graph
from matal_core.methods.ot_isomap.recipe import Recipe


def graph_of(embedding, seq, prototypes):
    walk = Walk(np.arange(len(seq)), seq, np.ones(len(seq)), near=1)
    recipe = Recipe(prototypes, neighbours=3, epochs=1, rate=1)
    return prototype_graph(torch.tensor(embedding).float(), walk, recipe, np.random.default_rng(0))


def test_the_pushforward_undoes_a_stretch_that_varies_sevenfold():
    def stretched(xy):
        return torch.view_as_real(torch.tensor(np.exp(xy @ [2, 2j]))).float()

    rng = np.random.default_rng(0)
    places = np.stack(np.mgrid[0:1:12j, 0:1:12j], -1).reshape(-1, 2)
    owner, heading = rng.integers(len(places), size=20_000), rng.uniform(0, 2 * np.pi, 20_000)
    steps = stretched(places[owner] + 0.01 * np.c_[np.cos(heading), np.sin(heading)]) - stretched(
        places[owner]
    )
    lengths = pushforward_lengths(stretched(places), torch.tensor(owner), steps).numpy()
    adjacent = np.isclose(cdist(places, places), 1 / 11)
    plain = cdist(stretched(places), stretched(places))[adjacent]
    assert plain.max() / plain.min() > 7
    assert lengths[adjacent].max() / lengths[adjacent].min() < 1.5


def test_a_corridor_that_bends_back_on_itself_gets_no_short_cut():
    along = np.abs(np.arange(1200) % 200 - 100) / 100
    hairpin = np.c_[np.abs(along - 0.5), 0.02 * np.tanh(30 * (along - 0.5))]
    graph = graph_of(hairpin, np.zeros(1200, int), 25)
    position = np.bincount(graph.owner, along) / np.bincount(graph.owner)
    assert np.corrcoef(graph.distances.ravel(), np.abs(position - position[:, None]).ravel())[0, 1] > 0.98


def test_walks_that_never_meet_are_joined_at_their_nearest_ends():
    along = np.r_[np.linspace(0, 1, 50), np.linspace(2, 3, 50)]
    graph = graph_of(np.c_[along, 0 * along], np.repeat([0, 1], 50), 20)
    ends = graph.owner[[0, 49, 50, 99]]
    assert (np.diff(graph.distances[ends[0], ends]) > 0).all()
    assert np.isfinite(graph.distances).all()


def test_repeated_frames_give_no_more_prototypes_than_places():
    embedding = np.repeat(np.eye(4), 30, axis=0)
    graph = graph_of(embedding, np.repeat(np.arange(4), 30), 200)
    assert graph.distances.shape == (4, 4)
    assert np.isfinite(graph.distances).all()
