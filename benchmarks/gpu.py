"""The default method's time on a GPU, beside the same machine's CPU. Starting the process is left out."""

import argparse

import numpy as np
import torch
from cases import KINDS, mean_error
from measuring import print_heading, print_machine, print_row

from matal_core import Localizer
from matal_core.simulation import simulate_home, spread_pins


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--kinds", nargs="*", choices=KINDS, default=[], help="more cases, fitted with five pins"
    )
    args = parser.parse_args()
    print_machine()
    print(torch.cuda.get_device_name())
    panoramas = simulate_home("panorama", seed=1, frames=2000)
    # The first fit loads CUDA's libraries, which is part of starting the process.
    first = Localizer(device="cuda").fit(panoramas.train, panoramas.plan)
    print(f"First fit of the process: {first.report_.seconds:.1f} s")
    runs = [("2,000 panoramas", panoramas, effort, 0) for effort in ("normal", "thorough")]
    runs += [(kind, KINDS[kind](1), "normal", 5) for kind in args.kinds]
    columns = "case", "effort", "GPU, s", "CPU, s", "ratio", "GPU's error", "CPU's error"
    print_heading("A whole fit, and its mean error on the test walk", *columns)
    for name, world, effort, pins in runs:
        pinned = spread_pins(world.train, pins) if pins else []
        models = [
            Localizer(effort=effort, device=device).fit(world.train, world.plan, pinned)
            for device in ("cuda", "cpu")
        ]
        seconds = np.array([model.report_.seconds for model in models])
        errors = [mean_error(model.predict(world.test), world.test) for model in models]
        print_row(name, effort, *seconds.tolist(), float(seconds[1] / seconds[0]), *errors)


if __name__ == "__main__":
    main()
