"""Redundancy and synergy among a panel's features, less what chance gives."""

import itertools

import numpy as np

from kofn.information.measures import entropy_of_counts
from kofn.matrices.shuffles import permutation_within

_SHUFFLES = 20


def pair_information(codes: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two features x features tables in bits: I(a; b), and the synergy I(a; b | y) - I(a; b).

    On few samples the plug-in I(a; b | y) is far above zero, which would show synergy everywhere. So each
    term has its mean under shuffling taken off: of b freely, and of b within each class.
    """
    codes, generator = codes.astype(np.int64), np.random.default_rng(0)
    by_class = np.argsort(classes, kind="stable")
    codes, classes = codes[by_class], classes[by_class]
    free = [generator.permutation(len(codes)) for _ in range(_SHUFFLES)]
    within = [permutation_within(classes, generator) for _ in range(_SHUFFLES)]
    levels = int(codes.max()) + 1

    def beyond_chance(first: np.ndarray, second: np.ndarray, shuffles: list[np.ndarray]) -> float:
        # A shuffle changes no term of the information but the joint entropy.
        shuffled = [entropy_of_counts(np.bincount(first * levels + second[rows])) for rows in shuffles]
        return float(np.mean(shuffled)) - entropy_of_counts(np.bincount(first * levels + second))

    shared, synergy = np.full((2, codes.shape[1], codes.shape[1]), np.nan)
    for a, b in itertools.combinations(range(codes.shape[1]), 2):
        plain = beyond_chance(codes[:, a], codes[:, b], free)
        given_label = beyond_chance(classes * levels + codes[:, a], codes[:, b], within)
        shared[a, b] = shared[b, a] = max(0.0, plain)
        synergy[a, b] = synergy[b, a] = given_label - plain
    return shared, synergy
