"""Mean error on each case's test walk: both methods beside Isomap, UMAP, CEBRA and supervised 5-NN.

matal's labels are scored as they are. The three embeddings get matal's features, the best of a few settings,
and an affine fit to every true position of the training walk. 5-NN is trained on those positions.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from cases import HELP, load_cases, mean_error
from measuring import print_heading, print_machine, print_row
from peers import Split, cebra, isomap, supervised, umap

from matal_core import Localizer
from matal_core.settings import EFFORTS, PRESETS
from matal_core.simulation import World, spread_pins

COLUMNS = {
    "default": "matal",
    "pins": "matal, 5 pins",
    "ot-isomap": "OT-Isomap",
    "isomap": "Isomap, fitted",
    "umap": "UMAP, fitted",
    "cebra": "CEBRA, fitted",
    "5-nn": "supervised 5-NN",
}


def matal_cell(column: str, case: str, world: World, args: argparse.Namespace, cache: Path) -> str:
    if column == "ot-isomap":
        kind = case.rpartition("-")[0]
        model = Localizer(
            "ot-isomap", kind if kind in PRESETS else None, effort=args.paper_effort, seed=args.seed
        )
    else:
        model = Localizer(effort=args.effort, seed=args.seed)
    model.fit(world.train, world.plan, spread_pins(world.train) if column == "pins" else [], cache=cache)
    return f"{mean_error(model.predict(world.test), world.test):.2f} {model.report_.verdict}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=HELP)
    parser.add_argument(
        "--only", nargs="+", choices=COLUMNS, default=list(COLUMNS), help="the columns to run"
    )
    parser.add_argument("--effort", choices=EFFORTS, default="normal", help="of the default method")
    parser.add_argument("--paper-effort", choices=EFFORTS, default="quick", help="of OT-Isomap")
    parser.add_argument("--cebra-steps", type=int, default=2000, help="of the longest of its settings")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    peers = {"isomap": isomap, "umap": umap, "5-nn": supervised}
    peers["cebra"] = partial(cebra, most_steps=args.cebra_steps)

    print_machine()
    title = "Mean error on the test walk, in metres (pixels in a maze)"
    print_heading(title, "case", "centre", *(COLUMNS[column] for column in args.only))
    for case, world in load_cases(args.cases):
        split = Split.of(world)
        with tempfile.TemporaryDirectory() as cache:
            cells = [
                peers[column](split)
                if column in peers
                else matal_cell(column, case, world, args, Path(cache))
                for column in args.only
            ]
        print_row(case, split.error(split.train_truth.mean(axis=0)), *cells)


if __name__ == "__main__":
    main()
