"""What runs on a Dask worker. It sees copies of a job's files, and never the workspace."""

from __future__ import annotations

import json
import shutil
from importlib.metadata import version
from pathlib import Path

from matal_app.worker.job import Job
from matal_app.worker.process import run_in_process, visible_gpus
from matal_core.errors import MatalError

CHUNK_BYTES = 8 * 2**20


def make_home(name: str, matal_version: str, dask_worker: object) -> str:
    """A private folder, which Dask removes when its worker stops."""
    if version("matal") != matal_version:
        raise MatalError(
            f"A Dask worker has matal {version('matal')}, not {matal_version}. "
            "Install the same version on every machine."
        )
    home = Path(dask_worker.local_directory, name)  # type: ignore[attr-defined]
    home.mkdir(0o700, exist_ok=True)
    return str(home)


def exists(path: str) -> bool:
    return Path(path).exists()


def append(path: str, chunk: bytes) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("ab") as file:
        file.write(chunk)


def move(source: str, target: str) -> None:
    Path(target).parent.mkdir(exist_ok=True)
    Path(source).replace(target)


def read(path: str, offset: int) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK_BYTES)


def remove(paths: list[str]) -> None:
    for path in map(Path, paths):
        shutil.rmtree(path, ignore_errors=True)
        path.unlink(missing_ok=True)


def run_job(job: Job, home: str, key: str, gpu: int | None) -> list[str]:
    """Carry out a job as the Dask task `key`, and name the files that it left in `home/key`."""
    from distributed import Queue, get_client, get_worker

    client, address, progress = get_client(), get_worker().address, Queue(key)

    def relay(updates: list[dict]) -> bool:
        if updates:
            progress.put(json.dumps(updates))
        # Dask cannot stop a running task, but it does forget one that was cancelled or whose client died.
        return key in client.processing([address]).get(address, ())

    gpus = visible_gpus()
    folder = Path(home, key)
    folder.mkdir(exist_ok=True)
    try:
        run_in_process(
            job, Path(home), folder, gpus[gpu % len(gpus)] if gpus and gpu is not None else None, relay
        )
    except BaseException:
        remove([str(folder)])
        raise
    finally:
        progress.close()
    return [path.name for path in folder.iterdir()]
