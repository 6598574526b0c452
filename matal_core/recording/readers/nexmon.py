"""pcap files of nexmon_csi. One Wi-Fi frame arrives as a packet for each core and spatial stream.

Antennas are ordered by core, then by stream. Tones stay in the chip's FFT order.
"""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import IO, NamedTuple

import numpy as np

from matal_core.errors import MatalError, import_extra
from matal_core.recording.packets import CUT_SHORT, Capture, Packet

# Byte order, and ticks in a second.
PCAP = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}
LINK_BYTES = {1: 14, 113: 16, 276: 20}  # Ethernet, and tcpdump's two headers for "any" interface
IP_AND_UDP_BYTES = 28
MAX_PACKET_BYTES = 2**18
HEADER = struct.Struct("<4x6sHHHH")  # transmitter, sequence number, core and stream, channel, chip
CHIPS = {0x0001: "4339", 0x0065: "43455c0", 0xA6DC: "43455c0", 0x0003: "4358", 0xDEAD: "4358"}
CHIPS |= {0x006A: "4366c0", 0xE834: "4366c0"}
TONES = {2: 64, 3: 128, 4: 256}  # by the bandwidth bits of the channel
USED_TONES = {64: (1, 28), 128: (2, 58), 256: (2, 122)}  # either side of the centre, in 802.11n and ac


class Report(NamedTuple):
    """The CSI of one core and stream."""

    seconds: float
    frame: tuple[bytes, int, int]  # transmitter, sequence number, tones
    antenna: tuple[int, int]
    chip: str
    payload: bytes


def _packets(file: IO[bytes]) -> Iterator[tuple[int, Packet | str]]:
    reports: dict[tuple[int, int], Report] = {}
    first = 0
    for number, report in _reports(file):
        if reports and (
            isinstance(report, str)
            or report.antenna in reports
            or report.frame != next(iter(reports.values())).frame
        ):
            yield first, _packet(list(reports.values()))
            reports = {}
        if isinstance(report, str):
            yield number, report
        else:
            first = first if reports else number
            reports[report.antenna] = report
    if reports:
        yield first, _packet(list(reports.values()))


def _reports(file: IO[bytes]) -> Iterator[tuple[int, Report | str]]:
    head = file.read(24)
    if head[:4] not in PCAP or len(head) < 24:
        raise MatalError(
            "it is not a classic pcap file. If it is pcapng, convert it: editcap -F pcap IN OUT."
        )
    order, ticks = PCAP[head[:4]]
    start = LINK_BYTES.get(struct.unpack_from(f"{order}I", head, 20)[0], 14) + IP_AND_UDP_BYTES
    for number in count(1):
        if not (prefix := file.read(16)):
            return
        seconds, fraction, size, _ = struct.unpack(f"{order}4I", prefix.ljust(16, b"\xff"))
        record = file.read(min(size, MAX_PACKET_BYTES))
        if len(record) < size:
            yield (
                number,
                CUT_SHORT if len(record) < MAX_PACKET_BYTES else "damaged, and so is all that follows",
            )
            return
        if record[start : start + 2] == b"\x11\x11" and len(record) >= start + HEADER.size:
            yield number, _report(seconds + fraction / ticks, record[start:])


def _report(seconds: float, payload: bytes) -> Report | str:
    sender, sequence, antenna, channel, chip = HEADER.unpack_from(payload)
    antenna = antenna if antenna < 256 else antenna >> 8  # some firmware swaps these two bytes
    tones = TONES.get(channel >> 11 & 7)
    if chip not in CHIPS:
        return f"from an unknown chip, {chip:#06x}"
    if tones is None or len(payload) < HEADER.size + 4 * tones:
        return "shorter than its bandwidth needs"
    return Report(seconds, (sender, sequence, tones), (antenna & 7, antenna >> 3 & 7), CHIPS[chip], payload)


def _packet(reports: list[Report]) -> Packet | str:
    sender, _, tones = reports[0].frame
    cores, streams = (
        1 + max(numbers) for numbers in zip(*(report.antenna for report in reports), strict=True)
    )
    if max(cores, streams) > 4:
        return "its header is damaged"
    shape = (cores, streams, tones)
    return Packet(reports[0].seconds, shape, partial(_decode, reports, shape), sender.hex(":"))


def _decode(reports: list[Report], shape: tuple[int, int, int]) -> np.ndarray:
    csiread, tones = import_extra("csiread", "csi", "Reading Nexmon captures"), shape[-1]
    csi = np.full(shape, np.nan, np.complex64)
    for report in reports:
        decoder = csiread.Nexmon(None, report.chip, tones * 20 // 64, if_report=False)
        decoder.pmsg(b"\x11" * 4 + report.payload[4:])  # newer firmware puts the RSSI in the magic number
        csi[report.antenna] = decoder.csi[0]
    offset, (nearest, farthest) = np.abs(np.fft.fftfreq(tones, 1 / tones)), USED_TONES[tones]
    csi[..., (offset < nearest) | (offset > farthest)] = np.nan
    if reports[0].chip == "43455c0":
        csi[..., :3] = np.nan  # these hold status bytes
    return csi


read = Capture("Nexmon", _packets, time_unit="s").read
