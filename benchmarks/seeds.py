"""The default method's error, coverage and verdict at several seeds, with no pins and with five."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from cases import HELP, load_cases
from measuring import print_heading, print_machine, print_row

from matal_core import Localizer
from matal_core.simulation import World, ordered_truth, spread_pins


def measure(world: World, pins: int, seed: int, cache: Path) -> tuple[float, float, float, str]:
    """The mean error on both walks and on the second, the share inside the radius, and the verdict."""
    known = spread_pins(world.train, pins) if pins else []
    model = Localizer(seed=seed).fit(world.train, world.plan, known, cache=cache)
    labels = pd.concat([model.labels_, model.predict(world.test)], ignore_index=True)
    truth = np.r_[ordered_truth(world.train), ordered_truth(world.test)]
    errors, free = np.linalg.norm(labels[["x", "y"]] - truth, axis=1), labels.source != "pin"
    inside = (errors <= labels.radius)[free].mean()
    return errors[free].mean(), errors[len(world.train) :].mean(), inside, model.report_.verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=HELP)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--primary-only", action="store_true", help="leave out motion and further streams")
    args = parser.parse_args()
    print_machine()
    columns = "error, m", "worst seed", "second walk", "least inside", "verdicts"
    print_heading("Medians over the seeds", "case", "pins", *columns)
    for case, world in load_cases(args.cases):
        if args.primary_only:
            world = World(
                world.plan, *(walk.without(list(walk.streams)) for walk in (world.train, world.test))
            )
        with tempfile.TemporaryDirectory() as cache:
            for pins in (0, 5):
                runs = [measure(world, pins, seed, Path(cache)) for seed in args.seeds]
                errors, later, inside, verdicts = zip(*runs, strict=True)
                figures = float(np.median(errors)), max(errors), float(np.median(later)), f"{min(inside):.0%}"
                print_row(case, str(pins), *figures, " ".join(verdict[0] for verdict in verdicts))


if __name__ == "__main__":
    main()
