"""Counts the pairs behind Harrell's C. It stands apart so that predicting does not import Numba."""

import numpy as np

from kofn.runtime.kernels import kernel


@kernel
def add_pairs(
    time: np.ndarray,
    event: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    ordered: np.ndarray,
    comparable: np.ndarray,
) -> None:
    """Weigh each event against those who outlasted it, under each column of weights.

    Samples come latest first, and at one time the censored first. A Fenwick tree sums the weights of those
    passed so far by the rank of their risk, which takes n log n steps in place of one for each pair.
    """
    n, draws = weights.shape
    tree, at_rank, total = np.zeros((n + 1, draws)), np.zeros((n, draws)), np.zeros(draws)
    passed = 0
    for sample in range(n):
        if not event[sample]:
            continue
        while not event[passed] or time[passed] > time[sample]:
            for draw in range(draws):
                total[draw] += weights[passed, draw]
                at_rank[ranks[passed], draw] += weights[passed, draw]
            node = ranks[passed] + 1
            while node <= n:
                for draw in range(draws):
                    tree[node, draw] += weights[passed, draw]
                node += node & -node
            passed += 1
        for draw in range(draws):
            comparable[draw] += weights[sample, draw] * total[draw]
            ordered[draw] += weights[sample, draw] * at_rank[ranks[sample], draw] / 2
        node = ranks[sample]
        while node > 0:
            for draw in range(draws):
                ordered[draw] += weights[sample, draw] * tree[node, draw]
            node -= node & -node
