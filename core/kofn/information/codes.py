"""Binned columns in the layout that the counting kernels read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LANES = 64
MAX_LEVELS = 255


@dataclass(frozen=True)
class Codes:
    """Bin numbers in tiles of 64 columns, so that one sample's 64 codes are one vector load.

    Attributes:
        tiles: uint8, indexed [column // 64, sample, column % 64].
        levels: The number of bins that each column uses; all are occupied.
        observed: The share of each column's cells that were not gaps.
    """

    tiles: np.ndarray
    levels: np.ndarray
    observed: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, n_columns: int) -> "Codes":
        shape = (-(-n_columns // LANES), n_samples, LANES)
        # Aligned, so that a sample's codes lie in one cache line.
        buffer = np.zeros(math.prod(shape) + LANES, np.uint8)
        tiles = buffer[-buffer.ctypes.data % LANES :][: math.prod(shape)].reshape(shape)
        return cls(tiles, np.ones(n_columns, np.int64), np.ones(n_columns))

    @property
    def n_samples(self) -> int:
        return self.tiles.shape[1]

    @property
    def n_columns(self) -> int:
        return len(self.levels)

    def column(self, index: int) -> np.ndarray:
        return self.tiles[index // LANES, :, index % LANES].copy()

    def rows(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        """[column, sample]."""
        tiles, lanes = np.divmod(np.asarray(columns, int), LANES)
        return self.tiles[tiles, :, lanes]

    def take(self, columns: Sequence[int] | np.ndarray) -> "Codes":
        taken = Codes.empty(self.n_samples, len(columns))
        tiles, lanes = np.divmod(np.arange(len(columns)), LANES)
        taken.tiles[tiles, :, lanes] = self.rows(columns)
        taken.levels[:], taken.observed[:] = self.levels[columns], self.observed[columns]
        return taken

    def to_array(self) -> np.ndarray:
        """Samples x columns."""
        return self.tiles.transpose(1, 0, 2).reshape(self.n_samples, -1)[:, : self.n_columns].copy()
