"""Counts the pairs behind Harrell's C. It stands apart so that predicting does not import Numba."""

import numpy as np

from kofn.runtime.kernels import kernel

_TIED_DECIMALS = 9


def count_pairs(
    time: np.ndarray, event: np.ndarray, entry: np.ndarray, risk: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Two rows, with a column for each row of `weights`: the pairs in the right order, and all the pairs."""
    rows = np.lexsort((event, -time))
    ranks = np.unique(risk[rows].round(_TIED_DECIMALS), return_inverse=True)[1]
    counts = np.zeros((2, len(weights)))
    by_sample = np.ascontiguousarray(weights.T[rows])
    _add_pairs(time[rows], event[rows], entry[rows], np.argsort(-entry[rows]), ranks, by_sample, *counts)
    return counts


@kernel
def _add_pairs(
    time: np.ndarray,
    event: np.ndarray,
    entry: np.ndarray,
    latest_entries: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    ordered: np.ndarray,
    comparable: np.ndarray,
) -> None:
    """Weigh each event against those who were at risk then and outlasted it, under each column of weights.

    Samples come latest first, and at one time the censored first. A Fenwick tree sums the weights of those
    passed so far by the rank of their risk, which takes n log n steps in place of one for each pair.
    A sample leaves the tree again once the time is before its entry.
    """
    n, draws = weights.shape
    tree, at_rank, total = np.zeros((n + 1, draws)), np.zeros((n, draws)), np.zeros(draws)
    passed = left = 0
    for sample in range(n):
        if not event[sample]:
            continue
        while True:
            if not event[passed] or time[passed] > time[sample]:
                other, sign = passed, 1.0
                passed += 1
            elif left < n and entry[latest_entries[left]] >= time[sample]:
                other, sign = latest_entries[left], -1.0
                left += 1
            else:
                break
            for draw in range(draws):
                total[draw] += sign * weights[other, draw]
                at_rank[ranks[other], draw] += sign * weights[other, draw]
            node = ranks[other] + 1
            while node <= n:
                for draw in range(draws):
                    tree[node, draw] += sign * weights[other, draw]
                node += node & -node
        for draw in range(draws):
            comparable[draw] += weights[sample, draw] * total[draw]
            ordered[draw] += weights[sample, draw] * at_rank[ranks[sample], draw] / 2
        node = ranks[sample]
        while node > 0:
            for draw in range(draws):
                ordered[draw] += weights[sample, draw] * tree[node, draw]
            node -= node & -node
