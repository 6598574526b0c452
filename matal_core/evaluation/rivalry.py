"""Where the plausible placements differ, and which pins would settle it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from matal_core.inference.evidence import Poses
from matal_core.inference.hypotheses import LOST, RIVAL
from matal_core.inference.problem import PinRegion
from matal_core.inference.result import FitResult
from matal_core.sequences import spread_rows
from matal_core.space.state_space import StateSpace

PLAUSIBLE = 0.08  # a placement that trails by 3.2 standard errors
MOST_PLACEMENTS = 8
SUGGESTIONS = 12


def distances(a: np.ndarray, b: np.ndarray, space: StateSpace) -> np.ndarray:
    """Between (..., 2) positions on the sheet. Another level is at least the floor's size away."""
    sheet = space.sheet
    flat = np.linalg.norm(sheet.to_plan(a) - sheet.to_plan(b), axis=-1)
    return np.hypot(flat, space.size * (sheet.level_at(a) != sheet.level_at(b)))


def anywhere(poses: Poses, space: StateSpace) -> np.ndarray:
    """The radius round each pose that holds nearly all of the floor."""
    return np.quantile(space.grid.straight, 0.97, axis=1)[space.grid.cell_at(poses.position)].clip(space.size)


class Rivalry:
    """How a result's placements compare.

    Attributes:
        rivals: The plausible placements that differ from the best as a whole, the likeliest first.
        disagreement: (rows,) the distance from the best within which nine tenths of the plausibility lie.
    """

    def __init__(self, result: FitResult, space: StateSpace) -> None:
        self._result, self._space, weight = result, space, result.plausibility
        self._positions = np.array([poses.position for poses in result.placements])
        apart = distances(self._positions, self._positions[0], space)
        elsewhere = [
            n for n in np.argsort(-weight, kind="stable").tolist() if apart[n].mean() > RIVAL * space.size
        ]
        self.rivals = [n for n in elsewhere if weight[n] > PLAUSIBLE]
        self._kept = [0, *(self.rivals or elsewhere[:1])][:MOST_PLACEMENTS]
        order = np.argsort(apart, 0)
        within = (np.cumsum(weight[order], 0) < 0.9 * weight.sum()).sum(0)
        self.disagreement = np.take_along_axis(apart, order, 0)[within, np.arange(apart.shape[1])]

    def kept(self, verdict: str) -> list[int]:
        """The placements that the user may pick from."""
        return self._kept if verdict == "ambiguous" else [0]

    def worth_pinning(self, pins: Sequence[PinRegion]) -> np.ndarray:
        """Rows of the readings whose pins would settle most, best first.

        Each is where the plausible placements differ most, among the pairs of them that the earlier ones
        would not tell apart. After those they go where the radius is widest and no pin is near.
        """
        grid, best, weight = self._space.grid, self._result.placements[0], self._result.plausibility
        tried = spread_rows(len(best.rows), 600)
        positions, radius = self._positions[:, tried], best.radius[tried].clip(1e-6, grid.size)
        told_apart = (distances(positions[:, None], positions, self._space) / (2 * LOST * grid.size)).clip(
            max=1
        ) ** 2
        open_pairs, cells = np.outer(weight, weight) / weight.sum() ** 2, grid.cell_at(positions[0])
        # A lone step far from the rest is more likely misplaced than telling.
        company = np.minimum((grid.walking[np.ix_(cells, cells)] < 0.15 * grid.size).mean(1) / 0.03, 1)
        pinned = grid.cell_at(np.reshape([pin.region[0] for pin in pins if len(pin.region) == 1], (-1, 2)))
        room = grid.walking[np.ix_(pinned, cells)].min(0) if len(pinned) else grid.walking[:, cells].mean(0)
        chosen: list[int] = []
        for _ in range(min(SUGGESTIONS, len(tried))):
            need = 0.1 * radius / np.median(radius) + np.tensordot(open_pairs, told_apart, 2)
            merit = company * np.minimum(room / grid.size, 1.5) * need
            merit[chosen] = -1
            chosen.append(int(merit.argmax()))
            open_pairs = open_pairs * (1 - told_apart[..., chosen[-1]])
            room = np.minimum(room, grid.walking[cells[chosen[-1]], cells])
        return best.rows[tried[chosen]]

    def in_words(self) -> str:
        """How the likeliest rival differs."""
        best, rival = self._positions[[0, self.rivals[0]]]
        moved = distances(best, rival, self._space) > RIVAL * self._space.size
        if moved.mean() > 0.6:
            return "The walk fits about as well when it is laid on the plan another way."
        here, where = self._place_in_words(best[moved])
        there, _ = self._place_in_words(rival[moved][where])
        if here == there:
            return f"The frames in {here} fit about as well the other way round."
        return f"The frames placed in {here} fit about as well in {there}."

    def _place_in_words(self, positions: np.ndarray) -> tuple[str, np.ndarray]:
        """The commonest zone of some positions, or their side of the plan, and which of them lie there."""
        sheet, plan = self._space.sheet, self._space.plan
        zones = sheet.zone_at(positions)
        inside = zones == (zone := np.bincount(zones + 1).argmax() - 1)
        east, north = np.median(sheet.to_plan(positions[inside]), 0) - plan.floor.centroid.coords[0]
        side = ("east", "north", "west", "south")[round(np.arctan2(north, east) / (np.pi / 2)) % 4]
        level = plan.levels[np.bincount(sheet.level_at(positions[inside])).argmax()].name
        place = f'"{plan.zones[zone].name}"' if zone >= 0 else f"the {side}"
        return place + f' on "{level}"' * (len(plan.levels) > 1), inside
