"""Shuffles of the samples."""

import numpy as np


def permutation_within(strata: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """For each sample, another of its own stratum; each is taken once."""
    rows = np.empty(len(strata), int)
    rows[np.argsort(strata, kind="stable")] = np.lexsort((generator.random(len(strata)), strata))
    return rows
