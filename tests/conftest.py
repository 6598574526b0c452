from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public sample files beside the checkout, which is no part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of public sample files, ../shared, is absent")
    return folder
