import pytest

from matal_core import read_recording


@pytest.fixture
def write(tmp_path):
    def write(content, name="walk.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, name="walk.csv", **options: read_recording(write(content, name), **options)
