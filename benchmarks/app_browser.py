"""The app in Chromium, driven by the browser tests' own helpers."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from app.browsing import PATIENCE_MS, Server, settle, watched_page
from app.timeline import Timeline

__all__ = ["Timeline", "browsing", "settle"]

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def browsing(home: Path, **options: object) -> Iterator[Page]:
    """A page of the app that serves the workspace `home`/workspace."""
    with (
        Server(home) as server,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        watched_page(browser, server.url, **options) as page,
    ):
        yield page
