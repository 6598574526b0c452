"""matal's speed on the CPU, each figure beside what it is compared with, in one run."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from cases import mean_error
from measuring import fit_cost, parts_and_scale, print_heading, print_machine, print_row, python_cost

from matal_core import Localizer
from matal_core.export import read_labels
from matal_core.sensors.registry import SENSORS
from matal_core.simulation import simulate_home, spread_pins

# Sizes and rates that real sensors have: (channels, beams, tones or pixels a side; frames a second).
DEVICES = {
    "rssi": (12, 10),
    "ranges": (8, 10),
    "csi": (208, 100),
    "panorama": (48, 10),
    "image": (96, 15),
    "lidar": (360, 10),
    "spikes": (128, 25),
    "vector": (64, 10),
}


def seconds_of(work: Callable[..., object], *args: object, **options: object) -> float:
    start = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - start


def start_up(scale: float) -> None:
    commands = {"matal --help": ("-m", "matal_app", "--help"), "import torch": ("-c", "import torch")}
    times = [
        median(python_cost(*args).seconds for _ in range(round(1 + 6 * scale))) for args in commands.values()
    ]
    print_heading("Start-up, as whole processes", *(f"`{name}`, s" for name in commands), "ratio")
    print_row(f"{times[0]:.3f}", times[1], f"{times[0] / times[1]:.3f}")


def fit(scale: float) -> None:
    world, steps = simulate_home("rssi", 1, max(600, int(7200 * scale))), int(10_000 * scale)
    title = f"{len(world.train)} frames of signal strengths, as whole processes"
    print_heading(title, "command", "seconds", "times as fast as CEBRA", "mean error, m")
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder)
        world.save(case)
        peer = python_cost(Path(__file__).with_name("cebra_alone.py"), case / "train.npz", steps).seconds
        print_row(f"CEBRA's embedding alone, {steps} steps", peer, 1.0, "")
        for effort in ("normal", "quick"):
            own = fit_cost(case, "--effort", effort, "--device", "cpu").seconds
            error = mean_error(read_labels(case / "labels.csv"), world.train)
            print_row(f"`matal fit --effort {effort}`", own, peer / own, error)


def refit(scale: float) -> None:
    columns = "sensor", "new pins", "first fit, s", "refit, s", "times as fast"
    print_heading("A refit with new pins, in one process", *columns)
    warm_up = simulate_home("rssi", 2, 600)
    Localizer(effort="quick", device="cpu").fit(warm_up.train, warm_up.plan)
    for sensor, frames in (("rssi", 7200), ("panorama", 2000)):
        world = simulate_home(sensor, 1, max(600, int(frames * scale)), test_frames=2)
        (pin,) = spread_pins(world.train, 1)
        # A pin that the first fit misses by far calls for a new search.
        x, y = world.train.truth[np.linalg.norm(world.train.truth - [pin.x, pin.y], axis=1).argmax()]
        news = {"one": [pin], "five": spread_pins(world.train), "one, far off": [replace(pin, x=x, y=y)]}
        with tempfile.TemporaryDirectory() as cache:
            fit_with = partial(Localizer(device="cpu").fit, world.train, world.plan, cache=Path(cache))
            first = seconds_of(fit_with)
            for name, pins in news.items():
                print_row(sensor, name, first, again := seconds_of(fit_with, pins), first / again)


def label(scale: float) -> None:
    columns = (
        "frames a second",
        "frame",
        "labelling, times the clock",
        "live step, ms",
        "share of an interval",
    )
    print_heading("Labelling a recording that is in memory, and the mean live step", "sensor", *columns)
    for sensor in SENSORS:
        size, rate = DEVICES[sensor]
        duration = max(40, 300 * scale)
        world = simulate_home(sensor, 1, int(duration * rate), rate=rate, size=size)
        model, walk = Localizer(effort="quick", device="cpu").fit(world.train, world.plan), world.test
        speed_up = duration / seconds_of(model.predict, walk)
        tracker = model.live()
        step = np.mean([seconds_of(tracker.step, walk.x[row], walk.t[row]) for row in range(10 * rate)])
        shape = " x ".join(map(str, walk.x.shape[1:]))
        print_row(sensor, rate, shape, round(speed_up), 1000 * step, f"{step * rate:.3f}")


PARTS = {"help": start_up, "fit": fit, "refit": refit, "label": label}


def main() -> None:
    args = parts_and_scale(__doc__, PARTS)
    print_machine()
    for part in args.only:
        PARTS[part](args.scale)


if __name__ == "__main__":
    main()
