"""The library's time for one job beside another program's, with imports left out of both.

    python benchmarks/beside.py fit CASE --peer "python solver.py CASE" --peer-imports "python solver.py"
    python benchmarks/beside.py read walks.zip --peer "unzip -t walks.zip"

`fit` reads a case's folder, fits one walk and labels the other. Times are medians of CPU seconds.
"""

import argparse
import shlex
import time
from pathlib import Path
from statistics import median

from measuring import print_heading, print_machine, print_row, process_cost

from matal_core import Localizer, read_recording
from matal_core.simulation import World

ROUNDS = 3


def fit(case: Path, seed: int) -> None:
    world = World.load(case)
    Localizer(seed=seed, device="cpu").fit(world.train, world.plan).predict(world.test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=("fit", "read"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--peer", type=shlex.split, required=True)
    parser.add_argument(
        "--peer-imports", type=shlex.split, help="a command that does the peer's imports alone"
    )
    args, own, peer = parser.parse_args(), [], []
    for seed in range(ROUNDS):
        start = time.process_time()
        fit(args.path, seed) if args.job == "fit" else read_recording(args.path)
        own.append(time.process_time() - start)
        imports = process_cost(*args.peer_imports).cpu_seconds if args.peer_imports else 0
        peer.append(process_cost(*args.peer).cpu_seconds - imports)
    print_machine()
    print_heading("Beside a peer", "job", "matal, s", "peer, s", "times as long")
    print_row(f"{args.job} {args.path.name}", median(own), median(peer), median(own) / median(peer))


if __name__ == "__main__":
    main()
