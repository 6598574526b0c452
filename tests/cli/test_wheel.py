"""The built wheel, installed in an environment that cannot see the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = [ROOT / "matal_core", ROOT / "storage/matal_storage", ROOT / "app/matal_app"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel):
    """The new environment's `matal`. It borrows this one's libraries, but not its editable install."""
    prefix = wheel.parent / "environment"
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", wheel], check=True)
    (libraries,) = prefix.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return prefix / "bin/matal"


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    files = {
        file.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == files


def test_the_maze_demo_beats_guessing_with_both_methods(installed, tmp_path):
    done = subprocess.run([installed, "demo", "maze"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "matal-demo-maze"
    errors = json.loads((folder / "errors.json").read_text())
    assert list(errors) == ["ot-isomap", "default"]
    for method, result in errors.items():
        assert result["test"]["mean"] < 0.5 * result["test"]["centre"]
        assert len(pd.read_csv(folder / f"{method}_test_labels.csv")) == result["test"]["frames"]
    assert "Truth" in (folder / "figure.html").read_text()


def test_the_app_starts_and_makes_a_project(installed, browser, tmp_path):
    command = [installed, "app", "--workspace", tmp_path / "workspace", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(word for line in server.stdout for word in line.split() if word.startswith("http"))
            with browser.new_page() as page:
                page.set_default_timeout(120_000)
                page.goto(url)
                page.get_by_role("textbox").first.fill("Flat")
                page.keyboard.press("Enter")
                page.wait_for_url("**project=1*")
                assert "project=1" in page.url
        finally:
            server.terminate()
