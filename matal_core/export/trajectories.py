"""Labels as geometry: TUM trajectories and GeoJSON."""

import json

import pandas as pd

from matal_core.errors import MatalError
from matal_core.plan import Plan


def tum_bytes(labels: pd.DataFrame) -> bytes:
    """Rows of `t x y 0 0 0 0 1`. Times must rise strictly, so a repeated stamp is written once."""
    located = labels.dropna(subset=["x", "y"])
    spans = located.groupby(["recording", "seq"], dropna=False)["t"].agg(["min", "max"]).sort_values("min")
    overlapping = spans.index[spans["min"] < spans["max"].cummax().shift()]
    if len(overlapping):
        recording, seq = overlapping[0]
        raise MatalError(
            f"A TUM file holds one trajectory on one clock, but sequence {seq} of {recording} overlaps "
            "another in time. Label one recording at a time, or export CSV or Parquet."
        )
    poses = located[["t", "x", "y"]].sort_values("t", kind="stable").drop_duplicates("t")
    poses = poses.assign(z=0, qx=0, qy=0, qz=0, qw=1)
    rows = poses.to_csv(sep=" ", header=False, index=False, lineterminator="\n")
    return f"# timestamp tx ty tz qx qy qz qw\n{rows}".encode()


def geojson_bytes(labels: pd.DataFrame, plan: Plan | None) -> bytes:
    """A point for each frame: in degrees if the plan came in degrees, and otherwise in its metres."""
    xy = labels[["x", "y"]].to_numpy(float)
    degrees = plan.to_lonlat(xy) if plan else None
    properties = labels.to_json(
        orient="records", lines=True, date_format="iso", date_unit="ns", double_precision=9
    )
    points = (
        "null" if pd.isna(x) or pd.isna(y) else json.dumps({"type": "Point", "coordinates": [x, y]})
        for x, y in (xy if degrees is None else degrees.round(9)).tolist()
    )
    features = ",\n".join(
        f'{{"type": "Feature", "geometry": {point}, "properties": {row}}}'
        for point, row in zip(points, properties.splitlines(), strict=False)
    )
    return f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n'.encode()
