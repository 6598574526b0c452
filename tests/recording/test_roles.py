import numpy as np
import pytest
from recording.makers import CLEAN, T, X, assert_clean

from matal_core import MatalError
from matal_core.recording import NeedsOption


def beside(names, cells):
    lines = CLEAN.split()
    return "\n".join([f"{lines[0]},{names}", *(f"{line},{cells}" for line in lines[1:])]) + "\n"


def long_table(header="time,mac,rssi", order=slice(None)):
    rows = [
        f"{t + 0.004 * n},02:00:00:00:00:0{n},{value}"
        for t, readings in zip(T, X, strict=True)
        for n, value in enumerate(readings)
    ]
    return "\n".join([header, *np.array(rows)[order]]).strip() + "\n"


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("x,y", "1,2"),
        ("Y (m),heading,X (m)", "2,90,1"),
        ("pos_x,pos_y,pos_z,qx,qy,qz,qw", "1,2,3,0,0,0,1"),
        ("posX,posY,floor,room", "1,2,3,hall"),
        ("x_cm,y_cm", "100,200"),
        ("odom_x,odom_y,gt_x,gt_y", "7,8,1,2"),
        ("pose.position.x,pose.position.y,LATITUDE,LONGITUDE", "1,2,52.1,4.3"),
        ("x,y,z", "1,2,3"),
    ],
)
def test_true_positions_are_kept_and_never_become_channels(names, cells, read):
    recording = read(beside(names, cells))
    assert_clean(recording)
    assert recording.truth[0].tolist() == [1, 2]


def test_columns_that_are_no_signal_strengths_stay_out_of_the_channels(read):
    recording = read(beside("ost", "12.5"))
    assert_clean(recording)
    assert "ost" in recording.intake.notes[0]


@pytest.mark.parametrize("names", ["x,y,z", "foo_x,foo_y,foo_z"])
def test_a_magnetometer_is_asked_about(names, read):
    table = f"time,{names}\n0,21,-3,40\n1,22,-4,41\n"
    with pytest.raises(NeedsOption, match="magnetometer") as asked:
        read(table)
    assert asked.value.preview[0] == ["0", "21", "-3", "40"]
    recording = read(table, roles={names.split(",")[0]: "channel"})
    assert (recording.x.shape, recording.truth) == ((2, 3), None)


def test_a_named_magnetometer_is_not_asked_about(read):
    recording = read("time,mag_x,mag_y,mag_z,x,y\n0,21,-3,40,1,2\n1,22,-4,41,1,2\n")
    assert recording.channels == ("mag_x", "mag_y", "mag_z")
    assert recording.truth[0].tolist() == [1, 2]


def test_a_magnetic_field_is_not_taken_for_signal_strength(read):
    recording = read("t,Bx,By,Bz\n0,-25,12,-41\n1,-26,13,-42\n")
    assert (recording.sensor, recording.channels) == ("vector", ("Bx", "By", "Bz"))


def test_a_laser_scan_echoed_by_rostopic_keeps_only_its_ranges(read):
    fields = ["header.seq", "angle_min", "scan_time", "range_max", "ranges0", "ranges1", "intensities0"]
    table = "%time," + ",".join(f"field.{field}" for field in fields) + "\n"
    recording = read(table + "".join(f"{n},{n},-3.1,0.1,12,1.5,2.5,47\n" for n in range(3)))
    assert recording.channels == ("field.ranges0", "field.ranges1")


def test_rooms_can_name_the_anchors_of_a_long_table(read):
    rows = [f"{t},{room},phone,{level}" for t in range(4) for room, level in (("hall", -50), ("study", -70))]
    recording = read("\n".join(["time,room,id,rssi", *rows]))
    assert (recording.channels, recording.x.tolist()) == (("hall", "study"), [[-50, -70]] * 4)


def test_a_scan_number_gathers_a_long_table_that_has_no_times(read):
    recording = read("scan,mac,rssi\n0,a,-50\n0,b,-60\n1,c,-70\n1,b,-61\n2,a,-52\n2,c,-72\n")
    np.testing.assert_array_equal(recording.x, [[-50, -60, np.nan], [np.nan, -61, -70], [-52, np.nan, -72]])


def test_without_a_header_only_signal_strengths_speak_for_themselves(read):
    assert_clean(read(CLEAN.partition("\n")[2]))
    assert_clean(read(long_table("")))
    table = beside("x,y", "1,2").partition("\n")[2]
    with pytest.raises(NeedsOption, match=r"no header.*column 4, column 5"):
        read(table)
    recording = read(table, roles={"4": "true_x", "5": "true_y"})
    assert_clean(recording)
    assert recording.truth[0].tolist() == [1, 2]


