"""The quick first look of the scan for synergy, among features cut in two.

Samples are sorted by class and each class starts a new word, so one AND and one population count give a
cell of the contingency table for 32 samples. The synergy of two features is the information between them
within the classes, less that over all samples. Here chi-squares stand in for both, as they need no logarithm.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from kofn.information.vectors import INT32, INT64, broadcast, call, pointer
from kofn.runtime.kernels import kernel

WORD = 32
TILE = 64


@intrinsic
def _count_ones(typing: Any, word: Any) -> Any:
    return numba.uint32(numba.uint32), lambda context, builder, signature, words: builder.ctpop(words[0])


@intrinsic
def _score_tile(
    typing: Any, planes: Any, masks: Any, ends: Any, scores: Any, mask: Any, tile: Any, least: Any
) -> Any:
    """Write the score of one mask with each feature of a tile to `scores`, and say if any is over `least`.

    `planes` and `masks` are each a pair of the `bits` and the `margins` that `best_partners` describes.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def arrays(position: int) -> list[Any]:
            pair = zip(
                signature.args[position], cgutils.unpack_tuple(builder, arguments[position]), strict=True
            )
            return [context.make_array(kind)(context, builder, value) for kind, value in pair]

        (bits, margins), (mask_bits, mask_margins) = arrays(0), arrays(1)
        class_ends, out = (pointer(context, builder, signature, arguments, i) for i in (2, 3))
        mask, tile, least = arguments[4:]
        n_words, n_rows = (builder.extract_value(array.shape, 1) for array in (bits, margins))
        n_classes = builder.sub(n_rows, INT64(1))
        whole, real = ir.VectorType(INT32, TILE), ir.VectorType(ir.FloatType(), TILE)
        start, score, count, total = (
            cgutils.alloca_once_value(builder, zero)
            for zero in (INT64(0), real(None), whole(None), whole(None))
        )

        def of_tile(array: Any, kind: Any, length: Any, row: Any) -> Any:
            index = builder.add(builder.mul(tile, length), row)
            return builder.load(builder.gep(builder.bitcast(array.data, kind.as_pointer()), [index]), align=4)

        def of_mask(array: Any, kind: Any, length: Any, row: Any) -> Any:
            index = builder.add(builder.mul(builder.udiv(mask, INT64(TILE)), length), row)
            index = builder.add(builder.mul(index, INT64(TILE)), builder.urem(mask, INT64(TILE)))
            return broadcast(builder, builder.load(builder.gep(array.data, [index])), kind)

        def increase(variable: Any, amount: Any) -> None:
            builder.store(builder.add(builder.load(variable), amount), variable)

        def add_chi_square(label: Any, together: Any) -> None:
            length = builder.add(n_rows, n_rows)
            rows = [builder.add(builder.add(label, label), INT64(i)) for i in (0, 1)]
            ones, weight = (of_mask(mask_margins, real, length, row) for row in rows)
            shares, precisions = (of_tile(margins, real, length, row) for row in rows)
            counted = builder.sitofp(builder.load(together), real)
            excess = multiply_add(builder.fneg(ones), shares, counted)
            scaled = builder.fmul(builder.fmul(weight, precisions), excess)
            builder.store(multiply_add(scaled, excess, builder.load(score)), score)

        def multiply_add(*operands: Any) -> Any:
            return call(builder, f"llvm.fmuladd.v{TILE}f32", real, *operands)

        def is_any_over() -> Any:
            over = builder.fcmp_ordered(">", builder.load(score), broadcast(builder, least, real))
            return call(builder, f"llvm.vector.reduce.or.v{TILE}i1", ir.IntType(1), over)

        with cgutils.for_range(builder, n_classes) as label:
            end = builder.load(builder.gep(class_ends, [label.index]))
            builder.store(whole(None), count)
            with cgutils.for_range(builder, end, start=builder.load(start)) as word:
                theirs = of_tile(bits, whole, n_words, word.index)
                shared = builder.and_(theirs, of_mask(mask_bits, whole, n_words, word.index))
                increase(count, call(builder, f"llvm.ctpop.v{TILE}i32", whole, shared))
            builder.store(end, start)
            increase(total, builder.load(count))
            add_chi_square(label.index, count)
        passes = cgutils.alloca_once_value(builder, cgutils.false_bit)
        with builder.if_then(is_any_over()):  # The last term only lowers a score.
            add_chi_square(n_classes, total)
            builder.store(builder.load(score), builder.bitcast(out, real.as_pointer()), align=4)
            builder.store(is_any_over(), passes)
        return builder.load(passes)

    return numba.boolean(planes, masks, ends, scores, numba.int64, numba.int64, numba.float32), generate


