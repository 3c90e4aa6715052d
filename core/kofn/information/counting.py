"""The counting kernels.

Samples are sorted into groups that agree on the columns already in a subset, and within a group into
one cell for each class. One pass over a cell counts four levels of 64 further columns at once. Every
entropy follows from sums of c log2 c over those counts.

The two inner loops are LLVM vector code, because Numba's own loops keep their counters in memory.
LLVM lowers the vectors to whatever width the processor has. Numba keys its cache on this file alone,
which is why they live beside the kernels.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from kofn.information.codes import LANES
from kofn.information.vectors import INT8, INT32, INT64, broadcast, call, pointer
from kofn.runtime.kernels import kernel

_BYTE_COUNTER_LIMIT = 255
_LEVELS_A_PASS = 4
_SAMPLES_A_STEP = 16


class Groupings(NamedTuple):
    """Ways to sort the samples, one a row.

    Attributes:
        samples: Sample numbers in cell order, then a vector's worth of slack.
        cell_ends: Where each cell ends in `samples`. The last cell in use ends at the sample count.
        ends_group: Whether each cell is the last of its group.
    """

    samples: np.ndarray
    cell_ends: np.ndarray
    ends_group: np.ndarray


class Scale(NamedTuple):
    """How many times each sample counts (alike within a class), and c log2 c up to their total."""

    weights: np.ndarray
    c_log_c: np.ndarray


def group_by_class(classes: np.ndarray) -> Groupings:
    """All samples as one group."""
    samples = np.r_[np.argsort(classes, kind="stable"), np.zeros(_SAMPLES_A_STEP)].astype(np.uint32)
    ends = np.cumsum(np.bincount(classes), dtype=np.int64)
    return Groupings(samples[None], ends[None], (ends == len(classes))[None])


@intrinsic
def _copy_matches(
    typing: Any, samples: Any, codes: Any, out: Any, start: Any, stop: Any, level: Any, at: Any
) -> Any:
    """Copy those of samples[start:stop] whose code is `level` to out[at:], and return where they end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, keys, target = (pointer(context, builder, signature, arguments, i) for i in range(3))
        start, stop, level, at = arguments[3:]
        narrow, wide = (ir.VectorType(kind, _SAMPLES_A_STEP) for kind in (INT8, INT32))
        mask_bits = ir.IntType(_SAMPLES_A_STEP)
        wanted = broadcast(builder, level, narrow)
        filled = cgutils.alloca_once_value(builder, at)

        def vector_at(data: Any, offset: Any, vector: Any) -> Any:
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        with cgutils.for_range_slice(builder, start, stop, INT64(_SAMPLES_A_STEP)) as (position, _):
            left = broadcast(builder, builder.sub(stop, position), wide)
            keep = builder.and_(
                builder.icmp_unsigned("==", builder.load(vector_at(keys, position, narrow), align=1), wanted),
                builder.icmp_unsigned("<", wide(list(range(_SAMPLES_A_STEP))), left),
            )
            loaded = builder.load(vector_at(source, position, wide), align=4)
            kept = call(builder, "llvm.experimental.vector.compress.v16i32", wide, loaded, keep, wide(None))
            builder.store(kept, vector_at(target, builder.load(filled), wide), align=4)
            count = builder.zext(builder.ctpop(builder.bitcast(keep, mask_bits)), INT64)
            builder.store(builder.add(builder.load(filled), count), filled)
        return builder.load(filled)

    return numba.int64(samples, codes, out, *[numba.int64] * 4), generate


