"""The quick first look of the scan for synergy, among features cut in two.

Samples are sorted by class and each class starts a new word, so one AND and one population count give a
cell of the contingency table for 32 samples. The synergy of two features is the information between them
within the classes, less that over all samples. Here chi-squares stand in for both, as they need no logarithm.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from kofn.runtime.kernels import kernel

WORD = 32
# Rows of features are padded to a multiple of this, so that the vector loops have no scalar remainder.
STRIDE = 64


@intrinsic
def _count_ones(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(context.cast(builder, arguments[0], signature.args[0], numba.uint32))

    return numba.int32(word), generate


@kernel
def best_partners(
    bits: np.ndarray,
    class_ends: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    precisions: np.ndarray,
    n_features: int,
    order: int,
    firsts: np.ndarray,
    gate: float,
    found: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each of `firsts`, keep the later features that make the highest-scoring groups above `gate`.

    A triple is scored as a pair: the parity of its first two, and its third.

    Args:
        bits: uint32 [word, feature].
        class_ends: The word at which each class ends.
        sizes: Each class's samples, and then all of them.
        shares: [class or all, feature]: the share of ones.
        precisions: Likewise, one over the variance.
        found: Gets [first, slot, the second and the last feature]; for a pair, the first is the second.
        scores: [first, slot], which start at `gate` and rise where `found` is written.
        counts, sums: Scratch, of [2, feature] and [feature].
    """
    n_classes = len(class_ends)
    for row in range(len(firsts)):
        first, weakest = firsts[row], 0
        for second in range(first + order - 2, first + 1 if order == 2 else n_features - 1):
            later = range(np.uint64((second + 1) // STRIDE * STRIDE), np.uint64(bits.shape[1]))
            for feature in later:
                counts[1, feature] = 0
                sums[feature] = 0
            start = all_ones = 0
            for label in range(n_classes):
                ones = 0
                for word in range(start, class_ends[label]):
                    mask = np.uint32(bits[word, first] ^ (bits[word, second] if order == 3 else np.uint32(0)))
                    ones += _count_ones(mask)
                    for feature in later:
                        counts[0, feature] += _count_ones(mask & bits[word, feature])
                weight = np.float32(sizes[label] / (ones * (sizes[label] - ones) + 0.5))
                for feature in later:
                    excess = np.float32(counts[0, feature]) - np.float32(ones) * shares[label, feature]
                    sums[feature] += weight * excess * excess * precisions[label, feature]
                    counts[1, feature] += counts[0, feature]
                    counts[0, feature] = 0
                start, all_ones = class_ends[label], all_ones + ones
            # Less than all of it is taken off: near a correlation of 1, a chi-square understates a change.
            weight = np.float32((sizes[-1] - gate) / (all_ones * (sizes[-1] - all_ones) + 0.5))
            least, passed = scores[row, weakest], False
            for feature in later:
                excess = np.float32(counts[1, feature]) - np.float32(all_ones) * shares[n_classes, feature]
                sums[feature] -= weight * excess * excess * precisions[n_classes, feature]
                passed |= sums[feature] > least
            if not passed:
                continue
            for last in range(second + 1, n_features):
                if sums[last] > scores[row, weakest]:
                    found[row, weakest, 0], found[row, weakest, 1] = second, last
                    scores[row, weakest] = sums[last]
                    for slot in range(scores.shape[1]):
                        if scores[row, slot] < scores[row, weakest]:
                            weakest = slot
