import h5py
import numpy as np
import pytest
from recording.makers import T, X, assert_clean, random_csi
from scipy.io import savemat

from matal_core import MatalError, read_recording
from matal_core.recording import NeedsOption

TRUTH = np.arange(8.0).reshape(4, 2)


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[f"walk/{name}"] = array


def save_mat_7_3(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            array = np.atleast_2d(array).T
            if np.iscomplexobj(array):
                array = np.rec.fromarrays([array.real, array.imag], names="real,imag")
            file[name] = array
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("rb+") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "a.npz": lambda path, arrays: np.savez(path, **arrays),
    "a.h5": save_hdf5,
    "v5.mat": lambda path, arrays: savemat(path, {"walk": arrays}, do_compression=True),
    "v7.3.mat": save_mat_7_3,
}


@pytest.fixture(params=SAVERS)
def read_arrays(request, tmp_path):
    def read_arrays(arrays, **options):
        SAVERS[request.param](tmp_path / request.param, arrays)
        return read_recording(tmp_path / request.param, **options)

    return read_arrays


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": X, "t": T, "truth": TRUTH},
        {"signal": np.transpose(X), "time_ms": np.multiply(T, 1000), "position": TRUTH.T},
        {"rssi": X, "timestamps": np.add(T, 1.7e9), "x": TRUTH[:, 0], "y": TRUTH[:, 1]},
        {"a": np.array(X)[:, 0], "b": np.array(X)[:, 1], "time": T, "x": TRUTH[:, 0], "y": TRUTH[:, 1]},
    ],
    ids=["own layout", "frames last", "truth as x and y", "a vector for each channel"],
)
def test_readings_times_and_truth_are_told_apart(arrays, read_arrays):
    recording = read_arrays(arrays)
    assert_clean(recording)
    np.testing.assert_array_equal(recording.truth, TRUTH)


def test_complex_arrays_become_antennas_by_tones(read_arrays):
    csi = random_csi(4, 30, 3, 2)
    recording = read_arrays({"csi": csi, "t": T})
    assert recording.sensor == "csi"
    np.testing.assert_array_equal(recording.x, csi.reshape(4, 30, 6).swapaxes(1, 2))


def test_rival_arrays_are_asked_about(read_arrays):
    arrays = {"raw": np.zeros((4, 2)), "smooth": X, "t": T}
    with pytest.raises(NeedsOption, match="raw") as asked:
        read_arrays(arrays)
    assert_clean(read_arrays(arrays, roles={list(asked.value.columns)[1]: "channel"}))


def test_given_sequences_are_kept_with_their_pauses_repeats_and_restarts(tmp_path):
    t, seq = np.array([0, 0, 1, 500, 0, 1.0]), np.array([7, 7, 7, 7, 3, 3])
    np.savez(tmp_path / "a.npz", x=np.ones((6, 2), np.float16), t=t, seq=seq, channels=["a", "b"])
    recording = read_recording(tmp_path / "a.npz")
    assert (recording.t.tolist(), recording.seq.tolist()) == (t.tolist(), [0, 0, 0, 0, 1, 1])
    assert recording.channels == ("a", "b")


def test_a_bare_matrix_with_a_clock_in_it_is_a_table(tmp_path):
    table = np.c_[np.arange(30) / 4, np.random.default_rng(0).uniform(1, 9, (30, 4))]
    np.save(tmp_path / "a.npy", table)
    with pytest.raises(NeedsOption, match="no header"):
        read_recording(tmp_path / "a.npy")
    recording = read_recording(tmp_path / "a.npy", roles={"2": "true_x", "3": "true_y"})
    assert (recording.x.shape, recording.t[-1]) == ((30, 2), 7.25)


def test_structured_arrays_and_datetimes(tmp_path):
    times = np.datetime64("2026-03-04") + np.arange(4) * np.timedelta64(500, "ms")
    np.save(tmp_path / "a.npy", np.rec.fromarrays([times, *np.transpose(X)], names="time,kitchen,hall"))
    np.savez(tmp_path / "a.npz", x=X, t=times)
    for name in ("a.npy", "a.npz"):
        assert_clean(read_recording(tmp_path / name))


def test_pictures_with_colours_first(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 255, (4, 3, 8, 10), np.uint8)
    np.save(tmp_path / "a.npy", pictures)
    np.testing.assert_array_equal(read_recording(tmp_path / "a.npy").x, np.moveaxis(pictures, 1, -1))


def test_a_matlab_cell_for_each_packet(tmp_path):
    cells = np.empty(2, object)
    cells[:] = [{"timestamp_low": 500_000 * n, "csi": random_csi(n + 1, 3, 30)} for n in range(2)]
    savemat(tmp_path / "a.mat", {"trace": cells})
    recording = read_recording(tmp_path / "a.mat")
    assert (recording.t.tolist(), np.isnan(recording.x[:, :, 0]).sum(axis=1).tolist()) == ([0, 0.5], [3, 0])


@pytest.mark.parametrize(
    ("arrays", "complaint"),
    [
        ({"x": X, "t": T[:3]}, "4 frames but 3 times"),
        ({"x": X, "t": T, "seq": [0]}, "seq has 1 values"),
        ({"x": X, "t": T, "channels": ["a"]}, "1 names"),
        ({"x": X, "t": T, "truth": np.zeros((3, 2))}, "truth has shape"),
        ({"x": np.zeros((0, 2)), "t": []}, "no frames"),
        ({}, "no array of frames"),
    ],
)
def test_arrays_that_do_not_fit_together(arrays, complaint, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(MatalError, match=complaint):
        read_recording(tmp_path / "a.npz")
