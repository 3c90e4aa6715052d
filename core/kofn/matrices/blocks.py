"""Passes over a table, a block of columns at a time."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from kofn.runtime.threads import parallel_map

Outcome = TypeVar("Outcome")

# A block of floats and its scratch copies fit in a core's cache.
_BLOCK_CELLS = 1 << 17
# Narrower blocks of a table that is stored by rows would waste most of each cache line.
_LEAST_WIDTH = 16
_MOST_BLOCK_CELLS = 1 << 20
# Threads cost more than they save on a smaller pass.
LEAST_THREADED_CELLS = 1 << 21

# glibc returns freed memory to the system unless it has seen a larger piece freed, and every block of a pass
# would then fault its pages in again. That took 40% of a first large fit. This piece is never touched.
np.empty(2 * _MOST_BLOCK_CELLS)


def map_blocks(
    function: Callable[[np.ndarray], Outcome], columns: np.ndarray, n_samples: int, label: str
) -> list[Outcome]:
    """Apply `function` to `columns` in blocks, which are the same on any number of threads."""
    width = max(_BLOCK_CELLS // n_samples, min(_LEAST_WIDTH, _MOST_BLOCK_CELLS // n_samples), 1)
    blocks = [columns[start : start + width] for start in range(0, len(columns), width)]
    if len(columns) * n_samples < LEAST_THREADED_CELLS:
        return [function(block) for block in blocks]
    return parallel_map(function, blocks, label)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Sums in BLAS depend on its threads, which also spin while kofn's own have work."""
    is_limited = all(library.num_threads == 1 for library in _blas().lib_controllers)
    with nullcontext() if is_limited else _blas().limit(limits=1):
        yield


@functools.cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes as long as a small selection, so it is done once."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController().select(user_api="blas")
