import pytest
from matal_storage import Workspace
from storage.seeding import Site


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture
def site(workspace):
    return Site.create(workspace)
