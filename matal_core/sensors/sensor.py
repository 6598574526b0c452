"""What a sensor kind has to provide."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class Sensor:
    """Turns raw frames into numbers that change with place and little else.

    Subclasses are dataclasses of JSON values, which a model file stores.

    Attributes:
        window: How many frames, ending at the described one, `describe` sees. The window never reaches
            forward, so one front end serves all three ways to label.
        hop: Seconds between described frames; 0 describes every frame.
    """

    window: int = 1
    hop: float = 0.0

    # The numbers of axes that a frame may have, and how to say that in a message.
    axes: ClassVar[tuple[int, ...]] = (1,)
    expects: ClassVar[str] = "a row of numbers"
    # Whether each channel becomes one feature, so that channels can be matched by name.
    by_channel: ClassVar[bool] = False
    components: ClassVar[int] = 64

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        """The sensor for a recording, given (n, 2, ...) consecutive frames that lie `interval` s apart."""
        return cls()

    def describe(self, windows: np.ndarray) -> np.ndarray:
        """(n, window, ...) raw frames to (n, features). A row of NaN says that nothing was measured."""
        raise NotImplementedError
