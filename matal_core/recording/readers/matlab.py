"""MATLAB files, up to version 7.3."""

import math
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from matal_core.errors import MatalError, import_extra
from matal_core.progress import OnProgress
from matal_core.recording import limits
from matal_core.recording.arrays import draft_from_arrays
from matal_core.recording.draft import Draft
from matal_core.recording.frames import Frames, padded
from matal_core.recording.native import write_array
from matal_core.recording.options import ReadOptions
from matal_core.recording.readers.hdf5 import checked_datasets
from matal_core.recording.readers.numpy_files import read_arrays

REFUSED = 2


def read(path: Path, options: ReadOptions, progress: OnProgress) -> Draft:
    with path.open("rb") as file:
        version = matlab.matfile_version(file)[0]
    arrays = dict(_arrays(_read_version_7_3(path), "")) if version == 2 else _read_apart(path)
    return draft_from_arrays(arrays, options, "MATLAB")


def _read_apart(path: Path) -> Mapping[str, Frames]:
    """Run SciPy's reader in a process of its own, since one wrong byte can make it crash."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        converted = Path(folder) / "arrays.npz"
        command = [sys.executable, "-P", "-m", __name__, str(path), str(converted)]
        child = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if child.returncode == REFUSED:
            raise MatalError(child.stdout.strip())
        if child.returncode:
            raise ValueError(child.stderr.strip().rpartition("\n")[2] or "the MAT reader crashed")
        return read_arrays(converted)


def _convert(path: Path, converted: Path) -> None:
    values = sum(math.prod(shape) for _, shape, _ in matlab.whosmat(str(path)))
    limits.check_unpacked(8 * values, 8 * path.stat().st_size, limits.MAX_LOADED_BYTES)
    if sys.platform == "linux":  # sizes inside cells and structs show only as they are read
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        believable = limits.IN_MEMORY_BYTES + 8 * limits.MAX_PACKING_RATIO * path.stat().st_size
        cap = used + min(believable, 3 * limits.MAX_LOADED_BYTES)
        resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))
    variables = matlab.loadmat(str(path), simplify_cells=True)
    with zipfile.ZipFile(converted, "w") as archive:
        for name, array in _arrays(variables, ""):
            if not name.startswith("__") and array.ndim and not array.dtype.hasobject:
                write_array(archive, name, array)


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
        items = value if isinstance(value, list) else list(value.ravel())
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


if __name__ == "__main__":
    try:
        _convert(*map(Path, sys.argv[1:]))
    except MatalError as refusal:
        print(refusal)
        sys.exit(REFUSED)
