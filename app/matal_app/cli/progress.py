"""Progress on standard error: a bar on a terminal, and a line for each stage elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from matal_app.cli.output import say
from matal_core.progress import OnProgress, Progress


@contextmanager
def showing_progress(first_stage: str, quiet_seconds: float = 0) -> Iterator[OnProgress]:
    """Yield a progress callback. A log gets no line for the first `quiet_seconds`."""
    if not sys.stderr.isatty():
        yield _logger(time.monotonic() + quiet_seconds)
        return
    from rich import progress as rich
    from rich.console import Console

    stage = rich.TextColumn("{task.description:<32}", markup=False)
    columns = stage, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeElapsedColumn()
    console = Console(stderr=True)
    with rich.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(first_stage, total=1)
        yield lambda report: bar.update(task, description=report.stage, completed=report.fraction)


def _logger(quiet_until: float) -> OnProgress:
    shown = None

    def log(report: Progress) -> None:
        nonlocal shown
        step = report.stage, int(report.fraction * 10)
        if step != shown and time.monotonic() >= quiet_until:
            shown = step
            say(f"{report.fraction:4.0%} {report.stage}", err=True)

    return log
