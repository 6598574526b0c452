import numpy as np
import pytest
from recording.makers import atheros_packet, esp32_line, intel_packet, nexmon_capture, random_csi

from matal_core import MatalError
from matal_core.recording import NeedsOption


def places(recording):
    return [entry.place for entry in recording.intake.dropped]


def test_intel_with_permuted_antennas_changing_streams_a_wrap_and_a_cut(read):
    two, one = random_csi(2, 3, 30), random_csi(1, 3, 30, seed=1)
    log = intel_packet(two, 2**32 - 100_000, (2, 0, 1)) + b"\0\3\xc1ab" + intel_packet(one, 0)
    recording = read(log + intel_packet(two, 100_000) + intel_packet(two, 200_000)[:99], "log.dat")
    np.testing.assert_array_equal(recording.x[0], two.reshape(6, 30))
    np.testing.assert_array_equal(recording.x[1, :3], one[0])
    assert np.isnan(recording.x[1, 3:]).all()
    assert np.diff(recording.t) == pytest.approx([0.1, 0.1])
    assert (recording.sensor, places(recording)) == ("csi", ["packet 4"])


@pytest.mark.parametrize(("mark", "order"), [(b"", "<"), (b"", ">"), (b"\xff", ">"), (b"\0", "<")])
def test_atheros_in_either_byte_order_keeps_the_commonest_bandwidth(mark, order, read):
    narrow, wide = 5 * random_csi(2, 3, 56), random_csi(2, 3, 114)
    log = b"".join(atheros_packet(csi, n * 10_000, order) for n, csi in enumerate([narrow, wide, narrow]))
    recording = read(mark + log, "log.dat")
    np.testing.assert_array_equal(recording.x, [narrow.reshape(6, 56)] * 2)
    assert (recording.t.tolist(), places(recording)) == ([0, 0.02], ["packet 2"])


def test_nexmon_gathers_cores_and_masks_null_carriers(read):
    csi = random_csi(3, 2, 64)
    capture = nexmon_capture((100 + n / 2, 1, n, core, csi[n, core]) for n in range(3) for core in range(2))
    recording = read(capture, "walk.pcap")
    csi[..., [0, 1, 2, *range(29, 36)]] = np.nan
    np.testing.assert_array_equal(recording.x, csi)
    assert recording.t.tolist() == [100, 100.5, 101]


def test_transmitters_are_never_mixed(read):
    def capture(senders):
        return nexmon_capture((n, sender, n, 0, random_csi(64)) for n, sender in enumerate(senders))

    assert places(read(capture([1, 1, 2, 1, 1, 1]), "walk.pcap")) == ["packet 3"]
    with pytest.raises(NeedsOption, match="more than one transmitter"):
        read(capture([1, 2, 1, 2]), "walk.pcap")
    assert read(capture([1, 2, 1, 2]), "walk.pcap", part="00:00:00:00:00:02").t.tolist() == [1, 3]


@pytest.mark.parametrize("espressif", [False, True])
def test_esp32_with_boot_messages_mixed_lengths_and_a_short_row(espressif, read):
    csi = random_csi(192)
    csi[27:38] = 0
    lines = [esp32_line(csi[:tones], n * 10_000, espressif) for n, tones in enumerate([64, 192, 64, 64])]
    lines[2] = lines[2][:200] + "\n"
    recording = read("I (612) wifi: connected\n" + "".join(lines))
    csi[[0, 1, *range(27, 38)]] = np.nan
    np.testing.assert_array_equal(recording.x[:, 0], [csi[:64]] * 3)
    assert (recording.t.tolist(), places(recording)) == ([0, 0.01, 0.03], ["line 4"])


@pytest.mark.parametrize(
    ("content", "name", "complaint"),
    [
        (b"\xff\xff\xbb" + bytes(70_000), "a.dat", "no Intel 5300 packets"),
        (b"\n\r\r\n" + bytes(99), "a.pcapng", "editcap"),
        (nexmon_capture([]), "a.pcap", "no Nexmon packets"),
    ],
    ids=["oversized record", "pcapng", "no packets"],
)
def test_captures_without_csi(content, name, complaint, read):
    with pytest.raises(MatalError, match=complaint):
        read(content, name)
