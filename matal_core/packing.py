"""Trees of dataclasses, lists, numbers and arrays as one safetensors file, which runs no code to load."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from matal_core.files import writing


def write_tree(tree: Any, path: str | Path, **labels: str) -> None:
    """Write a tree whole or not at all. The `labels` can be read without it."""
    arrays: dict[str, np.ndarray] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return {"$array": name}
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"$class": type(value).__name__, **fields}
        return value.item()

    text = json.dumps(tree, default=encode)
    with writing(path) as scratch:
        scratch.write_bytes(save(arrays, {**labels, "tree": text, "sha256": _digest(text, arrays)}))


def read_labels(path: str | Path) -> dict[str, str]:
    with safe_open(path, "numpy") as file:
        return file.metadata() or {}


def read_tree(path: str | Path, classes: Iterable[type]) -> Any:
    """A tree from `write_tree`, in which only the given dataclasses may appear. Tuples return as lists.

    Raises:
        ValueError: If the file has changed since.
    """
    known = {kind.__name__: kind for kind in classes}
    with safe_open(path, "numpy") as file:
        labels, names = file.metadata(), file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
    if _digest(labels["tree"], arrays) != labels["sha256"]:
        raise ValueError("the checksum does not match")

    def decode(node: dict[str, Any]) -> Any:
        if "$array" in node:
            return arrays[node["$array"]]
        return known[node.pop("$class")](**node) if "$class" in node else node

    return json.loads(labels["tree"], object_hook=decode)


def _digest(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].data)
    return digest.hexdigest()
