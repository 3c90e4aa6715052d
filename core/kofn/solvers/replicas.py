"""Simulated annealing of many reads side by side, so that one vector instruction serves several."""

import functools
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from kofn.runtime.kernels import kernel

LANES = 64
TABLE_SIZE = 1 << 15
_CACHE_LINE = 64


@functools.cache
def thresholds() -> np.ndarray:
    """Quantiles of the exponential distribution, shuffled. Metropolis accepts a rise below T times one."""
    table = np.random.default_rng(0).permutation(-np.log((np.arange(TABLE_SIZE) + 0.5) / TABLE_SIZE))
    return np.r_[table, table[:LANES]].astype(np.float32)


class Replicas:
    """64 independent copies of the Ising model Σ h_i s_i + Σ J_ij s_i s_j, in single precision.

    Args:
        fields: h, one for each spin.
        couplers: A row (i, j) for each coupling.
        couplings: J, one for each of those rows.
        rng: Draws the first spins and every later move.

    Attributes:
        count: The number of copies.
        spins: ±1, with a row for each spin and a column for each copy.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> pair = Replicas(np.array([1.0, 0.0]), np.array([[0, 1]]), np.array([0.5]), rng)
        >>> pair.sweep(np.geomspace(0.1, 20, 50))
        >>> pair.spins.mean(axis=1).tolist()
        [-1.0, 1.0]
    """

    count = LANES

    def __init__(
        self, fields: np.ndarray, couplers: np.ndarray, couplings: np.ndarray, rng: np.random.Generator
    ) -> None:
        ends = couplers.ravel()
        rows = np.argsort(ends, kind="stable")
        self._model = (
            fields.astype(np.float32),
            np.r_[0, np.cumsum(np.bincount(ends, minlength=len(fields)))].astype(np.uint32),
            couplers[:, ::-1].ravel()[rows].astype(np.uint32),
            couplings.repeat(2)[rows].astype(np.float32),
        )
        self._rng = rng
        self.spins = _aligned_rows(len(fields))
        self.spins[:] = rng.choice(np.array([-1, 1], np.float32), self.spins.shape)

    def sweep(self, inverse_temperatures: np.ndarray) -> None:
        """Offer every spin of every copy one Metropolis flip at each of these."""
        shape = (len(inverse_temperatures), len(self.spins))
        offsets = self._rng.integers(TABLE_SIZE, size=shape, dtype=np.uint16)
        _sweep(
            self.spins, *self._model, (0.5 / inverse_temperatures).astype(np.float32), thresholds(), offsets
        )

    def improved(self, spins: np.ndarray) -> np.ndarray:
        """These spins, with every cluster taken over from a copy where that lowers their energy."""
        best, copies = spins.astype(np.float32), np.ascontiguousarray(self.spins.T)
        queue, seen = np.empty(len(best), np.uint32), np.empty(len(best), np.int64)
        _take_clusters(best, copies, *self._model, queue, seen)
        return best


def _aligned_rows(count: int) -> np.ndarray:
    """Rows of LANES that start on a cache line, which saves a third of the time."""
    memory = np.empty((count + 1) * LANES, np.float32)
    first = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[first : first + count * LANES].reshape(count, LANES)


@intrinsic
def _row_on_stack(typing_context: Any) -> Any:
    """LANES floats that no array can overlap, so that the compiler keeps them in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(numba.float32), size=LANES)

    return numba.types.CPointer(numba.float32)(), generate


@kernel
def _sweep(
    spins: np.ndarray,
    fields: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    couplings: np.ndarray,
    half_temperatures: np.ndarray,
    thresholds: np.ndarray,
    offsets: np.ndarray,
) -> None:
    felt = _row_on_stack()
    for sweep, half_temperature in enumerate(half_temperatures):
        for spin in range(np.uint64(len(fields))):
            field = fields[spin]
            for lane in range(LANES):
                felt[lane] = field
            for row in range(starts[spin], starts[spin + np.uint64(1)]):
                coupling, neighbour = couplings[row], neighbours[row]
                for lane in range(LANES):
                    felt[lane] += coupling * spins[neighbour, lane]
            offset = np.uint64(offsets[sweep, spin])
            for lane in range(LANES):
                allowed = half_temperature * thresholds[offset + np.uint64(lane)]
                felt[lane] = felt[lane] * spins[spin, lane] + allowed
            for lane in range(LANES):
                value = spins[spin, lane]
                spins[spin, lane] = -value if felt[lane] > 0 else value


@kernel
def _take_clusters(
    best: np.ndarray,
    copies: np.ndarray,
    fields: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    couplings: np.ndarray,
    queue: np.ndarray,
    seen: np.ndarray,
) -> None:
    """A cluster is a connected set of spins on which `best` and a copy all differ, or all agree.

    One that agrees is where `best` differs from the copy's mirror image, which is as good without fields.
    """
    for spin in range(len(best)):
        seen[spin] = -1
    for number in range(len(copies)):
        copy = copies[number]
        for root in range(len(best)):
            if seen[root] >= number * len(best):
                continue
            cluster, overlap = number * len(best) + root, best[root] * copy[root]
            seen[root], queue[0], size, done, half_gain = cluster, root, 1, 0, 0.0
            while done < size:
                spin = queue[done]
                done += 1
                half_gain += fields[spin] * best[spin]
                for row in range(starts[spin], starts[spin + 1]):
                    other = neighbours[row]
                    if seen[other] < number * len(best) and best[other] * copy[other] == overlap:
                        seen[other], queue[size] = cluster, other
                        size += 1
                    elif seen[other] != cluster:
                        half_gain += couplings[row] * best[spin] * best[other]
            if half_gain > 0:
                for place in range(size):
                    best[queue[place]] = -best[queue[place]]
