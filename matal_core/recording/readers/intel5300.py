"""Logs of the Linux 802.11n CSI Tool. Antennas are ordered by transmit stream, then by receive antenna."""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import IO, Any

import numpy as np

from matal_core.errors import import_extra
from matal_core.recording.packets import CUT_SHORT, Capture, Packet

BEAMFORMING = 0xBB
TONES = 30
HEADER = struct.Struct("<xI4xBB5xBH2x")  # clock, receivers, streams, antenna order, bytes of CSI


def _packets(file: IO[bytes]) -> Iterator[tuple[int, Packet | str]]:
    csiread = import_extra("csiread", "csi", "Reading Intel 5300 captures")
    decoder, numbers = csiread.Intel(None, nrxnum=3, ntxnum=3, if_report=False), count(1)
    while prefix := file.read(2):
        size = int.from_bytes(prefix, "big")
        record = file.read(size)
        if len(prefix) < 2 or len(record) < size:
            yield next(numbers), CUT_SHORT
        elif record[:1] == bytes([BEAMFORMING]):
            yield next(numbers), _packet(record, decoder)


def _packet(record: bytes, decoder: Any) -> Packet | str:
    if len(record) < HEADER.size:
        return "its header is damaged"
    ticks, receivers, streams, order, size = HEADER.unpack_from(record)
    antennas = [order >> 2 * chain & 3 for chain in range(min(receivers, 3))]
    sound = 1 <= receivers <= 3 and 1 <= streams <= 3 and len(set(antennas) - {3}) == receivers
    if not sound or size != 2 * TONES * receivers * streams + 12 or len(record) < HEADER.size + size:
        return "its header is damaged"
    return Packet(
        ticks, (streams, max(antennas) + 1, TONES), partial(_decode, decoder, record, streams, antennas)
    )


def _decode(decoder: Any, record: bytes, streams: int, antennas: list[int]) -> np.ndarray:
    decoder.pmsg(record)
    csi = np.full((streams, max(antennas) + 1, TONES), np.nan, np.complex64)
    csi[:, antennas] = decoder.csi[0].T[:streams, antennas]
    return csi


read = Capture("Intel 5300", _packets).read