@kernel
def best_partners(
    planes: tuple[np.ndarray, np.ndarray],
    class_ends: np.ndarray,
    sizes: np.ndarray,
    order: int,
    jobs: np.ndarray,
    gate: float,
    found: np.ndarray,
    best: np.ndarray,
    masks: tuple[np.ndarray, np.ndarray],
    scores: np.ndarray,
) -> None:
    """For each first feature, keep the later ones that make the highest-scoring groups above `gate`.

    A triple is scored as a pair: the parity of its first two, which is the mask, and its third.

    Args:
        planes: The `bits`, as uint32 [tile, word, feature in the tile], and the `margins`, as float32
            [tile, class or all, the share of ones or one over their variance, feature].
        class_ends: The word at which each class ends.
        sizes: Each class's samples, and then all of them, as float32.
        jobs: For triples, the first features. For pairs, tiles of them.
        found: Gets [first, slot, the second and the last feature]; for a pair, the first is the second.
        best: The slots' scores, which start at `gate`. They are kept in rising order.
        masks: Scratch like `planes`. Its margins are the number of ones, and the weight of that chi-square.
        scores: Scratch for one tile.
    """
    bits = planes[0]
    n_features, n_slots = best.shape
    for job in jobs:
        low = job * TILE if order == 2 else job + 1
        high = min(low + TILE, n_features) if order == 2 else n_features
        for tile in range(low // TILE, (high - 1) // TILE + 1):
            _make_masks(bits, class_ends, sizes, np.float32(gate), job if order == 3 else -1, tile, masks)
        # Tiles outermost: one stays in the cache while every mask reads it.
        for tile in range(low // TILE, len(bits)):
            end = min(n_features, (tile + 1) * TILE)
            for second in range(low, min(high, end - 1)):
                first = np.uint64(second if order == 2 else job)
                if not _score_tile(planes, masks, class_ends, scores, second, tile, best[first, 0]):
                    continue
                for last in range(max(second + 1, tile * TILE), end):
                    score = scores[last - tile * TILE]
                    slot = 0
                    while slot < n_slots and score > best[first, slot]:
                        if slot:
                            best[first, slot - 1] = best[first, slot]
                            found[first, slot - 1, 0] = found[first, slot, 0]
                            found[first, slot - 1, 1] = found[first, slot, 1]
                        best[first, slot] = score
                        found[first, slot, 0] = second
                        found[first, slot, 1] = last
                        slot += 1


@numba.njit(inline="always")
def _make_masks(
    bits: np.ndarray,
    class_ends: np.ndarray,
    sizes: np.ndarray,
    gate: float,
    first: int,
    tile: int,
    masks: tuple[np.ndarray, np.ndarray],
) -> None:
    """The parities of a tile's features with `first`; with -1, the features themselves."""
    mask_bits, margins = masks
    n_classes = len(class_ends)
    for label in range(n_classes + 1):
        for lane in range(TILE):
            margins[tile, label, 0, lane] = 0
    start = 0
    for label in range(n_classes):
        for word in range(np.uint64(start), np.uint64(class_ends[label])):
            flips = bits[first // TILE, word, first % TILE] if first >= 0 else np.uint32(0)
            for lane in range(TILE):
                mask_bits[tile, word, lane] = bits[tile, word, lane] ^ flips
                ones = np.float32(_count_ones(mask_bits[tile, word, lane]))
                margins[tile, label, 0, lane] += ones
                margins[tile, n_classes, 0, lane] += ones
        start = class_ends[label]
    for label in range(n_classes + 1):
        size = sizes[label]
        # Not all of the last is taken off: near a correlation of 1, a chi-square understates a change.
        weight = size if label < n_classes else min(gate - size, np.float32(0))
        for lane in range(TILE):
            ones = margins[tile, label, 0, lane]
            margins[tile, label, 1, lane] = weight / (ones * (size - ones) + np.float32(0.5))