@intrinsic
def _add_counts(typing: Any, tile: Any, samples: Any, counts: Any, start: Any, stop: Any, base: Any) -> Any:
    """For the four levels above `base`, add to counts[level, lane] the samples[start:stop] at or above it.

    That count is the sum of min(code, level) less the sum of min(code, level - 1). For up to 255 samples
    it stays right when the byte sums wrap.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        codes, order, totals = (pointer(context, builder, signature, arguments, i) for i in range(3))
        start, stop, base = arguments[3:]
        narrow, wide = (ir.VectorType(kind, LANES) for kind in (INT8, INT32))
        rows = builder.bitcast(codes, narrow.as_pointer())
        floor = broadcast(builder, base, narrow)
        tallies = [cgutils.alloca_once_value(builder, narrow(None)) for _ in range(_LEVELS_A_PASS)]
        steps = range(1, _LEVELS_A_PASS + 1)
        caps = [call(builder, "llvm.uadd.sat.v64i8", narrow, floor, narrow([step] * LANES)) for step in steps]
        with cgutils.for_range(builder, stop, start=start) as loop:
            sample = builder.zext(builder.load(builder.gep(order, [loop.index])), INT64)
            row = builder.load(builder.gep(rows, [sample]), align=1)
            row = call(builder, "llvm.umax.v64i8", narrow, row, floor)
            for cap, tally in zip(caps, tallies, strict=True):
                capped = call(builder, "llvm.umin.v64i8", narrow, row, cap)
                builder.store(builder.add(builder.load(tally), capped), tally)
        below = broadcast(builder, builder.mul(base, builder.sub(stop, start)), narrow)
        for step, tally in enumerate(tallies, start=1):
            from_here = builder.zext(builder.sub(builder.load(tally), below), wide)
            below = builder.load(tally)
            target = builder.gep(builder.bitcast(totals, wide.as_pointer()), [builder.add(base, INT64(step))])
            builder.store(builder.add(builder.load(target, align=4), from_here), target, align=4)
        return context.get_dummy_value()

    return numba.void(tile, samples, counts, *[numba.int64] * 3), generate


@kernel
def refine(parent: Groupings, tiles: np.ndarray, levels: np.ndarray, first: int, last: int) -> Groupings:
    """Split the groups of `parent`'s one row by each of the columns from `first` up to `last`."""
    n_samples = tiles.shape[1]
    samples, cell_ends, ends_group = parent.samples[0], parent.cell_ends[0], parent.ends_group[0]
    most_cells = 0
    for column in range(first, last):
        most_cells = max(most_cells, min(n_samples, len(cell_ends) * levels[column]))
    refined = Groupings(
        np.empty((last - first, len(samples)), np.uint32),
        np.zeros((last - first, most_cells), np.int64),
        np.zeros((last - first, most_cells), np.bool_),
    )
    codes = np.empty(len(samples), np.uint8)
    for row in range(last - first):
        source = tiles[(first + row) // LANES, :, (first + row) % LANES]
        for position in range(n_samples):
            codes[position] = source[samples[position]]
        out = refined.samples[row]
        filled = n_cells = 0
        for level in range(levels[first + row]):
            start = cell = 0
            while start < n_samples:
                end = _copy_matches(samples, codes, out, start, cell_ends[cell], level, filled)
                if end > filled:
                    refined.cell_ends[row, n_cells] = filled = end
                    n_cells += 1
                if ends_group[cell] and n_cells:
                    refined.ends_group[row, n_cells - 1] = True
                start = cell_ends[cell]
                cell += 1
    return refined


@kernel
def score_columns(
    tiles: np.ndarray, levels: np.ndarray, groupings: Groupings, first: int, last: int, scale: Scale
) -> np.ndarray:
    """Sums of c log2 c for grouping g joined with each column from `first + g` up to `last`, end to end.

    Row 0 is over the counts of (group, column), and row 1 over those of (group, column, class).
    """
    n_groupings = len(groupings.samples)
    sums = np.empty((2, n_groupings * (last - first) - n_groupings * (n_groupings - 1) // 2))
    # Tiles outermost: one stays in the cache while every grouping reads it.
    for tile in range(first // LANES, (last + LANES - 1) // LANES):
        origin, high = tile * LANES, min(last, (tile + 1) * LANES)
        tile_levels = levels[high - 1]
        for column in range(max(first, origin), high):
            tile_levels = max(tile_levels, levels[column])
        written = 0
        for g in range(min(n_groupings, high - first)):
            low = max(first + g, origin)
            by_lane = _score_tile(tiles[tile], tile_levels, low - origin, high - origin, groupings, g, scale)
            for column in range(low, high):
                for row in range(2):
                    sums[row, written + column - first - g] = by_lane[row, column - origin]
            written += last - first - g
    return sums


@kernel
def _score_tile(
    tile: np.ndarray, levels: int, low: int, high: int, groupings: Groupings, g: int, scale: Scale
) -> np.ndarray:
    samples, c_log_c = groupings.samples[g], scale.c_log_c
    lanes = range(np.uint64(low), np.uint64(high))
    # Row t of each counts the codes from t up, so a level's own count is a difference of two rows.
    in_cell = np.zeros((levels + _LEVELS_A_PASS + 1, LANES), np.uint32)
    in_group = np.zeros((levels + _LEVELS_A_PASS + 1, LANES), np.uint32)
    sums = np.zeros((2, LANES))
    start = group_size = cell = 0
    from_lone_samples = 0.0
    while start < len(tile):
        end = groupings.cell_ends[g, cell]
        for base in range(0, levels - 1, _LEVELS_A_PASS):
            for chunk in range(start, end, _BYTE_COUNTER_LIMIT):
                _add_counts(tile, samples, in_cell, chunk, min(end, chunk + _BYTE_COUNTER_LIMIT), base)
        weight = scale.weights[samples[start]]
        if weight != 1:
            for level in range(1, levels):
                for lane in range(LANES):
                    in_cell[level, lane] *= weight
        group_size += weight * (end - start)
        if end - start > 1:
            _add_c_log_c(in_cell, weight * (end - start), levels, lanes, c_log_c, sums, 1)
        else:
            from_lone_samples += c_log_c[weight]
        for level in range(1, levels):
            for lane in range(LANES):
                in_group[level, lane] += in_cell[level, lane]
                in_cell[level, lane] = 0
        if groupings.ends_group[g, cell]:
            _add_c_log_c(in_group, group_size, levels, lanes, c_log_c, sums, 0)
            for level in range(1, levels):
                for lane in range(LANES):
                    in_group[level, lane] = 0
            group_size = 0
        start = end
        cell += 1
    for lane in range(LANES):
        sums[1, lane] += from_lone_samples
    return sums


@numba.njit(inline="always")
def _add_c_log_c(
    from_level: np.ndarray,
    size: int,
    levels: int,
    lanes: range,
    c_log_c: np.ndarray,
    sums: np.ndarray,
    row: int,
) -> None:
    for base in range(np.uint64(1), np.uint64(max(levels, 2)), np.uint64(_LEVELS_A_PASS)):
        for lane in lanes:
            total = c_log_c[np.uint32(size - from_level[1, lane])] if base == 1 else 0.0
            for step in range(_LEVELS_A_PASS):
                level = base + np.uint64(step)
                total += c_log_c[np.uint32(from_level[level, lane] - from_level[level + np.uint64(1), lane])]
            sums[row, lane] += total
