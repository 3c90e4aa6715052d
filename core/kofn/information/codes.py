"""Binned columns in the layout that the counting kernels read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LANES = 64
MAX_LEVELS = 255

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts a cache line. A vector load that spans two lines takes twice as long."""
    size = math.prod(shape) * dtype.itemsize
    buffer = np.zeros(size + _CACHE_LINE, np.uint8)
    return buffer[-buffer.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Codes:
    """Bin numbers in tiles of 64 columns, so that one sample's 64 codes are one vector load.

    Attributes:
        tiles: uint8, indexed [column // 64, sample, column % 64].
        levels: The number of bins that each column uses; all are occupied.
        observed: The share of each column's cells that were not gaps.
        middles: The value that closes each column's lower half: its median, or the value below if that cuts
            it more evenly.
    """

    tiles: np.ndarray
    levels: np.ndarray
    observed: np.ndarray
    middles: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, n_columns: int) -> "Codes":
        tiles = aligned_zeros((-(-n_columns // LANES), n_samples, LANES), np.dtype(np.uint8))
        return cls(tiles, np.ones(n_columns, np.int64), np.ones(n_columns), np.zeros(n_columns))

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
        return Codes(taken.tiles, self.levels[columns], self.observed[columns], self.middles[columns])

    def to_array(self) -> np.ndarray:
        """Samples x columns."""
        return self.tiles.transpose(1, 0, 2).reshape(self.n_samples, -1)[:, : self.n_columns].copy()
