"""The public sample files."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from matal_core import MatalError, read_pins, read_recording
from matal_core.recording import NeedsOption, summarize


def test_the_awkward_files_need_no_options(shared):
    folder = shared / "samples/awkward"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if expected.get("refuse") or name.endswith(".geojson"):
            with pytest.raises(MatalError, match=name):
                read_recording(folder / name)
            continue
        recording = read_recording(folder / name)
        summary = summarize(recording)
        for key, default in (("frames", len(recording)), ("sequences", 1), ("dropped", 0)):
            assert summary[key] == expected.get(key, default), name
        if "x" in expected:
            np.testing.assert_allclose(recording.x, np.array(expected["x"], float), rtol=1e-6, err_msg=name)
            np.testing.assert_allclose(recording.t - recording.t[0], expected["t"], atol=0.01, err_msg=name)
        if expected.get("increasing"):
            assert (np.diff(recording.x.mean(axis=(1, 2, 3))) > 0).all()


def test_the_flat_keeps_its_positions_apart_from_its_readings(shared):
    folder = shared / "samples/recordings/ble_flat"
    recording, table = (
        read_recording(folder / "calibration_df.csv"),
        pd.read_csv(folder / "calibration_df.csv"),
    )
    assert (recording.x.shape, recording.sensor, recording.seq[-1]) == ((4104, 6), "rssi", 3)
    np.testing.assert_allclose(recording.x, table.filter(like="rssi"), rtol=1e-6)
    np.testing.assert_allclose(recording.truth, table[["x", "y"]])
    for pin in read_pins(folder / "pins.csv", recording):
        assert recording.truth[pin.frame] == pytest.approx([pin.x, pin.y], abs=0.01)


@pytest.mark.parametrize(
    ("pattern", "columns", "shape", "sensor"),
    [("ble_tetam/*.mbd", "12456", (213, 12), "rssi"), ("wifi_rtt/*.csv", "19523", (632, 10), "ranges")],
)
def test_long_tables_without_a_header(pattern, columns, shape, sensor, shared):
    path = next((shared / "samples/recordings").glob(pattern))
    with pytest.raises(NeedsOption, match="no header") as asked:
        read_recording(path)
    assert asked.value.columns[f"column {columns[1]}"] == "device"
    roles = dict(zip(columns, ["time", "device", "channel", "true_x", "true_y"], strict=True))
    recording = read_recording(path, roles=roles)
    assert (recording.x.shape, recording.sensor, recording.truth.shape) == (shape, sensor, (shape[0], 2))


@pytest.mark.parametrize("name", ["example", "log.all_csi.6.7.6"])
def test_intel_equals_matlab(name, shared):
    x = read_recording(shared / f"samples/csi/intel5300/{name}.dat").x
    packets = loadmat(shared / f"samples/csi/reference_decodes/{name}.mat", simplify_cells=True)["csi"]
    for frame, packet in zip(x, packets, strict=True):
        np.testing.assert_array_equal(frame[~np.isnan(frame)], packet["csi"].ravel())


@pytest.mark.parametrize(("chip", "tones"), [("43455c0", 241), ("4358", 242), ("4366c0", 242)])
def test_nexmon_equals_matlab_on_the_used_tones(chip, tones, shared):
    x = read_recording(shared / f"samples/csi/nexmon/example_{chip}.pcap").x.reshape(-1, 256)
    expected = loadmat(shared / f"samples/csi/reference_decodes/example_{chip}.mat")["csi_buff"]
    used = ~np.isnan(x[0])
    assert (x.shape, used.sum()) == (expected.shape, tones)
    # MATLAB skips sound packets that have four bytes of padding, and leaves as many rows of zeros at the end.
    frames = iter(x[:, used].tolist())
    assert all(row in frames for row in expected[expected.any(axis=1)][:, used].tolist())


@pytest.mark.parametrize(
    ("name", "shape", "dropped"),
    [
        ("atheros/ath_csi_1.dat", (401, 6, 56), 0),
        ("intel5300/sample_0x1_ap.dat", (540, 6, 30), 0),
        ("intel5300/sample_0x5_64_3000.dat", (2998, 3, 30), 0),
        ("esp32/example_100hz_pitraffic.csv", (833, 1, 64), 1),
        ("esp32/example_csi.csv", (13, 1, 64), 0),
        ("esp32/example_data.csv", (60, 1, 64), 0),
        ("reference_decodes/log.all_csi.6.7.6.mat", (29, 9, 30), 0),
    ],
)
def test_the_other_captures(name, shape, dropped, shared):
    recording = read_recording(shared / "samples/csi" / name)
    assert (recording.x.shape, recording.sensor, summarize(recording)["dropped"]) == (shape, "csi", dropped)


def test_the_real_cases_load_as_they_are(shared):
    for path in shared.glob("yardstick/real/*/t*.npz"):
        recording, arrays = read_recording(path), np.load(path)
        np.testing.assert_array_equal(recording.x, arrays["x"])
        np.testing.assert_array_equal(recording.t, arrays["t"])
        np.testing.assert_array_equal(np.diff(recording.seq) != 0, np.diff(arrays["seq"]) != 0)
        assert recording.sensor == json.loads((path.parent / "case.json").read_text())["sensor"]
