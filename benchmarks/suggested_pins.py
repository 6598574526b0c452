"""The error after pinning the frames that matal suggests, beside that after pinning as many random frames.

Suggested pins are taken one at a time, each from the fit with those before it, as a user would take them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from cases import HELP, load_cases, mean_error
from measuring import print_heading, print_machine, print_row

from matal_core import Localizer, Pin
from matal_core.settings import EFFORTS
from matal_core.simulation import World, ordered_truth


def errors_of(world: World, args: argparse.Namespace, cache: Path) -> list[float]:
    """The mean error with no pins, with the suggested ones, and on average with random ones."""
    truth = ordered_truth(world.train)

    def fit(frames: list[int]) -> Localizer:
        pins = [Pin(frame, *truth[frame].tolist()) for frame in frames]
        return Localizer(effort=args.effort).fit(world.train, world.plan, pins, cache=cache)

    def error(model: Localizer) -> float:
        return mean_error(model.labels_, world.train)

    model = unpinned = fit([])
    suggested: list[int] = []
    for _ in range(args.pins):
        suggested += [frame for frame in model.report_.suggested_frames if frame not in suggested][:1]
        model = fit(suggested)
    rng = np.random.default_rng(0)
    draws = [rng.choice(len(truth), args.pins, replace=False).tolist() for _ in range(args.draws)]
    return [error(unpinned), error(model), float(np.mean([error(fit(frames)) for frames in draws]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=HELP)
    parser.add_argument("--pins", type=int, default=2)
    parser.add_argument("--draws", type=int, default=4, help="how many random choices to average")
    parser.add_argument("--effort", choices=EFFORTS, default="normal")
    args = parser.parse_args()

    print_machine()
    title = "Mean error on the fitted walk, pinned frames left out, in metres"
    print_heading(
        title, "case", "no pins", f"{args.pins} suggested", f"{args.pins} random, mean of {args.draws}"
    )
    rows = []
    for case, world in load_cases(args.cases):
        with tempfile.TemporaryDirectory() as cache:
            rows.append(errors_of(world, args, Path(cache)))
        print_row(case, *rows[-1])
    print_row("geometric mean", *np.exp(np.log(rows).mean(axis=0)))


if __name__ == "__main__":
    main()
