"""Models of format 1, which held one stream, and positions in the plan's own coordinates."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matal_core.embedding.components import Components
from matal_core.inference.feature_map import FeatureMap
from matal_core.inference.locator import Locator
from matal_core.inference.novelty import Familiarity
from matal_core.inference.observation import ObservationModel
from matal_core.model.model import Model
from matal_core.packing import Node
from matal_core.plan import Plan
from matal_core.recording import Recording
from matal_core.report import Report
from matal_core.sensors.encoder import encode, source_of
from matal_core.sensors.front_end import FrontEnd
from matal_core.sensors.lidar.beams import Scanner
from matal_core.sensors.panorama.zero_phase import ZeroPhasePanorama
from matal_core.sensors.registry import SENSORS
from matal_core.settings import Settings
from matal_core.space.raster import Raster
from matal_core.space.sheet import Sheet

RAYS = 72  # which a lidar's features ended in, if it had a map
MARGIN, MOST_PIXELS = 6, 100_000  # of that map


def converted(old: Node) -> Model:
    report, sheet = Report(**_fields(old["report"])), Sheet(Plan.from_geojson(old["geojson"]))
    report = replace(report, streams=[report.sensor])
    scanner = old["front"]["sensor"]
    kept = slice(None, -RAYS if scanner.get("view") else None)
    familiarity = Familiarity(**_fields(old["familiarity"]))
    # An unreliable run's radius stays wide whatever the user picks.
    lasting = old["disagreement"] * (report.verdict == "unreliable")
    locators = []
    for locator in old["locators"]:
        (weight, bias), *later = locator["layers"]
        layers = [(weight[kept], bias), *later]
        network = FeatureMap(layers, locator["means"], locator["variance"], locator["weight"], familiarity)
        model = (
            _ray_map(locator["sight"], scanner, old["front"]["shape"][0], sheet)
            if locator["sight"]
            else network
        )
        motion = locator["prior"], locator["speed"], locator["persistence"]
        locators.append(
            Locator({report.sensor: [model]}, network, *motion, np.hypot(locator["doubt"], lasting))
        )
    picked = replace(
        report, verdict="trusted", reasons=["The placement was picked by the user."], next_steps=[]
    )
    return Model(
        Settings(**_fields(old["settings"])),
        report,
        picked if report.verdict == "ambiguous" else report,
        old["geojson"],
        {report.sensor: _front_end(old["front"], report.sensor, kept)},
        sheet.from_plan(old["cells"]),
        old["interval"],
        locators,
        old["disagreement"] - lasting,
        old["chosen"],
    )


def _fields(node: Node, *dropped: str) -> Node:
    return {key: value for key, value in node.items() if key not in ("$class", *dropped)}


def _front_end(old: Node, kind: str, kept: slice) -> FrontEnd:
    name = old["sensor"]["$class"]
    sensor = ZeroPhasePanorama if name == "ZeroPhasePanorama" else SENSORS[name.lower()].load()
    parts = old["centre"][kept], old["basis"][kept, kept], old["loadings"][kept, kept]
    components = Components(*map(np.ascontiguousarray, parts))
    return FrontEnd(
        kind, sensor(**_fields(old["sensor"], "view", "unit")), old["shape"], old["channels"], components
    )


def _ray_map(sight: Node, scanner: Node, beams: int, sheet: Sheet) -> ObservationModel:
    """Its pixels lay over the largest part of the floor."""
    from matal_core.sensors.lidar.ray_map import RayMap  # slow to import

    raster = Raster(sheet)
    points = raster.points[raster.part == np.bincount(raster.part).argmax()]
    pitch = max(raster.pitch, float(np.sqrt(np.ptp(points, axis=0).prod() / MOST_PIXELS)))
    corner = (points.min(0) - MARGIN * pitch).tolist()
    angles = (-1 if sight["clockwise"] else 1) * 2 * np.pi * scanner["view"] * np.arange(beams) / beams
    return RayMap(
        sight["counts"], corner, pitch, Scanner(scanner["unit"], angles, farthest=np.full(beams, np.inf))
    )


def with_old_features(recording: Recording, front: FrontEnd) -> Recording:
    """Version 1 took DINOv2 features for plain numbers, so such a model needs its pictures encoded first."""
    source = source_of(recording)
    if not source or front.kind != "vector" or len(recording.x.shape) < 3:
        return recording
    x = np.concatenate([encode(recording.x[at : at + 8], source) for at in range(0, len(recording), 8)])
    return replace(recording, x=x, channels=tuple(front.channels or ()) or None, sensor="vector")
