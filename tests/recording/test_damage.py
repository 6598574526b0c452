"""Whatever is done to a file, reading it gives a recording or our own error."""

import contextlib
import json
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording import makers
from scipy.io import savemat

from matal_core import MatalError, Recording, read_pins, read_recording
from matal_core.recording import summarize

TABLE = pd.DataFrame(makers.X, columns=["a", "b"]).assign(time=makers.T, x=1.5, y=2.5)
CSI = makers.random_csi(3, 64)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["x"], file["t"] = makers.X, makers.T


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(3):
            archive.writestr(f"{number}.png", makers.picture(number))


WRITERS = {
    "wide.csv": TABLE.to_csv,
    "dates.csv": lambda path: path.write_text(
        makers.with_times([f"13/04/2026 10:00:0{n}" for n in range(4)])
    ),
    "long.csv": TABLE.melt(["time", "x", "y"], var_name="mac").to_csv,
    "a.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.parquet": TABLE.to_parquet,
    "a.xlsx": TABLE.to_excel,
    "a.npy": lambda path: np.save(path, makers.X),
    "a.npz": lambda path: Recording(makers.X, makers.T, [0] * 4).save(path),
    "a.h5": write_hdf5,
    "a.mat": lambda path: savemat(path, {"x": makers.X, "t": makers.T}),
    "a.zip": write_zip,
    "a.jpg": lambda path: path.write_bytes(makers.picture(9, format="JPEG")),
    "a.mkv": lambda path: makers.write_video(path, [np.zeros((16, 16, 3), np.uint8)] * 3, [0, 40, 80]),
    "a.bag": lambda path: makers.write_bag(path, [("/scan", 1, "LaserScan", makers.laser_scan([1, 2]))]),
    "intel.dat": lambda path: path.write_bytes(makers.intel_packet(CSI[None, :, :30], 0) * 3),
    "atheros.dat": lambda path: path.write_bytes(makers.atheros_packet(CSI[None, :1, :56], 0) * 3),
    "a.pcap": lambda path: path.write_bytes(makers.nexmon_capture((n, 1, n, 0, CSI[n]) for n in range(3))),
    "esp32.csv": lambda path: path.write_text("".join(makers.esp32_line(CSI[n], n) for n in range(3))),
}
SCRAPS = st.sampled_from([b"", b",", b";", b'"', b"\n", b"-", b"1e999", b"nan", b"\xff\xff\xff\x7f", b"\0"])
DAMAGE = st.lists(
    st.tuples(st.integers(0, 9999), st.booleans(), SCRAPS | st.binary(max_size=3)), min_size=1, max_size=3
)
CUT = st.none() | st.integers(0, 9999)


def damaged(content, changes, cut):
    for place, overwrite, scrap in changes:
        start = place * 7919 % len(content)
        content = content[:start] + scrap + content[start + overwrite * len(scrap) :]
    return content if cut is None else content[: cut % len(content)]


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_recordings(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    assert len(read_recording(path))

    @settings(max_examples=3 if name == "a.mat" else 30, derandomize=True, deadline=None, database=None)
    @given(DAMAGE, CUT)
    def check(changes, cut):
        path.write_bytes(damaged(whole, changes, cut))
        try:
            recording = read_recording(path)
        except MatalError as refusal:
            assert name in str(refusal)
        else:
            assert not np.isinf(recording.x[:]).any()
            assert json.loads(json.dumps(summarize(recording), allow_nan=False))["frames"] > 0

    check()


def test_a_mat_file_that_crashes_scipy_is_refused(tmp_path):
    savemat(path := tmp_path / "a.mat", {"x": makers.X})
    content = bytearray(path.read_bytes())
    content[176] = 200  # the type of the values
    path.write_bytes(content)
    with pytest.raises(MatalError, match="damaged"):
        read_recording(path)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(DAMAGE, CUT)
def test_damaged_pins(tmp_path_factory, changes, cut):
    path = tmp_path_factory.getbasetemp() / "pins.csv"
    path.write_bytes(damaged(b"frame,t,last_t,x,y,zone\n1,,,1.5,2,\n,0.5,1,,,hall\n", changes, cut))
    with contextlib.suppress(MatalError):
        for pin in read_pins(path, Recording(makers.X, makers.T, [0] * 4)):
            assert 0 <= pin.frame < 4
            assert pin.zone or np.isfinite([pin.x, pin.y]).all()
