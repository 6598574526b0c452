"""The errors that matal raises on purpose, and the import of optional libraries."""

from importlib import import_module
from types import ModuleType


class MatalError(Exception):
    """Bad input or a refused request. The message says what was found, where, and what to do."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or name the command that installs it."""
    try:
        return import_module(module)
    except ImportError as missing:
        raise MatalError(
            f'{purpose} needs the "{extra}" extra. In the matal folder, run: pip install ".[{extra}]"'
        ) from missing
