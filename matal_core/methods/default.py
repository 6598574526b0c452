"""The default method: segments where the recording measures its motion, and transport where it does not."""

from __future__ import annotations

from matal_core.inference.problem import Problem
from matal_core.inference.result import FitResult
from matal_core.progress import OnProgress
from matal_core.proposals.segments import solve as by_segments
from matal_core.proposals.transport.by_level import solve_by_level
from matal_core.proposals.transport.solve import solve as by_transport


def solve(problem: Problem, progress: OnProgress) -> FitResult:
    rigid = problem.odometry is not None and problem.odometry.rigid
    found = by_segments(problem, progress) if rigid else solve_by_level(problem, progress)
    return found or by_transport(problem, progress)
