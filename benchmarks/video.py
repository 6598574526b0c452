"""A whole fit of a video beside COLMAP's sequential mapping of it, and the memory that a long video takes.

    python benchmarks/video.py [--only colmap memory] [--scale S] [--video FILE --plan FILE]

Without a video, a simulated one is used. The comparison needs pycolmap (extra `benchmarks`).
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from measuring import Cost, matal_cost, print_heading, print_machine, print_row, python_cost

if TYPE_CHECKING:
    from matal_core import Recording

COLMAP_RATE = 5  # frames a second
SECONDS, ROUNDS = 120, 5  # the long video repeats the short one


def write_video(folder: Path, seconds: float, long: bool) -> None:
    from matal_core.simulation import simulate_video
    from matal_core.simulation.video import RATE

    world = simulate_video(frames=round(seconds * RATE), test_frames=1)
    world.plan.save(folder / "plan.geojson")
    encode(world.train, folder / "walk.mp4", long)


def encode(walk: Recording, path: Path, long: bool = False) -> None:
    """A simulated video as a file. The long one is enlarged to 1080p, with frames repeated to 30 Hz."""
    import av

    from matal_core.simulation.video import RATE

    rate, (height, width) = (30, (1080, 1920)) if long else (round(RATE), walk.x.shape[1:3])
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate, {"preset": "ultrafast"}, width=width, height=height)
        packets = []
        for row in range(len(walk)):
            frame = av.VideoFrame.from_ndarray(walk.x[row], "rgb24").reformat(width, height, "yuv420p")
            for frame.pts in range(round(row * rate / RATE), round((row + 1) * rate / RATE)):
                packets += stream.encode(frame)
        packets += stream.encode()
        for number, packet in enumerate(packets * (ROUNDS if long else 1)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts = copy.dts = number
            file.mux(copy)


def colmap(video: Path, folder: Path) -> None:
    """Frames as files, features, sequential matching and incremental mapping, with no calibration given."""
    import av
    import pycolmap

    (images := folder / "images").mkdir()
    with av.open(video) as file:
        for frame in file.decode(video=0):
            if not (path := images / f"{int(frame.time * COLMAP_RATE + 1e-6):06}.jpg").exists():
                frame.to_image().save(path, quality=95)
    database = folder / "colmap.db"
    pycolmap.extract_features(database, images, camera_mode=pycolmap.CameraMode.SINGLE)
    pycolmap.match_sequential(database)
    pycolmap.incremental_mapping(database, images, folder / "sparse")


def fit(video: Path, plan: Path, folder: Path) -> Cost:
    outputs = "--out", folder / "model.matal", "--labels", folder / "labels.csv"
    return matal_cost("fit", video, "--plan", plan, *outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=("colmap", "memory"), default=["colmap", "memory"])
    parser.add_argument("--scale", type=float, default=1, help="below 1, shortens the simulated videos")
    parser.add_argument("--video", type=Path)
    parser.add_argument("--plan", type=Path)
    args = parser.parse_args()
    print_machine()
    print_heading("Video", "job", "seconds", "CPU seconds", "MB")
    for part in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            video, plan = args.video or folder / "walk.mp4", args.plan or folder / "plan.geojson"
            if not args.video:
                python_cost(__file__, f"write-{part}", folder, args.scale * SECONDS)
            costs = {f"matal fit ({part})": fit(video, plan, folder)}
            if part == "colmap":
                costs["COLMAP"] = python_cost(__file__, "run-colmap", video, folder)
            for job, cost in costs.items():
                print_row(job, cost.seconds, cost.cpu_seconds, round(cost.megabytes))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write-colmap" | "write-memory" as job, folder, seconds]:
            write_video(Path(folder), float(seconds), job == "write-memory")
        case ["run-colmap", video, folder]:
            colmap(Path(video), Path(folder))
        case _:
            main()
