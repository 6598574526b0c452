"""The time and peak memory of `matal fit`, as a whole process, as recordings and plans grow."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import fit_cost, parts_and_scale, print_heading, print_machine, print_row
from shapely.geometry import box
from shapely.ops import substring
from video import encode

from matal_core import Localizer, Recording
from matal_core.evaluation.metrics import evaluate
from matal_core.export import read_labels
from matal_core.simulation import (
    World,
    simulate_home,
    simulate_house,
    simulate_phone,
    simulate_video,
    simulate_wifi,
    spread_pins,
)
from matal_core.simulation.site import Site
from matal_core.simulation.video import RATE
from matal_core.simulation.walk import walk_errands

ROOM_SIDE = 10
FRAMES_A_LEVEL, WALKS_A_LEVEL = 1500, 40


def channels(frames: float) -> World:
    return simulate_home("rssi", 1, max(300, int(frames)), test_frames=2, size=64)


def csi(frames: float) -> World:
    return simulate_wifi(1, max(3000, int(frames)), test_frames=2, rate=100, tones=208)


def hall(area: float) -> World:
    """An L of square rooms with a 1 m door between all neighbours, and a beacon for every other room."""
    count = max(6, round(area / ROOM_SIDE**2))
    corners = sorted(
        np.ndindex(count, count), key=lambda corner: (corner[0] + 4) * (corner[1] + 4) + corner[0] * 9
    )
    rooms = [box(*(ROOM_SIDE * np.array([x, y, x + 1, y + 1]))) for x, y in corners[:count]]
    walls = (a & b for a, b in combinations(rooms, 2))
    doors = tuple(substring(wall, 2, 3) for wall in walls if wall.length)
    site, rng = (
        Site({f"room {number}": room for number, room in enumerate(rooms)}, doors),
        np.random.default_rng(1),
    )
    xy = walk_errands(site, 200 * count, rate=1, rest=1, rng=rng).xy
    distances = np.linalg.norm(xy[:, None] - site.spread_points(max(6, count // 2), rng), axis=-1)
    x = rng.normal(-45 - 28 * np.log10(distances + 1), 3).astype(np.float32)
    walk = Recording(
        np.where(x < -92, np.nan, x), np.arange(len(x), dtype=float), np.zeros(len(x), int), None, xy, "rssi"
    )
    return World(site.plan, walk, walk.take(np.arange(2)))


def house(levels: float) -> World:
    count = max(1, round(levels))
    if count == 1:
        return simulate_home("rssi", 1, FRAMES_A_LEVEL, test_frames=2, size=8)
    return simulate_house(1, FRAMES_A_LEVEL * count, test_frames=2, levels=count)


def mall(levels: float) -> World:
    count = max(1, round(levels))
    return simulate_phone(1, WALKS_A_LEVEL * count, test_walks=1, levels=count)


def walks(count: float) -> World:
    return simulate_phone(1, max(10, round(count)), test_walks=1)


def video(minutes: float) -> World:
    return simulate_video(1, round(max(1, minutes) * 60 * RATE), test_frames=1, size=(108, 192))


# What grows, how a world of each size is made, and the sizes.
JOBS: dict[str, tuple[str, Callable[[float], World], list[int]]] = {
    "frames": ("frames of 64 channels", channels, [10_000, 100_000, 1_000_000]),
    "csi": ("frames of CSI, 8 x 208", csi, [7_200, 72_000]),
    "plan": ("m² of rooms with 1 m doors", hall, [2_000, 20_000]),
    "house": ("levels, one walk by signal strengths", house, [1, 10]),
    "mall": (f"levels, {WALKS_A_LEVEL} phone walks on each", mall, [1, 10]),
    "walks": ("phone walks", walks, [200, 2_000]),
    "video": ("minutes of video, 192 x 108", video, [6, 60]),
}


def save_case(make: Callable[[float], World], size: float, case: Path) -> None:
    world = make(size)
    world.save(case)
    if world.train.sensor == "image":
        (case / "train.npz").unlink()
        encode(world.train, case / "train.mp4")
    pd.DataFrame(spread_pins(world.train))[["frame", "x", "y", "level"]].to_csv(
        case / "pins.csv", index=False
    )


def describe(case: Path) -> tuple[int, float, str]:
    """The frames, the mean error and the verdict."""
    labels, truth = read_labels(case / "labels.csv"), pd.read_csv(case / "train_truth.csv")
    verdict = Localizer.load(case / "model.matal").report_.verdict
    return len(labels), evaluate(labels, truth[["x", "y"]].to_numpy()).mean, verdict


def main() -> None:
    args = parts_and_scale(__doc__, JOBS)
    print_machine()
    columns = "frames", "mean error, m", "verdict", "seconds", "CPU seconds", "peak memory, MB"
    print_heading("`matal fit --labels` with five pins a level", "job", *columns)
    for name, make, sizes in map(JOBS.get, args.only):
        for size in (args.scale * size for size in sizes):
            # Another process handles the big arrays, since this one's peak would count towards its child's.
            with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as helper:
                case = Path(folder)
                helper.submit(save_case, make, size, case).result()
                cost = fit_cost(case, "--pins", case / "pins.csv", "--device", "cpu")
                spent = map(round, (cost.seconds, cost.cpu_seconds, cost.megabytes))
                print_row(f"{size:,.10g} {name}", *helper.submit(describe, case).result(), *spent)


if __name__ == "__main__":
    main()
