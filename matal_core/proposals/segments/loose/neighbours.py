"""The pieces that are most like each piece, so that nothing is ever pieces x pieces."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

MOST = 256  # for each piece
ROWS = 512  # pieces at a time


class Neighbours(NamedTuple):
    """Each piece's likest, which always include itself and those just before and after it.

    Attributes:
        piece, likeness: (pieces, neighbours). Likeness is 0 for those with nothing in common.
        liker: (pieces,) the share of all pieces that are more like it than the next one is.
    """

    piece: np.ndarray
    likeness: np.ndarray
    liker: np.ndarray

    @classmethod
    def of(cls, vectors: sparse.csr_array) -> Neighbours:
        """From one vector of unit length for each piece."""
        count, parts = vectors.shape[0], []
        for rows in np.split(np.arange(count), range(ROWS, count, ROWS)):
            alike, own = (vectors @ vectors[rows].toarray().T).T.clip(0), np.arange(len(rows))[:, None]
            adjacent, rank = (rows[:, None] + [-1, 0, 1]).clip(0, count - 1), -alike
            rank[own, adjacent] = -np.inf
            nearest = np.sort(rank.argpartition(min(MOST, count) - 1, 1)[:, :MOST])
            parts.append((nearest, alike[own, nearest], (alike > alike[own, adjacent[:, 2:]]).mean(1)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def lag(self) -> np.ndarray:
        """(pieces, neighbours) how many pieces later each neighbour comes."""
        return self.piece - np.arange(len(self.piece))[:, None]

    def in_other(self, segment: np.ndarray) -> np.ndarray:
        """The likeness, with 0 for the neighbours in a piece's own segment."""
        return self.likeness * (segment[self.piece] != segment[:, None])
