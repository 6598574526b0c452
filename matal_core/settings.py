"""The choices that a fit takes."""

import math
from dataclasses import dataclass

from matal_core.errors import MatalError

SENSORS = ("rssi", "ranges", "csi", "panorama", "image", "lidar", "spikes", "vector")
METHODS = ("default", "ot-isomap")
PRESETS = ("maze", "camera", "wifi")
EFFORTS = ("quick", "normal", "thorough")
DEVICES = ("auto", "cpu", "cuda")
MODES = ("smooth", "live", "frame")


def check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise MatalError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")


@dataclass(frozen=True)
class Settings:
    """Everything but the inputs and the device that decides a fit's result.

    Attributes:
        method: `default`, or the paper's `ot-isomap`.
        preset: One of the paper's three experiments; needs `ot-isomap`.
        sensor: The sensor kind; None takes the recording's own.
        effort: How widely to search.
        seed: Seeds every random choice.
        speed: Typical speed while moving, in metres a second, if known.
    """

    method: str = "default"
    preset: str | None = None
    sensor: str | None = None
    effort: str = "normal"
    seed: int = 0
    speed: float | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("preset", self.preset, PRESETS)
        check_choice("sensor", self.sensor, SENSORS)
        check_choice("effort", self.effort, EFFORTS)
        if self.preset and self.method != "ot-isomap":
            raise MatalError("Presets hold the paper's settings, so they need the method ot-isomap.")
        if not 0 <= self.seed < 2**32:
            raise MatalError(f"The seed must lie between 0 and {2**32 - 1}, not {self.seed}.")
        if self.speed is not None and not 0 < self.speed < math.inf:
            raise MatalError(f"The speed must be above zero, in metres a second, not {self.speed}.")
