"""The loss as a quadratic in the bits, expanded about one panel."""

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.terms import all_subsets
from kofn.objectives.predictive.greedy import Loss

_BATCH_CELLS = 1 << 18


def expand_about(panel: list[int], signals: np.ndarray, correlations: np.ndarray, loss: Loss) -> Hamiltonian:
    """The quadratic that equals the loss of `panel`, and of every panel one swap away."""
    n = len(correlations)
    pairs = all_subsets(n, 2)
    swept, slopes, distances = _swept(panel, signals, correlations)
    pivots = swept.diagonal()
    at_panel = loss(distances)[0]
    singles = loss(distances + slopes**2 / pivots) - at_panel
    doubles = np.empty(len(pairs))
    step = max(1, _BATCH_CELLS // len(signals))
    for start in range(0, len(pairs), step):
        i, j = pairs[start : start + step].T
        ratio = swept[i, j] / pivots[i]
        then = (slopes[:, j] - ratio * slopes[:, i]) ** 2 / (pivots[j] - ratio * swept[i, j])
        both = loss(distances + slopes[:, i] ** 2 / pivots[i] + then)
        doubles[start : start + step] = both - at_panel - singles[i] - singles[j]

    # A flip is x for an outsider and 1 - x for a member: inside + sign * x.
    inside = np.zeros(n)
    inside[panel] = 1
    sign, (i, j) = 1 - 2 * inside, pairs.T
    doubles += _overlaps(doubles, pairs, inside > 0)
    with_members = np.bincount(i, doubles * inside[j], n) + np.bincount(j, doubles * inside[i], n)
    offset = at_panel + inside @ (singles + with_members / 2)
    return Hamiltonian(
        n,
        [
            (np.empty((1, 0), int), [offset]),
            (all_subsets(n, 1), sign * (singles + with_members)),
            (pairs, doubles * sign[i] * sign[j]),
        ],
    )


def _overlaps(doubles: np.ndarray, pairs: np.ndarray, is_member: np.ndarray) -> np.ndarray:
    """What each pair of outsiders may both make up for when members leave.

    Each would be credited with it, and without this the lowest energies are far-off panels that are worse.
    """
    n = len(is_member)
    couplings = np.zeros((n, n))
    couplings[*pairs.T] = couplings[*pairs.T[::-1]] = np.abs(doubles)
    shared = np.zeros((n - is_member.sum(),) * 2)
    for making_up in couplings[np.ix_(is_member, ~is_member)]:
        np.maximum(shared, np.minimum.outer(making_up, making_up), out=shared)
    overlaps = np.zeros((n, n))
    overlaps[np.ix_(~is_member, ~is_member)] = 2 * shared  # Two members leave for them.
    return overlaps[*pairs.T]


def _swept(
    panel: list[int], signals: np.ndarray, correlations: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sweep operator on the panel. Flipping a set T then adds slopes_T' swept_TT^-1 slopes_T to the
    distances, whether its features come or go."""
    inverse = np.linalg.inv(correlations[np.ix_(panel, panel)])
    regression = inverse @ correlations[panel]
    swept = correlations - correlations[:, panel] @ regression
    swept[panel], swept[:, panel] = regression, regression.T
    swept[np.ix_(panel, panel)] = -inverse
    slopes = signals - signals[:, panel] @ regression
    slopes[:, panel] = signals[:, panel] @ inverse
    return swept, slopes, (slopes[:, panel] * signals[:, panel]).sum(axis=1, keepdims=True)
