"""The time of the paper's presets at the paper's sizes, and of Φ's loop beside the same loop over POT."""

import argparse
import time
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from unittest import mock

import ot
import torch
from cases import mean_error
from measuring import print_heading, print_machine, print_row

from matal_core import Localizer
from matal_core.methods.ot_isomap import phi, recipe
from matal_core.progress import Progress
from matal_core.settings import DEVICES
from matal_core.simulation import World, simulate_experiment, simulate_home

ENCODER, LOOP = "Learning the embedding", "Fitting to the plan"


def timed_fit(world: World, preset: str, device: str) -> tuple[Localizer, Counter[str]]:
    """The model, and the seconds of each stage. A report that carries a loss has waited for the GPU."""
    reports = [("Starting", time.perf_counter())]

    def note(report: Progress) -> None:
        reports.append((report.stage, time.perf_counter()))

    model = Localizer("ot-isomap", preset, device=device).fit(world.train, world.plan, progress=note)
    seconds: Counter[str] = Counter()
    for (stage, began), (_, ended) in pairwise(reports):
        seconds[stage] += ended - began
    return model, seconds


def pot_sinkhorn(cost, source, target, epsilon, iterations, *, firmness, potential):
    plan = ot.bregman.sinkhorn_log(
        source, target, cost, epsilon, numItermax=iterations, stopThr=0, warn=False
    )
    return plan, potential


def loop_beside_pot(world: World, ours: float, args: argparse.Namespace) -> None:
    epochs = recipe.PAPER["camera"].epochs
    shortened = replace(recipe.PAPER["camera"], epochs=args.pot_epochs)
    # POT waits for the device to test convergence, which a CUDA graph cannot record.
    with (
        mock.patch.multiple(phi, sinkhorn=pot_sinkhorn, replayed=lambda step, _: step),
        mock.patch.dict(recipe.PAPER, camera=shortened),
    ):
        theirs = timed_fit(world, "camera", args.device)[1][LOOP] * epochs / args.pot_epochs
    print_heading(
        f"Φ's loop of {epochs} epochs; POT's scaled up from {args.pot_epochs}",
        "matal, s",
        "over POT, s",
        "ratio",
    )
    print_row(ours, theirs, theirs / ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=["maze", "wifi", "camera"])
    parser.add_argument("--device", choices=DEVICES, default="cuda")
    parser.add_argument("--pot-epochs", type=int, default=3000, help="fewer saves time; each costs the same")
    args = parser.parse_args()
    print_machine()
    if args.device != "cpu" and torch.cuda.is_available():
        print(torch.cuda.get_device_name())
    home = simulate_home("rssi", frames=500)  # a first fit loads the libraries
    Localizer("ot-isomap", effort="quick", device=args.device).fit(home.train, home.plan)
    for preset in args.presets:
        world = simulate_experiment(preset, full=preset == "wifi")
        model, seconds = timed_fit(world, preset, args.device)
        print_heading(preset, "frames", "encoder, s", "Φ's loop, s", "whole fit, s", "error on the test walk")
        error = mean_error(model.predict(world.test), world.test)
        print_row(len(world.train), seconds[ENCODER], seconds[LOOP], seconds.total(), error)
        if preset == "camera":
            loop_beside_pot(world, seconds[LOOP], args)


if __name__ == "__main__":
    main()
