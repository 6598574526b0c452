import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matal_storage import Workspace
from matal_storage.spans import to_rows, to_spans
from storage.seeding import FRAMES, Site, hand_in, shuffled_walk, two_rooms

from matal_core.errors import MatalError
from matal_core.pins import Pin


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 60)))
def test_spans_give_back_their_rows(rows):
    spans = to_spans(np.array(sorted(rows), dtype=int))
    assert to_rows(spans).tolist() == sorted(rows)
    assert len(spans) == sum(row - 1 not in rows for row in rows)


def test_marks_show_in_labels_and_leave_predictions_alone(site, workspace):
    run = site.finished_run()
    predictions = workspace.results.predictions(run)
    workspace.marks.correct(site.recording, [3, 4], x=6, y=1)
    workspace.marks.pin(site.recording, [7], x=2, y=3)
    workspace.marks.exclude(site.recording, [9])

    labels = workspace.results.labels(run)

    columns = ["x", "y", "radius", "zone", "zone_confidence", "source", "excluded"]
    assert labels.loc[[3, 7, 9, 10], columns].to_numpy().tolist() == [
        [6, 1, 0, "east", 1, "correction", False],
        [2, 3, 0, "west", 1, "pin", False],
        [1, 2, 0.5, "west", 0.7, "model", True],
        [1, 2, 0.5, "west", 0.7, "model", False],
    ]
    assert len(labels) == FRAMES
    pd.testing.assert_frame_equal(workspace.results.predictions(run), predictions)


def test_a_zone_correction_never_contradicts_the_position(site, workspace):
    run = site.finished_run()
    workspace.marks.correct(site.recording, [0], zone="east")
    workspace.marks.correct(site.recording, [1], zone="west")
    moved, confirmed = workspace.results.labels(run).iloc[:2].itertuples()
    assert (moved.zone, moved.x, moved.y) == ("east", 7, 2)
    assert moved.radius == pytest.approx(math.hypot(3, 2))  # reaches the room's corners
    assert (confirmed.x, confirmed.radius, confirmed.zone_confidence) == (1, 0.5, 1)


def test_a_correction_to_a_zone_drawn_later_shows_in_older_runs(site, workspace):
    run = site.finished_run()
    workspace.marks.correct(site.recording, [0], zone="porch")
    assert workspace.results.labels(run).loc[0, ["zone", "x"]].tolist() == ["porch", 1]


def test_corrections_survive_retraining_and_the_deletion_of_runs(site, workspace):
    first = site.finished_run()
    workspace.marks.correct(site.recording, [5, 6], zone="east")
    assert workspace.results.outdated(first)
    second = workspace.runs.refit(first)
    workspace.runs.delete(first)
    hand_in(workspace, workspace.queue.claim())
    assert second.pins == [Pin(5, zone="east", last_frame=6, recording="recording")]
    assert workspace.results.labels(second.id).query("source == 'correction'").index.tolist() == [5, 6]
    assert not workspace.results.outdated(second.id)


def test_a_fit_can_set_aside_a_pin_but_not_a_correction(site, workspace):
    pin = workspace.marks.pin(site.recording, [1], x=9, y=1)
    correction = workspace.marks.correct(site.recording, [2], x=9, y=1)
    run = site.finished_run(suspect_pins=[0, 1])
    assert workspace.results.suspect_marks(run) == [pin.id, correction.id]
    assert workspace.results.labels(run).loc[[1, 2], "source"].tolist() == ["model", "correction"]


def test_a_fit_gets_the_latest_word_on_each_frame_that_is_not_excluded(site, workspace):
    workspace.marks.pin(site.recording, range(10), zone="west")
    workspace.marks.pin(site.recording, [3], x=5, y=1)
    workspace.marks.exclude(site.recording, [6, 7, 30])
    run = workspace.runs.get(site.queue())
    ranges = [(pin.frame, pin.last_frame, pin.zone or pin.x) for pin in run.pins]
    assert ranges == [(0, 2, "west"), (4, 5, "west"), (8, 9, "west"), (3, None, 5)]
    assert run.excluded == 3


def test_pins_keep_their_frames_across_files_and_rows_out_of_order(workspace):
    site = Site.create(workspace, shuffled_walk())
    pin = Pin(0, x=1.0, y=1.0, last_frame=1, recording="a.csv")
    assert workspace.marks.add_pins(site.recording, [pin])[0].rows.tolist() == [0, 1]
    workspace.marks.pin(site.recording, [4, 5], zone="east")
    assert workspace.runs.get(site.queue()).pins == [
        pin,
        Pin(4, zone="east", recording="a.csv"),
        Pin(0, zone="east", recording="b.csv"),
    ]


def test_undo_and_redo_walk_through_every_edit_and_survive_reopening(site, workspace):
    recording, states, revisions = site.recording, [], set()

    def note(marks):
        revisions.add(marks.history(recording).revision)
        return [mark.id for mark in marks.list(recording)]

    for edit in (
        lambda: None,
        lambda: workspace.marks.correct(recording, range(0, FRAMES, 2), zone="east"),
        lambda: workspace.marks.add_pins(recording, [Pin(1, 1, 1), Pin(2, zone="west")]),
        lambda: workspace.marks.remove(states[1][0]),
    ):
        edit()
        states.append(note(workspace.marks))
    assert list(map(len, states)) == [0, 1, 3, 2]

    with Workspace(workspace.path) as reopened:
        marks = reopened.marks
        for expected in states[-2::-1]:
            assert marks.undo(recording) and note(marks) == expected
        assert not marks.undo(recording) and not marks.history(recording).can_undo
        for expected in states[1:]:
            assert marks.redo(recording) and note(marks) == expected
    assert len(revisions) == 10


def test_a_new_edit_ends_redo(site, workspace):
    workspace.marks.exclude(site.recording, [1])
    workspace.marks.undo(site.recording)
    kept = workspace.marks.exclude(site.recording, [2])
    assert not workspace.marks.redo(site.recording)
    assert [mark.id for mark in workspace.marks.list(site.recording)] == [kept.id]


@pytest.mark.parametrize(
    ("rows", "place", "message"),
    [
        ([], {"zone": "west"}, "No frames"),
        ([FRAMES], {"zone": "west"}, "rows 0 to 39"),
        ([-1], {"zone": "west"}, "rows 0 to 39"),
        ([True, False], {"zone": "west"}, "whole numbers"),
        ([1], {}, "needs a position"),
        ([1], {"x": 1}, "needs a position"),
        ([1], {"x": math.nan, "y": 1}, "needs a position"),
    ],
)
def test_a_bad_mark_is_refused(site, workspace, rows, place, message):
    with pytest.raises(MatalError, match=message):
        workspace.marks.pin(site.recording, rows, **place)
    assert workspace.marks.list(site.recording) == []


def test_a_run_is_refused_if_a_marks_zone_is_gone(site, workspace):
    workspace.marks.pin(site.recording, [8], zone="east")
    workspace.plans.save(site.plan, two_rooms("kitchen"), base=1)
    with pytest.raises(MatalError, match='row 8 in the zone "east"'):
        site.queue()


def test_a_run_is_refused_if_every_frame_is_excluded(site, workspace):
    workspace.marks.exclude(site.recording, range(FRAMES))
    with pytest.raises(MatalError, match="Every frame"):
        site.queue()
