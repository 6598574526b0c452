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

from matal_core import Recording, read_plan
from matal_core.evaluation.metrics import evaluate
from matal_core.export import read_labels
from matal_core.simulation import World, simulate_home, simulate_wifi, spread_pins
from matal_core.simulation.site import Site
from matal_core.simulation.walk import walk_errands

ROOM_SIDE = 10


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


JOBS: dict[str, list[tuple[str, Callable[[float], World], float]]] = {
    "frames": [(f"64 channels, {times}x", channels, 10_000 * times) for times in (1, 10, 100)],
    "csi": [("CSI, 8 x 208", csi, 72_000)],
    "plan": [("rooms with 1 m doors", hall, 20_000)],
}


def save_case(make: Callable[[float], World], size: float, case: Path) -> None:
    world = make(size)
    world.save(case)
    pd.DataFrame(spread_pins(world.train))[["frame", "x", "y"]].to_csv(case / "pins.csv", index=False)


def describe(case: Path) -> tuple[int, int, int, float, float]:
    """The frames, the file's megabytes, the floor's area, the mean error and that of guessing the centre."""
    labels = read_labels(case / "labels.csv")
    result = evaluate(labels, pd.read_csv(case / "train_truth.csv").to_numpy())
    megabytes, area = (case / "train.npz").stat().st_size / 1e6, read_plan(case / "plan.geojson").floor.area
    return len(labels), round(megabytes), round(area), result.mean, result.centre


def main() -> None:
    args = parts_and_scale(__doc__, JOBS)
    print_machine()
    columns = "frames", "file, MB", "floor, m²", "mean error, m", "centre, m", "seconds", "peak memory, MB"
    print_heading("`matal fit --labels` with five pins", "recording", *columns)
    for name, make, size in (job for part in args.only for job in JOBS[part]):
        # Another process handles the big arrays, since this one's peak would count towards its child's.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as helper:
            case = Path(folder)
            helper.submit(save_case, make, size * args.scale, case).result()
            cost = fit_cost(case, "--pins", case / "pins.csv", "--device", "cpu")
            print_row(name, *helper.submit(describe, case).result(), cost.seconds, round(cost.megabytes))


if __name__ == "__main__":
    main()
