import numpy as np
import pytest
from recording.makers import T, X, assert_clean, with_times

from matal_core.recording import NeedsOption, timeline

EPOCH = 1_772_618_400  # 2026-03-04 10:00 UTC
SECONDS = ("00.0", "00.5", "01.0", "01.5")


@pytest.mark.parametrize(
    ("name", "times", "first"),
    [
        ("time", [EPOCH + t for t in T], EPOCH),
        ("time", [int((EPOCH + t) * 1e3) for t in T], EPOCH),
        ("time", [int((EPOCH + t) * 1e6) for t in T], EPOCH),
        ("time", [EPOCH * 10**9 + int(t * 1e9) for t in T], EPOCH),
        ("Zeitpunkt", [EPOCH + t for t in T], EPOCH),
        ("time", [1000, 1500, 2000, 2500], 1),
        ("time", [1_000_000_000 + 500_000 * n for n in range(4)], 1000),
        ("Time (ms)", [0, 500, 1000, 1500], 0),
        ("millis", [64_836, 65_336, 300, 800], 64.836),
        ("timestamp_us", [4_294_267_296, 4_294_767_296, 300_000, 800_000], 4294.267296),
        ("timestamp_us", [2_146_783_648, 2_147_283_648, -2_147_183_648, -2_146_683_648], 2146.783648),
        ("when", [f"2026-03-04T11:00:{s}+01:00" for s in SECONDS], EPOCH),
        ("time", [f"2026/03/04 10:00:{s}" for s in SECONDS], EPOCH),
        ("time", [f'"04.03.2026 10:00:{s.replace(".", ",")}"' for s in SECONDS], EPOCH),
        ("time", [f"3/14/26 10:00:{s} AM" for s in SECONDS], EPOCH + 10 * 86_400),
        ("time", [f"4 Mar 2026 10:00:{s}" for s in SECONDS], EPOCH),
        ("date,time", [f"2026-03-04,10:00:{s}" for s in SECONDS], EPOCH),
        ("secs,nsecs", [f"{EPOCH + int(t)},{int(t % 1 * 1e9)}" for t in T], EPOCH),
        ("time", ["23:59:59.0", "23:59:59.5", "00:00:00.0", "00:00:00.5"], 86_399),
        ("time", [f"01:{s}" for s in SECONDS], 60),
        ("time", [f"{(EPOCH + t) / 86_400 + 25_569:.10f}" for t in T], EPOCH),
    ],
)
def test_times_become_seconds_from_their_own_origin(name, times, first, read):
    recording = read(with_times(times, name))
    assert_clean(recording)
    assert recording.t[0] == pytest.approx(first, abs=1e-3, rel=0)
    assert not recording.seq.any()


def test_offsets_that_change_with_daylight_saving(read):
    times = ["01:59:59.0+01:00", "01:59:59.5+01:00", "03:00:00.0+02:00", "03:00:00.5+02:00"]
    assert_clean(read(with_times([f"2026-03-29T{time}" for time in times])))


def test_the_original_stamp_is_kept_to_the_digit(read):
    times = [str(EPOCH * 10**9 + n * 500_000_001) for n in range(4)]
    assert read(with_times(times)).origin["timestamp"].tolist() == times


def test_day_or_month_first_is_asked_where_both_fit(read):
    table = with_times(
        ["01/02/2026 23:59:58", "01/02/2026 23:59:59", "02/02/2026 00:00:00", "02/02/2026 00:00:01"]
    )
    with pytest.raises(NeedsOption, match="day or the month"):
        read(table)
    for time_format in ("day-first", "%d/%m/%Y %H:%M:%S"):
        assert_clean(read(table, time_format=time_format), t=[0, 1, 2, 3])
    assert read(table, time_format="month-first").seq.tolist() == [0, 0, 1, 1]


def test_seconds_or_milliseconds_is_asked_where_both_are_likely(read):
    with pytest.raises(NeedsOption, match="seconds or milliseconds"):
        read(with_times([0, 20, 40, 60]))
    assert read(with_times([0, 20, 40, 60]), time_unit="ms").t[-1] == 0.06
    assert read(with_times([0, 20, 40, 60], "time_s")).t[-1] == 60


def test_no_time_column(read):
    table = "kitchen,hall\n" + "".join(f"{a},{b}\n" for a, b in X)
    assert "no times" in read(table).intake.notes[0]
    assert_clean(read(table, rate=10), t=[0, 0.1, 0.2, 0.3])


def test_repeated_stamps_keep_their_frames_and_order(read):
    assert_clean(read(with_times([7, 7, 8, 8])), t=[0, 0, 1, 1])


def test_rows_out_of_order_are_sorted_but_labels_keep_the_input_order(read):
    recording = read(with_times([0, 1, 0.5, 1.5]))
    assert_clean(recording, x=[X[0], X[2], X[1], X[3]])
    assert recording.x[recording.input_order()].tolist() == X


STEADY = np.arange(100.0)


@pytest.mark.parametrize(
    ("t", "sequences"),
    [
        (np.r_[0:2:0.5, 900:902:0.5], 2),
        (STEADY * 60, 1),
        (np.cumsum(np.random.default_rng(0).exponential(2, 2000)), 1),
        (np.r_[0:5:0.01, 12:15:0.01], 1),
        (np.concatenate([300 * walk + STEADY[:8:2] for walk in range(30)]), 30),
        (np.concatenate([STEADY[:6]] * 20), 20),
        (np.r_[STEADY, STEADY[:30] + 0.3], 2),
        (np.r_[STEADY + 500, STEADY], 2),
        (np.r_[STEADY[50:], STEADY[:50]], 1),
        (np.r_[STEADY[:2], STEADY[3:80], 2, STEADY[80:]], 1),
        (np.r_[STEADY[:20], 90, STEADY[20:90]], 1),
        (STEADY[::-1], 1),
        (np.random.default_rng(0).permutation(STEADY), 1),
    ],
    ids=[
        "long gap",
        "slow logger",
        "uneven",
        "short dropout",
        "many short walks",
        "many restarts",
        "one restart",
        "restart from earlier",
        "blocks swapped",
        "one late row",
        "one early row",
        "newest first",
        "shuffled",
    ],
)
def test_what_starts_a_new_sequence(t, sequences):
    gap = timeline.default_gap(t)
    order, seq = timeline.arrange(t, timeline.walks_of(t, None, gap), gap)
    assert seq[-1] + 1 == sequences
    assert (np.diff(t[order])[np.diff(seq) == 0] > 0).all()


def test_the_gap_can_be_given(read):
    assert read(with_times([0, 0.5, 4, 4.5]), gap=2).seq.tolist() == [0, 0, 1, 1]
