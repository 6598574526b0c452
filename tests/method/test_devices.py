"""One code path for every device and number of threads."""

import pandas as pd
import pytest
import torch
from method.corridors import corridors
from method.fake_gpu import CUDA, FakeGpu

from matal_core import Localizer, localizer
from matal_core.proposals.transport import straightening
from matal_core.sensors.registry import SENSORS
from matal_core.simulation import simulate_home, simulate_house, simulate_maze, spread_pins


@pytest.fixture
def gpu(monkeypatch):
    fake = FakeGpu()
    monkeypatch.setattr(localizer, "choose_device", lambda _: CUDA)
    monkeypatch.setattr(straightening, "replayed", fake.replayed)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # a mode holds in its own thread only
    yield fake
    torch.set_num_threads(threads)


@pytest.mark.parametrize("kind", [*SENSORS, "maze", "house", "corridors"])
def test_a_fit_on_a_gpu_mixes_no_devices_and_never_waits_in_a_graph(gpu, kind):
    if kind == "maze":
        world = simulate_maze(0, test_paths=2)
    elif kind == "house":
        world = simulate_house(0, 400, test_frames=20, barometer=True)
    elif kind == "corridors":
        world = corridors(steps=400)
    else:
        world = simulate_home(kind, 0, 3000 if kind == "csi" else 300, test_frames=100)
    with gpu:
        model = Localizer(effort="quick", speed=1).fit(world.train, world.plan, spread_pins(world.train, 3))
        labels = model.predict(world.test)
    assert gpu.operations > (0 if kind == "lidar" else 10)  # scans are placed on the CPU
    assert labels.x.notna().all()


def test_the_fake_gpu_notices_mixed_devices_and_waits():
    with FakeGpu() as fake:
        there = torch.ones(3, device=CUDA)
        with pytest.raises(AssertionError, match="mixes devices"):
            there + torch.ones(3)
        with pytest.raises(AssertionError, match="waits"):
            fake.replayed(lambda: there.sum().item(), CUDA)()


def test_the_same_seed_gives_the_same_labels_on_any_number_of_threads():
    world, threads, labels = simulate_home("rssi", 2, 1000, test_frames=2), torch.get_num_threads(), []
    for count in (1, 3):
        torch.set_num_threads(count)
        labels.append(Localizer(effort="quick").fit(world.train, world.plan).labels_)
    torch.set_num_threads(threads)
    pd.testing.assert_frame_equal(*labels, check_exact=True)
