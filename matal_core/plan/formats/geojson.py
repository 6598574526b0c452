"""GeoJSON."""

import json
from pathlib import Path

from matal_core.errors import MatalError
from matal_core.plan.draft import Draft, PlanOptions


def read(path: Path, options: PlanOptions) -> Draft:
    try:
        return Draft(json.loads(path.read_bytes()))
    except ValueError as problem:
        raise MatalError(f"This is not valid JSON ({problem}). Export it again.") from None
