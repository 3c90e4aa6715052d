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
    typing: Any, bits: Any, margins: Any, mask: Any, own: Any, ends: Any, scores: Any, tile: Any, least: Any
) -> Any:
    """Write the score of `mask` with each feature of a tile to `scores`, and say whether any is over `least`.

    `own` has a row for each class and one for all: the ones of `mask`, and the weight of that chi-square.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        planes, theirs, words, ours, class_ends, out = (
            pointer(context, builder, signature, arguments, i) for i in range(6)
        )
        n_words, n_classes = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).nitems for i in (2, 4)
        )
        whole, real = ir.VectorType(INT32, TILE), ir.VectorType(ir.FloatType(), TILE)
        first_word = builder.mul(arguments[6], n_words)
        first_margin = builder.mul(arguments[6], builder.add(n_classes, INT64(1)))
        start, score, count, total = (
            cgutils.alloca_once_value(builder, zero)
            for zero in (INT64(0), real(None), whole(None), whole(None))
        )

        def load(data: Any, kind: Any, index: Any) -> Any:
            return builder.load(builder.gep(builder.bitcast(data, kind.as_pointer()), [index]), align=4)

        def increase(variable: Any, amount: Any) -> None:
            builder.store(builder.add(builder.load(variable), amount), variable)

        def add_chi_square(label: Any, together: Any) -> None:
            def both(data: Any, kind: Any, row: Any) -> list[Any]:
                return [load(data, kind, builder.add(builder.add(row, row), INT64(i))) for i in (0, 1)]

            ones, weight = (broadcast(builder, value, real) for value in both(ours, ir.FloatType(), label))
            shares, precisions = both(theirs, real, builder.add(first_margin, label))
            excess = builder.fsub(builder.sitofp(builder.load(together), real), builder.fmul(ones, shares))
            term = builder.fmul(builder.fmul(excess, excess), builder.fmul(weight, precisions))
            builder.store(builder.fadd(builder.load(score), term), score)

        with cgutils.for_range(builder, n_classes) as label:
            end = load(class_ends, INT64, label.index)
            builder.store(whole(None), count)
            with cgutils.for_range(builder, end, start=builder.load(start)) as word:
                plane = load(planes, whole, builder.add(first_word, word.index))
                shared = builder.and_(plane, broadcast(builder, load(words, INT32, word.index), whole))
                increase(count, call(builder, f"llvm.ctpop.v{TILE}i32", whole, shared))
            builder.store(end, start)
            increase(total, builder.load(count))
            add_chi_square(label.index, count)
        add_chi_square(n_classes, total)
        builder.store(builder.load(score), builder.bitcast(out, real.as_pointer()), align=4)
        over = builder.fcmp_ordered(">", builder.load(score), broadcast(builder, arguments[7], real))
        return call(builder, f"llvm.vector.reduce.or.v{TILE}i1", ir.IntType(1), over)

    return numba.boolean(bits, margins, mask, own, ends, scores, numba.int64, numba.float32), generate


@kernel
def best_partners(
    features: np.ndarray,
    bits: np.ndarray,
    margins: np.ndarray,
    class_ends: np.ndarray,
    sizes: np.ndarray,
    order: int,
    firsts: np.ndarray,
    gate: float,
    found: np.ndarray,
    best: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """For each of `firsts`, keep the later features that make the highest-scoring groups above `gate`.

    A triple is scored as a pair: the parity of its first two, and its third.

    Args:
        features: uint32 [feature, word].
        bits: The same as [tile, word, feature in the tile].
        margins: float32 [tile, class or all, the share of ones or one over their variance, feature].
        class_ends: The word at which each class ends.
        sizes: Each class's samples, and then all of them.
        found: Gets [first, slot, the second and the last feature]; for a pair, the first is the second.
        best: The slots' scores, which start at `gate`.
        scratch: The `mask`, `own` and `scores` of `_score_tile`.
    """
    mask, own, scores = scratch
    for row in range(len(firsts)):
        first, weakest = firsts[row], 0
        for second in range(first + order - 2, first + 1 if order == 2 else len(features) - 1):
            start = all_ones = 0
            for label in range(len(class_ends)):
                ones = 0
                for word in range(np.uint64(start), np.uint64(class_ends[label])):
                    mask[word] = features[first, word] ^ (features[second, word] if order == 3 else 0)
                    ones += _count_ones(mask[word])
                own[label, 0], own[label, 1] = ones, sizes[label] / (ones * (sizes[label] - ones) + 0.5)
                start, all_ones = class_ends[label], all_ones + ones
            # Not all of the last is taken off: near a correlation of 1, a chi-square understates a change.
            own[-1, 0], own[-1, 1] = all_ones, (gate - sizes[-1]) / (all_ones * (sizes[-1] - all_ones) + 0.5)
            for tile in range((second + 1) // TILE, len(bits)):
                if not _score_tile(bits, margins, mask, own, class_ends, scores, tile, best[row, weakest]):
                    continue
                for last in range(max(second + 1, tile * TILE), min(len(features), (tile + 1) * TILE)):
                    if scores[last - tile * TILE] > best[row, weakest]:
                        found[row, weakest, 0], found[row, weakest, 1] = second, last
                        best[row, weakest] = scores[last - tile * TILE]
                        for slot in range(best.shape[1]):
                            if best[row, slot] < best[row, weakest]:
                                weakest = slot
