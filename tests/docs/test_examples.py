"""Runs each page's ```python and ```sh run blocks in order, beside the files of `home_files`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matal_app.cli import COMMANDS, run

from matal_core.sensors.registry import SENSORS

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page.name: page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
EXAMPLE = re.compile(r"^```(python|sh run)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in PAGES if EXAMPLE.search(text_of(name))])
def test_the_examples_run(name, home_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home_files, tmp_path / "here"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setitem(SENSORS, "differences", None)  # so that the example's own sensor is removed again
    variables = {"__name__": "__main__"}
    for language, code in EXAMPLE.findall(text_of(name)):
        if language == "python":
            exec(compile(code, name, "exec"), variables)
        else:
            done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", re.sub(r"`[^`\n]*`", "", text_of(name)))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_headings(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", text_of(name)):
        headings = re.findall(r"^#+ (.+)$", text_of(Path(target).name or name), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_docs_name_every_flag(capsys):
    for command in COMMANDS:
        run([command, "--help"])
    flags, manual = set(re.findall(r"--[a-z][a-z-]+[a-z]\b", capsys.readouterr().out)), text_of("cli.md")
    assert [flag for flag in flags - {"--help", "--browser"} if flag not in manual] == []
