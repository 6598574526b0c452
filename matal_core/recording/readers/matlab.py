"""MATLAB files, up to version 7.3."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from matal_core.errors import import_extra
from matal_core.progress import OnProgress
from matal_core.recording import limits
from matal_core.recording.arrays import draft_from_arrays
from matal_core.recording.draft import Draft
from matal_core.recording.frames import padded
from matal_core.recording.options import ReadOptions
from matal_core.recording.readers.hdf5 import checked_datasets


def read(path: Path, options: ReadOptions, progress: OnProgress) -> Draft:
    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            variables = _read_version_7_3(path)
        else:
            values = sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file))
            limits.check_unpacked(8 * values, 8 * path.stat().st_size, limits.MAX_LOADED_BYTES)
            variables = matlab.loadmat(file, simplify_cells=True)
    public = {name: value for name, value in variables.items() if not name.startswith("__")}
    return draft_from_arrays(dict(_arrays(public, "")), options, "MATLAB")


def _read_version_7_3(path: Path) -> dict[str, Any]:
    h5py, pymatreader = (import_extra(name, "hdf5", "Reading MAT v7.3") for name in ("h5py", "pymatreader"))
    with h5py.File(path, "r") as file:
        checked_datasets(file, path, limits.MAX_LOADED_BYTES)
    return dict(sorted(pymatreader.read_mat(path).items()))  # it gives them in no fixed order


def _arrays(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Flatten structs into `outer/inner` names, and stack a cell for each frame into one array."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _arrays(inner, f"{name}/{key}" if name else key)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        items = list(value) if np.ndim(value if isinstance(value, np.ndarray) else [0]) else []
        if items and all(isinstance(item, dict) for item in items):
            yield from _arrays({key: [item.get(key) for item in items] for key in items[0]}, name)
        elif items and all(isinstance(item, str) for item in items):
            yield name, np.array(items)
        elif items and all(_is_numeric(item) for item in items):
            yield name, _stacked([np.asarray(item) for item in items])
    elif isinstance(value, np.ndarray):
        yield name, value
    elif hasattr(value, "toarray"):
        limits.check_limit("bytes once unpacked", 8 * math.prod(value.shape), limits.MAX_LOADED_BYTES)
        yield name, value.toarray()


def _is_numeric(item: Any) -> bool:
    return (
        isinstance(item, int | float | complex | np.ndarray | np.number)
        and np.asarray(item).dtype.kind in "biufc"
    )


def _stacked(items: list[np.ndarray]) -> np.ndarray:
    """MATLAB drops leading axes of length one, and antenna counts change between packets."""
    rank = max(item.ndim for item in items)
    items = [item.reshape((1,) * (rank - item.ndim) + item.shape) for item in items]
    shape = tuple(np.max([item.shape for item in items], axis=0).tolist()) if rank else ()
    limits.check_limit("bytes once unpacked", 8 * len(items) * math.prod(shape), limits.MAX_LOADED_BYTES)
    return np.stack([padded(item, shape) for item in items])