def test_the_roles_that_were_found_can_be_given_back(read):
    for table in (beside("x,y", "1,2"), long_table(), long_table("")):
        first = read(table)
        assert read(table, roles=first.intake.columns).intake.columns == first.intake.columns


def test_a_role_for_a_column_that_is_not_there_is_a_slip(read):
    with pytest.raises(MatalError, match=r"'kitchn'.*kitchen"):
        read(CLEAN, roles={"kitchn": "channel"})


@pytest.mark.parametrize("header", ["time,mac,rssi", "Timestamp,Beacon ID,RSSI (dBm)", "t,sender,pegel"])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), [0, 2, 4, 6, 1, 3, 5, 7]])
def test_a_long_table_gives_a_frame_for_each_scan(header, order, read):
    recording = read(long_table(header, order))
    assert_clean(recording)
    assert recording.channels == ("02:00:00:00:00:00", "02:00:00:00:00:01")


def test_a_long_table_keeps_truth_and_leaves_out_what_describes_the_anchor(read):
    rows = [
        f"{t},Home,{mac},2412,{-50 - t},9,9,{t},2" for t in range(3) for mac in ("AA-00-00-00-00-01", "b")
    ]
    recording = read("\n".join(["time,ssid,bssid,frequency,rssi,ap_x,ap_y,x,y", *rows]))
    assert recording.channels == ("aa:00:00:00:00:01", "b")
    assert recording.x[:, 0].tolist() == [-50, -51, -52]
    assert recording.truth.tolist() == [[0, 2], [1, 2], [2, 2]]


def test_beacons_that_advertise_without_a_pause_make_frames_of_about_their_interval(read):
    rng = np.random.default_rng(0)
    heard = sorted((n * 0.125 + k + rng.uniform(0, 0.01), n) for n in range(8) for k in range(50))
    table = "time,beacon,rssi\n" + "".join(f"{t:.3f},{n},{-50 - n}\n" for t, n in heard)
    recording = read(table)
    assert recording.x.tolist() == [list(range(-50, -58, -1))] * 50
    assert len(read(table, window=5)) == 10


def test_readings_of_one_device_in_one_scan_are_averaged(read):
    rows = [
        f"{t + echo / 1000},{mac},{-50 - 2 * echo}" for t in range(5) for mac in "ab" for echo in range(3)
    ]
    assert read("\n".join(["time,mac,rssi", *rows])).x.tolist() == [[-52, -52]] * 5


def test_two_walkers_in_one_long_table_are_asked_about(read):
    rows = [f"{t},{tag},{anchor},{-50 - t}" for t in range(4) for tag in "pq" for anchor in "ab"]
    table = "\n".join(["time,tag,receiver,rssi", *rows])
    with pytest.raises(NeedsOption, match="both tag and receiver vary"):
        read(table)
    recording = read(table, roles={"tag": "sequence", "receiver": "device"})
    assert (recording.channels, recording.seq.tolist()) == (("a", "b"), [0] * 4 + [1] * 4)


def test_a_long_table_without_times_starts_a_frame_when_a_device_comes_again(read):
    recording = read("mac,rssi\na,-50\nb,-60\na,-51\na,-52\nb,-62\n")
    np.testing.assert_array_equal(recording.x, [[-50, -60], [-51, np.nan], [-52, -62]])


def test_spike_times_are_counted(read):
    recording = read("time,neuron\n0.0,1\n0.1,2\n0.2,1\n1.1,2\n1.2,2\n3.5,1\n", window=1)
    assert (recording.sensor, recording.x.tolist()) == ("spikes", [[2, 1], [0, 2], [0, 0], [1, 0]])
    assert recording.t.tolist() == [0, 1, 2, 3]


def test_a_number_for_each_round_of_ranging_is_no_walk(read):
    rows = [f"{n / 2},{n},{anchor},{anchor + 1.5}" for n in range(6) for anchor in range(4)]
    recording = read("\n".join(["time,seq,anchor,range", *rows]))
    assert (recording.sensor, recording.seq.tolist()) == ("ranges", [0] * 6)


def test_a_walk_column_makes_sequences_but_a_packet_counter_does_not(read):
    table = "time,walk,seq,a,b\n" + "".join(f"{n},{'AB'[n // 3]},{n},-5{n},-6{n}\n" for n in range(6))
    recording = read(table)
    assert (recording.channels, recording.seq.tolist()) == (("a", "b"), [0, 0, 0, 1, 1, 1])
