"""Timing whole processes, and printing Markdown tables a row at a time."""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float


def process_cost(*args: object) -> Cost:
    """The wall time, peak resident memory and CPU time of a process.

    Linux starts a child's peak at its parent's, so the memory figure needs a caller that stays small.
    """
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, args)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{args} ended with status {process.returncode}:\n{log.read()[-2000:]}")
    return Cost(
        seconds,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        usage.ru_utime + usage.ru_stime,
    )


def python_cost(*args: object) -> Cost:
    return process_cost(sys.executable, *args)


def matal_cost(*args: object) -> Cost:
    return python_cost("-m", "matal_app", *args)


def fit_cost(case: Path, *options: object) -> Cost:
    """The cost of `matal fit` on a saved case. The labels go to labels.csv in its folder."""
    outputs = "--out", case / "model.matal", "--labels", case / "labels.csv"
    return matal_cost("fit", *case.glob("train.*"), "--plan", case / "plan.geojson", *outputs, *options)


def parts_and_scale(description: str, parts: Collection[str]) -> argparse.Namespace:
    """The command line of a benchmark in several parts: `only` lists those to run, and `scale` sizes them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--scale", type=float, default=1, help="below 1, shrinks every job, to try the script"
    )
    return parser.parse_args()


def print_machine() -> None:
    system = f"{platform.system()} {platform.machine()}"
    print(f"{system}, {os.cpu_count()} cores, Python {platform.python_version()}")


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
