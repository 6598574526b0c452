"""The verdict on a fit, in plain words."""

from __future__ import annotations

from collections.abc import Sequence

from matal_core.evaluation.doubt import Assessment
from matal_core.pins import Pin
from matal_core.plan import Plan


def judge(assessment: Assessment, plan: Plan, pins: Sequence[Pin]) -> tuple[str, list[str], list[str]]:
    if assessment.scores["certainty"] < 2.5:
        return "ambiguous", ["Another placement fits about as well."], ["Pin one of the suggested frames."]
    return "trusted", ["No other placement fits nearly as well."], []
