"""How much work each effort buys."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """The sizes of a search.

    Attributes:
        all_layouts: Whether to make the less often useful layouts too.
        starts, kept: The matchings tried for each layout, and how many distinct ones are refined.
        generations, brood: The rounds of changes to the best placements, and the changes in each.
        coarse_steps, fine_steps: The most steps that the search and the polishing work on.
        cells: The cells of the final map.
        finalists: The placements that are polished.
        straightening: The gradient steps that even out the walk's speed.
    """

    all_layouts: bool
    starts: int
    kept: int
    generations: int
    brood: int
    coarse_steps: int
    fine_steps: int
    cells: int
    finalists: int
    straightening: int


EFFORTS = {
    "quick": Effort(False, 12, 2, 1, 6, 600, 2000, 400, 2, 60),
    "normal": Effort(True, 30, 4, 6, 24, 1000, 3600, 600, 4, 120),
    "thorough": Effort(True, 120, 10, 16, 64, 1500, 6000, 800, 6, 200),
}
