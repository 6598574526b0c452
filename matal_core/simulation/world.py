"""A plan with two walks whose true positions are known, in memory or as a folder."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans, vq

from matal_core.errors import MatalError
from matal_core.pins import Pin
from matal_core.plan import Plan, read_plan
from matal_core.recording import Recording, read_recording


@dataclass(frozen=True)
class World:
    """A plan, a walk to fit and another walk to label. Both recordings carry `truth`."""

    plan: Plan
    train: Recording
    test: Recording

    def save(self, folder: str | Path) -> None:
        """Write a case: the plan, each walk, each walk's truth apart from it, and the sensor kind."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.plan.save(folder / "plan.geojson")
        for part, recording in (("train", self.train), ("test", self.test)):
            replace(recording, truth=None).save(folder / f"{part}.npz")
            truth = pd.DataFrame(ordered_truth(recording), columns=["x", "y"])
            truth.to_csv(folder / f"{part}_truth.csv", index=False)
        (folder / "case.json").write_text(json.dumps({"sensor": self.train.sensor}))

    @classmethod
    def load(cls, folder: str | Path) -> World:
        """Read a case laid out as `save` writes it."""
        folder = Path(folder)
        sensor = json.loads((folder / "case.json").read_text())["sensor"]
        walks = []
        for part in ("train", "test"):
            recording = read_recording(folder / f"{part}.npz", sensor=sensor)
            truth = pd.read_csv(folder / f"{part}_truth.csv")[["x", "y"]].to_numpy(float)
            walks.append(replace(recording, truth=truth[recording.origin["frame"]]))
        return cls(read_plan(folder / "plan.geojson"), *walks)


def ordered_truth(recording: Recording) -> np.ndarray:
    """The true positions in the order of the labels."""
    if recording.truth is None:
        raise MatalError("This recording holds no true positions.")
    return recording.truth[recording.input_order()]


def spread_pins(recording: Recording, count: int = 5) -> list[Pin]:
    """Pins at well-spread places of a one-file recording, taken from its truth."""
    truth = ordered_truth(recording)
    places, _ = kmeans(np.unique(truth.round(1), axis=0), count, iter=3, rng=0)
    frames, _ = vq(places, truth)
    return [Pin(int(frame), *truth[frame].tolist()) for frame in np.sort(frames)]
