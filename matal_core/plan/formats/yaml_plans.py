"""YAML files, which hold either a ROS map or an ESPresense configuration."""

from pathlib import Path

import yaml

from matal_core.errors import MatalError
from matal_core.plan.draft import Draft, PlanOptions
from matal_core.plan.formats.espresense import read_floors
from matal_core.plan.limits import MAX_JSON_DEPTH, MAX_YAML_BYTES, check_file_size

# The base loader builds only text, lists and mappings. It runs no tag, such as Home Assistant's
# !secret or !include, and merges no keys, which can multiply without bound.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(path: Path, options: PlanOptions) -> Draft:
    check_file_size(path.stat().st_size, MAX_YAML_BYTES)
    data = path.read_bytes()
    try:
        _check_depth(data)
        content = yaml.load(data, _LOADER)
    except yaml.YAMLError as problem:
        mark = getattr(problem, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise MatalError(f"The YAML is broken{place}. Correct it, or export it again.") from None
    if isinstance(content, dict) and "image" in content:
        from matal_core.plan.formats.ros_map import read_map

        options.allow_only()
        return read_map(path, content)
    if isinstance(content, dict) and ("floors" in content or "rooms" in content):
        return read_floors(content, options)
    raise MatalError('It is neither a ROS map, which has "image", nor ESPresense\'s, which has "floors".')


def _check_depth(data: bytes) -> None:
    depth = 0
    for event in yaml.parse(data, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_JSON_DEPTH:
            raise MatalError(f"The YAML is nested more than {MAX_JSON_DEPTH} deep, which no plan is.")
