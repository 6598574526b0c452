"""Running a job in a process of its own, which can be killed and whose memory goes with it."""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from matal_app.worker.job import JOB_FILE, Interrupted, Job, Relay
from matal_core.errors import Cancelled, MatalError

PROGRAM = "matal_app.worker.child"
RELAY_SECONDS = 0.3
# OpenMP's threads spin while they wait, which makes a fit crawl when the app or another run needs a core.
SHARING_CORES = {"OMP_WAIT_POLICY": "PASSIVE"}


def visible_gpus() -> list[str]:
    """Values of CUDA_VISIBLE_DEVICES that each select one GPU. Asking torch would take seconds."""
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        found = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is None:
        return found
    return [name for name in map(str.strip, allowed.split(",")) if name not in ("", "-1")]


def run_in_process(job: Job, home: Path, folder: Path, gpu: str | None, relay: Relay) -> None:
    """Leave the job's results in `folder`, or raise `MatalError`, `Interrupted` or `Cancelled`."""
    (folder / JOB_FILE).write_text(json.dumps(asdict(job)))
    messages: queue.SimpleQueue[dict] = queue.SimpleQueue()
    with subprocess.Popen(
        [sys.executable, "-P", "-m", PROGRAM, home, folder],
        stdin=subprocess.PIPE,  # never written to: its closing tells the child that we have died
        stdout=subprocess.PIPE,
        env=SHARING_CORES | os.environ | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}),
        start_new_session=True,  # Ctrl-C is ours to handle
    ) as child:
        reader = threading.Thread(target=_read_messages, args=(child.stdout, messages), daemon=True)
        reader.start()
        try:
            _follow(reader, messages, relay)
            child.wait()
        finally:
            child.kill()
            reader.join()
    if child.returncode:
        raise Interrupted(f"its process ended with status {child.returncode}")


def _read_messages(lines: Iterable[bytes], messages: queue.SimpleQueue[dict]) -> None:
    for line in lines:
        if line.endswith(b"\n"):  # a killed child may leave half a line
            messages.put(json.loads(line))


def _follow(reader: threading.Thread, messages: queue.SimpleQueue[dict], relay: Relay) -> None:
    more = True
    while more:
        reader.join(RELAY_SECONDS)
        more = reader.is_alive()
        batch = [messages.get() for _ in range(messages.qsize())]
        if not relay([message for message in batch if "error" not in message]):
            raise Cancelled
        if batch and "error" in batch[-1]:
            raise MatalError(batch[-1]["error"])
