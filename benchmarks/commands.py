"""The CPU time and peak memory of each command, as a whole process, on an input and on ten times as much."""

import contextlib
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from measuring import matal_cost, parts_and_scale, print_heading, print_machine, print_row
from shapely import LineString, Polygon, box

from matal_core.plan import Plan, collection, feature
from matal_core.settings import MODES
from matal_core.simulation import World, simulate_home, simulate_phone, simulate_robot, simulate_video

Commands = dict[str, str]  # by what they do. Each is made and run in one folder, in order.
FIT = "fit train.npz --plan plan.geojson --out model.matal"
LABEL = "label model.matal test.npz --out labels.csv"


def tables(rows: int) -> Commands:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(-95, -40, (rows, 32))).add_prefix("beacon_")
    table.insert(0, "time", pd.date_range("2020-01-01", periods=rows, freq="100ms"))
    table.to_csv("walk.csv", index=False)
    table.to_parquet("walk.parquet")
    table.to_json("walk.jsonl", orient="records", lines=True, date_format="iso")
    return {f"read {ending}": f"read walk.{ending}" for ending in ("csv", "parquet", "jsonl")}


def long_table(devices: int) -> Commands:
    """As many scans as devices, each of which hears 30 near ones."""
    rng, scan = np.random.default_rng(0), np.repeat(np.arange(devices), 30)
    heard = pd.Series((scan + np.tile(np.arange(30), devices)) % devices).map("ap{}".format)
    table = pd.DataFrame({"time": 2.0 * scan, "bssid": heard, "rssi": rng.integers(-95, -40, len(scan))})
    table.to_csv("walk.csv", index=False)
    return {"read": "read walk.csv --out walk.npz"}


def crossings(count: int) -> Commands:
    side = round(count**0.5)
    walls = [LineString([(1, at), (2 * side + 2, at)]) for at in range(2, 2 * side + 1, 2)]
    walls += [LineString(np.fliplr(wall.coords)) for wall in walls]
    return _checking(box(0, 0, 2 * side + 4, 2 * side + 7), walls)


def vertices(count: int) -> Commands:
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    outline = (50 + 9 * np.sin(3 * angle) + 0.2 * np.sin(count // 20 * angle)) * np.exp(1j * angle)
    return _checking(Polygon(np.c_[outline.real, outline.imag]), [])


def _checking(outline: Polygon, walls: list[LineString]) -> Commands:
    features = [feature(outline, "walkable"), *(feature(wall, "wall") for wall in walls)]
    Plan.from_geojson(collection(features)).save("plan.geojson")
    return {"plan": "plan plan.geojson"}


def labels(frames: int) -> Commands:
    commands = fit_and_label(later_walk, frames)
    for ending in ("parquet", "tum", "geojson", "visits.csv", "html"):
        commands[f"export {ending}"] = f"export labels.csv --plan plan.geojson --out out.{ending}"
    return commands | {
        "evaluate": "evaluate labels.csv test_truth.csv --plan plan.geojson",
        "update": "update model.matal test.npz --out updated.matal",
    }


def fit_and_label(make: Callable[[int], World], size: int) -> Commands:
    make(size).save(".")
    return {"fit": FIT} | {f"label {mode}": f"{LABEL} --mode {mode}" for mode in reversed(MODES)}


def robot(sensor: str, frames: int) -> World:
    return simulate_robot(sensor, 11, frames)


def phone(walks: int) -> World:
    return simulate_phone(11, walks, test_walks=walks)


def video(frames: int) -> World:
    return simulate_video(11, frames, test_frames=frames, size=(108, 192))


def later_walk(frames: int) -> World:
    return simulate_home("rssi", 11, 3000, test_frames=frames)


# What grows, how the inputs are made, and the smaller size.
JOBS: dict[str, tuple[str, Callable[[int], Commands], int]] = {
    "tables": ("rows of 32 channels", tables, 30_000),
    "long": ("devices in a long table", long_table, 2_000),
    "crossings": ("crossings of walls", crossings, 2_500),
    "vertices": ("vertices", vertices, 10_000),
    "labels": ("frames of a later walk", labels, 30_000),
    "lidar": ("scans, with wheels", partial(fit_and_label, partial(robot, "lidar")), 1_000),
    "ranges": ("ranges, with wheels", partial(fit_and_label, partial(robot, "ranges")), 2_000),
    "phone": ("phone walks", partial(fit_and_label, phone), 20),
    "video": ("frames of video", partial(fit_and_label, video), 300),
}


def costs(make: Callable[[int], Commands], size: int) -> dict[str, tuple[float, int]]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # Another process handles the big arrays, since this one's peak would count towards its child's.
        with ProcessPoolExecutor(1) as helper:
            commands = helper.submit(make, size).result()
        spent = {name: matal_cost(*command.split()) for name, command in commands.items()}
    return {name: (cost.cpu_seconds, round(cost.megabytes)) for name, cost in spent.items()}


def main() -> None:
    args = parts_and_scale(__doc__, JOBS)
    print_machine()
    print_heading("Commands", "input at 1x", "command", "CPU s", "MB", "CPU s at 10x", "MB at 10x")
    for what, make, usual in map(JOBS.get, args.only):
        size = round(usual * args.scale)
        small, large = costs(make, size), costs(make, 10 * size)
        for name in small:
            print_row(f"{size:,} {what}", name, *small[name], *large[name])


if __name__ == "__main__":
    main()
