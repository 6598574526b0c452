"""From the packets of a CSI capture to frames of one shape."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from matal_core.progress import OnProgress, Progress
from matal_core.recording import clock
from matal_core.recording.draft import Draft, no_frames
from matal_core.recording.frames import padded, spool
from matal_core.recording.intake import Intake, drops
from matal_core.recording.options import ReadOptions, choose_part

CUT_SHORT = "the file ends in the middle of it"


class Packet(NamedTuple):
    """A packet whose header is sound. `decode` gives its CSI, of a `shape` that ends with the tones."""

    ticks: float
    shape: tuple[int, ...]
    decode: Callable[[], np.ndarray]
    sender: str = ""


@dataclass(frozen=True)
class Capture:
    """A CSI format.

    Attributes:
        packets: Yields each packet of an open file with its number from 1, or the reason it is unusable.
            csiread, which decodes them, trusts the lengths in a file and can crash on a damaged one.
            So it is given only packets that have been checked here.
        time_unit: The unit of `Packet.ticks`.
        unit: What the numbers count.
    """

    name: str
    packets: Callable[[IO[bytes]], Iterator[tuple[int, Packet | str]]]
    time_unit: str = "us"
    unit: str = "packet"

    def read(self, path: Path, options: ReadOptions, progress: OnProgress) -> Draft:
        """Survey the headers, then decode the packets of the commonest transmitter and bandwidth."""
        intake = Intake(self.name)
        with path.open("rb") as file:
            kinds = Counter((p.sender, p.shape) for _, p in self.packets(file) if not isinstance(p, str))
            sender, shape = _choose(kinds, options, intake)
            file.seek(0)
            unusable: dict[str, list[int]] = defaultdict(list)
            kept: list[tuple[int, int, float]] = []

            def frames() -> Iterator[np.ndarray]:
                for frame, (number, packet) in enumerate(self.packets(file)):
                    if isinstance(packet, str):
                        unusable[packet].append(number)
                    elif packet.sender != sender:
                        unusable[f"not from the transmitter {sender}"].append(number)
                    elif packet.shape[-1] != shape[-1]:
                        unusable[f"has {packet.shape[-1]} tones; most have {shape[-1]}"].append(number)
                    else:
                        kept.append((frame, number, packet.ticks))
                        yield padded(packet.decode().astype(np.complex64), shape).reshape(1, -1, shape[-1])
                    if frame % 2000 == 0:
                        progress(Progress(f"Reading {path.name}", file.tell() / path.stat().st_size))

            x = spool(frames())
        intake.dropped = [
            run for reason, places in unusable.items() for run in drops(places, self.unit, reason)
        ]
        if not kept:
            raise no_frames(intake, f"{self.name} packets")
        frame, number, ticks = map(np.array, zip(*kept, strict=True))
        origin = {"frame": frame, self.unit: number} | ({} if self.time_unit == "s" else {"timestamp": ticks})
        t = clock.to_seconds(ticks, options.time_unit or self.time_unit, intake.notes)
        return Draft(x, t, intake, sensor="csi", origin=dict(origin))


def _choose(
    kinds: Counter[tuple[str, tuple[int, ...]]], options: ReadOptions, intake: Intake
) -> tuple[str, tuple[int, ...]]:
    """The transmitter to keep, and a shape that holds all its packets of the commonest bandwidth."""
    if not kinds:
        return "", (0,)
    senders: Counter[str] = Counter()
    for (sender, _), count in kinds.items():
        senders[sender] += count
    ranked = [sender for sender, _ in senders.most_common()]
    # Each transmitter has its own radio channel, so a stray one is left out and a real rival is asked about.
    dominant = options.part is None and senders[ranked[0]] >= 0.8 * senders.total()
    sender = ranked[0] if dominant or ranked == [""] else choose_part(ranked, options, "transmitter")
    tones: Counter[int] = Counter()
    for (source, shape), count in kinds.items():
        tones[shape[-1]] += count * (source == sender)
    shapes = [
        shape for source, shape in kinds if source == sender and shape[-1] == tones.most_common(1)[0][0]
    ]
    if len(shapes) > 1:
        intake.notes.append("The number of antennas changes. Those that a packet lacks count as missing.")
    return sender, tuple(np.max(shapes, axis=0).tolist())
