"""Slow, plain computations that share no code with kofn, and the real data."""

import itertools
import math
import os
from collections import Counter

import numpy as np
import pytest

from instances import DATA

# In CI such a test runs all the same, and fails.
needs_data = pytest.mark.skipif(
    not DATA.is_dir() and os.environ.get("CI") != "true",
    reason=f"the real data is not at {DATA}; set KOFN_DATA",
)


def entropy(*columns):
    counts = Counter(zip(*columns, strict=True)).values()
    return -sum(count / len(columns[0]) * math.log2(count / len(columns[0])) for count in counts)


def information(columns, y):
    return entropy(*columns) + entropy(y) - entropy(*columns, y)


def all_bits(n, k=None):
    bits = np.array(list(itertools.product((0, 1), repeat=n)), int).reshape(2**n, n)
    return bits if k is None else bits[bits.sum(axis=1) == k]


def energies(terms, values):
    return sum((c * values[:, list(term)].prod(axis=1) for term, c in terms.items()), np.zeros(len(values)))


def minimum(terms, n, k=None):
    return energies(terms, all_bits(n, k)).min()


def random_terms(rng, n, order, density=1.0):
    return {
        term: float(rng.normal())
        for size in range(order + 1)
        for term in itertools.combinations(range(n), size)
        if rng.random() < density
    }
