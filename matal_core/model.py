"""A fitted model, and its file."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from matal_core.errors import MatalError
from matal_core.packing import read_labels, read_tree, write_tree
from matal_core.plan import Plan
from matal_core.plan.grid import Grid
from matal_core.plan.raster import Raster
from matal_core.report import Report
from matal_core.sensors.front_end import KINDS, FrontEnd
from matal_core.sensors.zero_phase import ZeroPhasePanorama
from matal_core.settings import Settings
from matal_core.tracking.locator import Locator
from matal_core.tracking.novelty import Familiarity
from matal_core.tracking.sight import Sight
from matal_core.tracking.tracker import Tracker

FORMAT = "matal model"
VERSION = 1  # the file holds the fields of `Model` and of all in it, so changing any needs a new version


@dataclass(frozen=True, eq=False)
class Model:
    """All that labelling needs.

    Attributes:
        geojson: The plan.
        cells: (cells, 2) the centres of the locators' cells.
        interval: The usual seconds between rows of features.
        locators: One for each placement, the search's favourite first.
        chosen: The placement that the user picked, if any.
        disagreement: (cells,) how far the rivals put what the favourite puts in each cell, in metres.
            It widens the radius until the user has picked one.
    """

    settings: Settings
    report: Report
    geojson: dict[str, Any]
    front: FrontEnd
    familiarity: Familiarity
    cells: np.ndarray
    interval: float
    locators: list[Locator]
    disagreement: np.ndarray
    chosen: int | None = None

    @cached_property
    def plan(self) -> Plan:
        return Plan.from_geojson(self.geojson)

    def tracker(self, grid: Grid | None = None) -> Tracker:
        """The tracker of the placement in use. Passing the model's grid saves building it again."""
        locator = self.locators[self.chosen or 0]
        if self.chosen is None:
            locator = locator.doubting(self.disagreement)
        grid = grid or Grid(Raster(self.plan.floor), self.cells)
        return Tracker(locator, self.familiarity, grid, self.plan, self.interval)

    def save(self, path: str | Path) -> None:
        write_tree(self, path, format=FORMAT, version=str(VERSION))

    @classmethod
    def load(cls, path: str | Path) -> Model:
        if not Path(path).is_file():
            raise MatalError(f"There is no model file {path}. Make one with `matal fit`.")
        parts = [Settings, Report, FrontEnd, Familiarity, Locator, Sight, ZeroPhasePanorama, *KINDS.values()]
        try:
            labels = read_labels(path)
            if labels["format"] == FORMAT and int(labels["version"]) > VERSION:
                raise MatalError(
                    f"{path} was made by a newer matal: its format is version {labels['version']}, and this "
                    f"matal reads up to {VERSION}. Upgrade matal."
                )
            model = read_tree(path, [cls, *parts])
            if not isinstance(model, cls):
                raise TypeError
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, RecursionError) as problem:
            raise MatalError(
                f"{path} is not a whole matal model. Use a file that `matal fit` wrote."
            ) from problem
        return model
