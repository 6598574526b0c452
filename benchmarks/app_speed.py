"""How long Inspect and Compare take to answer a click, on a long recording.

    python benchmarks/app_speed.py [--frames 100000] [--keep FOLDER]

Each time runs from the mouse press until its result has been painted. The first round finds the server's
and the browser's caches empty. Exits with 1 if any click's median time is over a second.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from app_browser import Timeline, browsing, settle
from matal_app.worker import work
from matal_storage import Workspace
from measuring import print_heading, print_machine, print_row
from playwright.sync_api import Page

from matal_core.settings import Settings
from matal_core.simulation import simulate_home

LIMIT_SECONDS = 1.0
ROUNDS = 5
INSPECT_TABS = {
    "Coverage and zones": "zone-times",
    "Embedding": "placed",
    "Truth": "truth",
    "Errors": "confusion",
}
COMPARE_TABS = {
    "Overlay": "overlay",
    "Disagreement": "when",
    "Losses and errors": "confusion-1",
    "Side by side": "side-by-side",
}

# Both ends are read from the browser's clock, so that driving the browser adds nothing.
_WATCH = """(condition) => {
  const timeline = () => [...document.querySelectorAll(".stBidiComponent *")]
    .map((host) => host.shadowRoot?.querySelector(".timeline[data-revision]")).find(Boolean);
  const text = (part) => timeline()?.querySelector(`[data-part=${part}]`).textContent;
  const plot = (key) => document.querySelector(`.st-key-${key} .cartesianlayer .subplot`);
  const revision = timeline()?.dataset.revision, frame = text("frame");
  const met = {
    timeline: () => timeline(),
    edit: () => timeline().dataset.revision !== revision,
    frame: () => text("frame") !== frame && timeline().querySelector("[aria-busy=false]"),
    selection: () => text("target").endsWith("frames"),
  }[condition] ?? (() => plot(condition));
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  let start;
  for (const type of ["pointerdown", "pointerup"]) {
    addEventListener(type, (event) => (start = event.timeStamp), { once: true, capture: true });
  }
  window.answered = (async () => {
    while (start === undefined || !met()) await painted();
    await painted();
    return (performance.now() - start) / 1000;
  })();
}"""


def prepare(path: Path, frames: int) -> None:
    """A project with two runs on a simulated walk of 64 channels."""
    with closing(Workspace(path)) as workspace:
        if not workspace.projects.list():
            world = simulate_home("rssi", frames=frames, test_frames=100, size=64)
            project = workspace.projects.create("Long walk")
            recording = workspace.recordings.add(project.id, "walk", world.train)
            plan = workspace.plans.create(project.id, "home", world.plan.to_geojson())
            workspace.runs.sweep(recording.id, plan.id, {"seed": [0, 1]}, Settings(effort="quick"))
    work(path, idle_exit=0)


def one_round(page: Page, times: dict[str, list[float]]) -> None:
    def timed(name: str, condition: str, action: Callable[[], object]) -> None:
        page.evaluate(_WATCH, condition)
        action()
        times[name].append(page.evaluate("window.answered"))
        settle(page)

    def tabs(view: str, plots: dict[str, str]) -> None:
        for name, key in plots.items():
            timed(f"{view}: {name}", key, page.get_by_role("tab", name=name).click)

    timed("Open Inspect", "timeline", page.get_by_role("link", name="Inspect").click)
    timeline = Timeline(page)
    share = (1 + len(times["Go to a time"])) / (2 + ROUNDS)
    timed("Go to a time", "frame", lambda: page.mouse.click(*timeline.on_strip(share, 12)))
    timed("Lasso a room", "selection", lambda: timeline.lasso(0, 0, 6, 6))
    timed("Assign it a zone", "edit", timeline.part("zones").get_by_role("button").first.click)
    timed("Undo", "edit", timeline.button("Undo").click)
    timed("Select half the time", "selection", lambda: timeline.select_time(0.25, 0.75))
    timed("Exclude it", "edit", timeline.button("Exclude").click)
    timed("Undo", "edit", timeline.button("Undo").click)
    rival = page.get_by_role("button", name="Use placement").first
    if rival.is_visible():
        timed("Choose a rival", "edit", rival.click)
    tabs("Inspect", INSPECT_TABS)
    timed("Open Compare", "side-by-side", page.get_by_role("link", name="Compare").click)
    tabs("Compare", COMPARE_TABS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="keep the fitted runs in this folder, for the next time")
    arguments = parser.parse_args()
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        home = (arguments.keep or Path(scratch)).resolve()
        prepare(home / "workspace", arguments.frames)
        with browsing(home) as page:
            page.goto("/?project=1")
            settle(page)
            for _ in range(ROUNDS):
                one_round(page, times)

    print_machine()
    print_heading(f"Seconds to answer, {arguments.frames:,} frames", "click", "first", "median", "slowest")
    for name, seconds in times.items():
        print_row(name, seconds[0], statistics.median(seconds), max(seconds))
    return int(max(map(statistics.median, times.values())) > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
