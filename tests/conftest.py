import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public sample files beside the checkout, which is no part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of public sample files, ../shared, is absent")
    return folder


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium, or else the one from `playwright install chromium`."""
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=found) as browser:
        yield browser


@pytest.fixture(scope="session")
def home():
    """A simulated home with two walks of signal strengths."""
    from matal_core.simulation import simulate_home

    return simulate_home("rssi", seed=0, test_frames=400)


@pytest.fixture(scope="session")
def home_files(home, tmp_path_factory):
    """A folder that holds `home` as a user would: walk.csv, tuesday.csv, flat.geojson and pins.csv."""
    import pandas as pd

    from matal_core.simulation import spread_pins

    folder = tmp_path_factory.mktemp("home")
    for name, walk in (("walk", home.train), ("tuesday", home.test)):
        table = pd.DataFrame({"t": walk.t, "x": walk.truth[:, 0], "y": walk.truth[:, 1]}).round(3)
        table.join(pd.DataFrame(walk.x, columns=walk.channels)).to_csv(folder / f"{name}.csv", index=False)
    home.plan.save(folder / "flat.geojson")
    pd.DataFrame(spread_pins(home.train))[["frame", "x", "y"]].to_csv(folder / "pins.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def home_model(home):
    """A model of `home`, fitted once for all tests, with five pins."""
    from matal_core import Localizer
    from matal_core.simulation import spread_pins

    return Localizer(effort="quick").fit(home.train, home.plan, spread_pins(home.train))
