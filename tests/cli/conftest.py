import json
import shlex
import shutil
from dataclasses import dataclass

import pytest
from matal_app.cli import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def refusal(self):
        """The one line of a command that refused its input."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture
def matal(home_files, tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in a folder that holds the files of `home_files`."""
    monkeypatch.chdir(shutil.copytree(home_files, tmp_path / "here"))

    def matal(line):
        capsys.readouterr()
        return Outcome(run(shlex.split(line)), *capsys.readouterr())

    return matal


@pytest.fixture
def model(matal, home_model):
    """flat.matal, and its labels of the walk in labels.csv."""
    from matal_core.export import write_labels

    home_model.save("flat.matal")
    write_labels(home_model.labels_, "labels.csv")
    return home_model
