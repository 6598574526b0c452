import json
from pathlib import Path

import pytest

from matal_core import Localizer

FIT = "fit walk.csv --plan flat.geojson --pins pins.csv"


@pytest.fixture(autouse=True)
def no_fit_starts(monkeypatch):
    monkeypatch.setattr(Localizer, "fit", lambda *args, **options: pytest.fail("the fit started"))


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{FIT} --out walk.csv", "is an input"),
        (f"{FIT} --out m --labels ./walk.csv", "is an input"),
        (f"{FIT} --out m --labels link.csv", "is an input"),
        (f"{FIT} --out m --labels walk_truth.csv", "is an input"),
        (f"{FIT} --out m --labels pins.csv", "is an input"),
        (f"{FIT} --out m --labels flat.geojson", "is an input"),
        (f"{FIT} --out m --labels tuesday.csv --truth tuesday.csv", "is an input"),
        ("fit . --plan flat.geojson --out m --labels tuesday.csv", "inside the input folder"),
        ("label pins.csv tuesday.csv --out pins.csv", "is an input"),
        ("plan flat.geojson --out flat.geojson", "is an input"),
        ("fit walk.csv --plan map.yaml --out map.pgm", "is an input"),
        ("read walk.csv --out walk.csv", "is an input"),
        ("export walk.csv --out walk.csv", "is an input"),
        (f"{FIT} --out same.csv --labels same.csv", "two outputs"),
        (f"{FIT} --out absent/m", "absent/m"),
        (f"{FIT} --out m --labels walk.csv/labels.csv", "Cannot write"),
        (f"{FIT} --out .", "a folder"),
        (f"{FIT} --out m --labels labels.xlsx", ".parquet"),
        (f"{FIT} --out m --cache walk.csv", "cache folder walk.csv"),
        (f"{FIT} --out m --effort heroic", "quick, normal, thorough"),
        (f"{FIT} --out m --preset maze", "ot-isomap"),
        (f"{FIT} --out m --speed 0", "above zero"),
        (f"{FIT} --out m --role x", "NAME=ROLE"),
        (f"{FIT} --out m --max-rate 0", "--max-rate must be above zero"),
        ("fit walk.csv walk.csv --plan flat.geojson --out m", "given twice"),
        ("fit absent.csv --plan flat.geojson --out m", "absent.csv"),
        ("fit walk.csv --plan absent.geojson --out m", "absent.geojson"),
        ("fit walk.csv --plan flat.geojson --pins absent.csv --out m", "absent.csv"),
        ("label walk.csv tuesday.csv --out labels.csv", "walk.csv"),
        ("read walk.csv --out walk.dat", ".npz"),
        ("evaluate flat.geojson walk.csv", "flat.geojson"),
        ("evaluate pins.csv walk.csv", "pins.csv has no column recording"),
        ("export flat.matal --out labels.csv", "only to .onnx"),
        ("export walk.csv --out walk.tum", "no column"),
        ("demo maze --out .", "other files"),
        ("demo office", "maze, camera, wifi"),
        ("sweep walk.csv --plan flat.geojson --workspace w --seed one", "--seed"),
    ],
)
def test_bad_input_gets_one_message_before_any_work_and_changes_no_file(matal, line, cause):
    Path("link.csv").symlink_to("walk.csv")
    Path("walk_truth.csv").write_text("x,y\n1,2\n")
    Path("map.pgm").write_text("P2 1 1 255 255")
    before = contents()
    assert cause in matal(line).refusal
    assert contents() == before


def test_a_sweep_with_a_bad_file_stores_nothing(matal):
    assert "absent.csv" in matal("sweep walk.csv --plan flat.geojson --pins absent.csv --workspace w").refusal
    assert matal("project list --workspace w --json").json == {"projects": []}
    assert "no project 'Flat'" in matal("project export Flat --out flat.zip --workspace w").refusal


def test_names_from_a_file_cannot_steer_the_terminal(matal):
    plan = Path("flat.geojson")
    plan.write_text(plan.read_text().replace('"kitchen"', json.dumps("[red]\x1b[2Jkitchen")))
    text = matal("plan flat.geojson").out
    assert "[red]" in text
    assert "\x1b" not in text
