"""Logs of the Atheros CSI Tool. Antennas are ordered by transmit stream, then by receive antenna."""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import IO, Any

import numpy as np

from matal_core.errors import import_extra
from matal_core.recording.packets import CUT_SHORT, Capture, Packet

HEADER = "QH6xBBB4xH"  # clock, bytes of CSI, tones, receivers, streams, bytes of payload
HEADER_BYTES = 25
ORDERS = {"little": "<", "big": ">"}
TONES = (56, 114)


def layout(head: bytes) -> tuple[int, str] | None:
    """Where the first record starts, and its byte order; None if these bytes are no Atheros log.

    Some versions of the tool write one byte first, to mark the order.
    """
    for start in (0, 1):
        for order, sign in ORDERS.items():
            if len(head) >= start + 2 + HEADER_BYTES:
                size, _, csi, tones, _, _, payload = struct.unpack_from(f"{sign}H{HEADER}", head, start)
                if size == HEADER_BYTES + csi + payload and (tones in TONES or not csi):
                    return start, order
    return None


def _packets(file: IO[bytes]) -> Iterator[tuple[int, Packet | str]]:
    csiread = import_extra("csiread", "csi", "Reading Atheros captures")
    decoder = csiread.Atheros(None, nrxnum=3, ntxnum=3, tones=max(TONES), if_report=False)
    start, order = layout(file.read(64)) or (0, "little")
    file.seek(start)
    for number in count(1):
        if not (prefix := file.read(2)):
            return
        size = struct.unpack(f"{ORDERS[order]}H", prefix.ljust(2, b"\1"))[0]
        record = file.read(size)
        yield number, CUT_SHORT if len(record) < size else _packet(record, order, decoder)


def _packet(record: bytes, order: str, decoder: Any) -> Packet | str:
    if len(record) < HEADER_BYTES:
        return "its header is damaged"
    ticks, size, tones, receivers, streams, payload = struct.unpack_from(ORDERS[order] + HEADER, record)
    if not size:
        return "holds no CSI"
    sound = tones in TONES and 1 <= receivers <= 3 and 1 <= streams <= 3
    if (
        not sound
        or 8 * size < 20 * tones * receivers * streams
        or len(record) != HEADER_BYTES + size + payload
    ):
        return "its header is damaged"
    shape = (streams, receivers, tones)
    return Packet(ticks, shape, partial(_decode, decoder, record, order, shape))


def _decode(decoder: Any, record: bytes, order: str, shape: tuple[int, ...]) -> np.ndarray:
    decoder.pmsg(record + b"\0\0", order)  # it reads two bytes at a time
    return decoder.csi[0].T[tuple(map(slice, shape))]


read = Capture("Atheros", _packets).read
