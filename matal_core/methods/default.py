"""The default method: segments where the recording measures its motion, and transport where it does not."""

from __future__ import annotations

from matal_core.inference.problem import Problem
from matal_core.inference.result import FitResult
from matal_core.progress import OnProgress
from matal_core.proposals.transport.by_level import solve_by_level
from matal_core.proposals.transport.solve import solve as by_transport


def solve(problem: Problem, progress: OnProgress) -> FitResult:
    if problem.odometry is None or not problem.odometry.rigid:
        return solve_by_level(problem, progress) or by_transport(problem, progress)
    from matal_core.proposals.segments import solve as by_segments  # slow to import

    return by_segments(problem, progress) or by_transport(problem, progress)
