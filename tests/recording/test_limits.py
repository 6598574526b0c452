"""Files that claim too much, or that reach for other files."""

import gzip
import io
import json
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from recording.makers import CLEAN, X, assert_clean, picture, write_video

from matal_core import MatalError, read_recording

# The cap counts from what the imports have taken; past it, an allocation fails or the process is killed.
UNDER_A_CAP = """
import json, resource, sys
import h5py, openpyxl, psutil, scipy.io, PIL.Image
from matal_core import MatalError, read_recording
from matal_core.recording import summarize
read_recording(sys.argv[1])
process = psutil.Process()
resource.setrlimit(resource.RLIMIT_DATA, (process.memory_info().data + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(process.cpu_times()[:2])) + 15,) * 2)
for path in sys.argv[2:]:
    try:
        print(json.dumps(summarize(read_recording(path))["frames"]))
    except MatalError as refusal:
        print(json.dumps(str(refusal)))
"""


@pytest.fixture
def under_a_cap(write):
    if sys.platform != "linux":
        pytest.skip("the cap on memory needs Linux")

    def under_a_cap(*paths):
        output = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, write(CLEAN), *paths], text=True)
        return list(map(json.loads, output.splitlines()))

    return under_a_cap


def npy_header(shape, dtype="<f4"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    return file.getvalue()


def sparse_npy(path, shape, dtype="<f4"):
    with path.open("wb") as file:
        file.write(npy_header(shape, dtype))
        file.truncate(file.tell() + int(np.prod(shape)) * np.dtype(dtype).itemsize)
    return path


def zip_claiming(name, size):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(1000))
        archive.infolist()[0].file_size = size
    return file.getvalue()


def png_claiming(width, height):
    png = picture(0)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def test_past_each_limit_the_refusal_needs_little_memory_and_time(under_a_cap, write, tmp_path):
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("x", (10**7, 10**4), "f4", chunks=True)
    dimensions = struct.pack("<6I2i", 6, 8, 6, 0, 5, 8, 10**6, 10**4) + struct.pack("<HH4s", 1, 1, b"x")
    mat = b"MATLAB 5.0".ljust(124) + b"\0\1IM" + struct.pack("<II", 14, len(dimensions)) + dimensions
    refusals = {
        write(npy_header((10**9, 64)), "short.npy"): "cut short",
        sparse_npy(tmp_path / "long.npy", (21_000_000, 1), "u1"): "too many frames",
        sparse_npy(tmp_path / "wide.npy", (100, 5_000_000), "u1"): "too many values in a frame",
        write(zip_claiming("x.npy", 2**33), "bomb.npz"): "once unpacked",
        write(zip_claiming("1.png", 2**33), "bomb.zip"): "once unpacked",
        write(zip_claiming("xl/sharedStrings.xml", 2**31), "bomb.xlsx"): "once unpacked",
        write(gzip.compress(b"1" * 2**20) * 5000, "bomb.csv.gz"): "characters in a line",
        tmp_path / "hollow.h5": "once unpacked",
        write(mat, "hollow.mat"): "once unpacked",
        write(png_claiming(9000, 9000), "big.png"): "too many pixels",
        write(png_claiming(10**6, 10**6), "huge.png"): "pixels",
        write('{"a":' * 100_000 + "1" + "}" * 100_000, "abyss.jsonl"): "nested more than 32",
        write('{"a":' * 40 + "1" + "}" * 40, "deep.jsonl"): "nested more than 32",
        write("1," * 30_000 + "1\n", "wide.csv"): "too many columns",
        write(
            "t,neuron\n0,a\n1,b\n2,a\n" + "".join(f"{3 * n + 3},n{n}\n" for n in range(21_000)), "spikes.csv"
        ): "too many",
    }
    for (path, expected), outcome in zip(refusals.items(), under_a_cap(*refusals), strict=True):
        assert expected in str(outcome), path.name


def test_an_array_larger_than_the_memory_allowed_is_read_to_its_end(under_a_cap, tmp_path):
    assert under_a_cap(sparse_npy(tmp_path / "csi.npy", (24_000, 8, 208), "<c8")) == [24_000]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(write, tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "a.npy", np.array([trap]))
    np.savez(tmp_path / "a.npz", x=X, channels=np.array([trap, trap]))
    for path in (tmp_path / "a.npy", tmp_path / "a.npz", write(pickle.dumps(trap), "b.npy")):
        with pytest.raises(MatalError):
            read_recording(path)
    assert not trap.path.exists()


def test_an_archive_cannot_write_outside_its_folder(tmp_path, monkeypatch):
    (scratch := tmp_path / "deep/scratch").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../../climbed.csv", CLEAN)
        archive.writestr(str(tmp_path / "absolute.csv"), CLEAN)
    assert len(read_recording(tmp_path / "a.zip")) == 8
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["a.zip"]


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_cannot_pull_in_another_file(way, tmp_path):
    private = str(tmp_path / "private.h5")
    with h5py.File(private, "w") as file:
        file["x"] = X
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink(private, "x")
        elif way == "storage":
            file.create_dataset("x", (4, 2), "u1", external=[(private, 0, 8)])
        else:
            layout = h5py.VirtualLayout((4, 2), "f8")
            layout[:] = h5py.VirtualSource(private, "x", (4, 2))
            file.create_virtual_dataset("x", layout)
    assert_clean(read_recording(private))
    with pytest.raises(MatalError, match="lies in another file"):
        read_recording(tmp_path / "a.h5")


def test_a_playlist_named_as_a_video_opens_nothing(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "private.mp4", [np.zeros((16, 16, 3), np.uint8)] * 2, [0, 40])
    with pytest.raises(MatalError, match=r"^a\.mp4"):
        read_recording(write("ffconcat version 1.0\nfile private.mp4\n", "a.mp4"))


def test_a_link_out_of_a_folder_is_not_followed(write, tmp_path):
    write(CLEAN, "upload/a.csv")
    (tmp_path / "upload/b.csv").symlink_to(write(CLEAN, "private.csv"))
    with pytest.raises(MatalError, match="outside the folder"):
        read_recording(tmp_path / "upload")
