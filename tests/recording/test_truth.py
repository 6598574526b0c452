import numpy as np
import pandas as pd
import pytest
from recording.makers import CLEAN, with_times

from matal_core import MatalError
from matal_core.recording import read_truth

EXPECTED = [[0, 5], [1, 5], [2, 5], [3, 5]]


@pytest.mark.parametrize(
    "table",
    [
        "x,y\n0,5\n1,5\n2,5\n3,5\n",
        "0 5\n1 5\n2 5\n3 5\n",
        "frame;pos_y;pos_x\n3;5;3,0\n0;5;0\n1;5;1\n2;5;2\n",
        "time,x,y\n0,0,5\n2,4,5\n",
        "time,x_cm,y_cm\n0,0,500\n2000,400,500\n",
        "time,x,y\n0,0,5\n1,2,5\n2,4,5\n3,6,5\n",
        "0 0 5 0 0 0 0 1\n1.5 3 5 0 0 0 0 1\n",
        "t,x,y,a,b\n0,0,5,-1,-1\n.5,1,5,-1,-1\n1,2,5,-1,-1\n1.5,3,5,-1,-1\n",
    ],
    ids=["rows", "no header", "frames", "waypoints", "other units", "as many rows", "tum", "a recording"],
)
def test_true_positions_in_a_file_of_their_own(table, read, write):
    assert read(CLEAN, truth=str(write(table, "truth.txt"))).truth.tolist() == EXPECTED


def test_rows_follow_the_input_order_and_count_dropped_frames(read, write):
    write("x,y\n0,5\n1,5\n2,5\n3,5\n9,9\n", "walk_truth.csv")
    assert read(with_times([0, 1, 0.5, 1.5]) + "2,").truth[:, 0].tolist() == [0, 2, 1, 3]


def test_nothing_is_made_up_past_the_ends_or_across_a_gap(read, write):
    track = "".join(f"{t},{t},0\n" for t in (0, 1, 2, 3, 500, 501))
    recording = read(with_times([2.5, 250, 500.5, 600], "t_s"), truth=str(write("t,x,y\n" + track, "a.csv")))
    np.testing.assert_array_equal(recording.truth[:, 0], [2.5, np.nan, 500.5, np.nan])


def test_labels_are_matched_to_arrays_and_saved_recordings(read, write, tmp_path):
    np.save(tmp_path / "xy.npy", EXPECTED)
    recording = read(CLEAN, truth=str(tmp_path / "xy.npy"))
    recording.save(tmp_path / "walk.npz")
    labels = recording.origin.assign(t=recording.t).iloc[1:]
    for name in ("xy.npy", "walk.npz"):
        assert read_truth(tmp_path / name, labels).tolist() == EXPECTED[1:]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("x,y\n1,2\n", "1 positions for 4 frames"),
        (CLEAN, "no columns x and y"),
        ("frame,x,y\n9,1,2\n", "none of its"),
    ],
)
def test_truth_that_does_not_fit_is_refused_if_named_and_noted_if_found(table, complaint, read, write):
    path = write(table, "walk_truth.csv")
    with pytest.raises(MatalError, match=complaint):
        read(CLEAN, truth=str(path))
    recording = read(CLEAN)
    assert recording.truth is None
    assert complaint in recording.intake.notes[-1]


def labels_of(*names):
    return pd.DataFrame(
        [(name, n, n / 2) for name in names for n in range(4)], columns=["recording", "frame", "t"]
    )


def test_one_files_truth_is_not_lent_to_the_other_files(write):
    table, labels = "t,x,y\n0,0,5\n.5,1,5\n1,2,5\n1.5,3,5\n", labels_of("a.csv", "b.csv")
    truth = read_truth(write(table, "b.csv"), labels)
    assert np.isnan(truth[:4]).all()
    assert truth[4:].tolist() == EXPECTED
    with pytest.raises(MatalError, match=r"both a\.csv and b\.csv"):
        read_truth(write(table, "track.csv"), labels)


@pytest.mark.parametrize(
    "table",
    [
        "frame,x,y,a\n" + "".join(f"{n + 1},{n},5,-60\n" for n in range(4)),
        "t,x,y,device,rssi\n" + "".join(f"{n / 2},{n},5,{name},-60\n" for name in "ab" for n in range(4)),
    ],
    ids=["counted from 1", "one device after another"],
)
def test_the_labelled_table_is_its_own_truth(table, write):
    assert read_truth(write(table, "walk.csv"), labels_of("walk.csv")).tolist() == EXPECTED
