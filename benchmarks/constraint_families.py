"""Seeded problems with the kinds of constraint that users and QPLIB have."""

import itertools

import numpy as np

import kofn


def _dense(linear: np.ndarray, pairs: np.ndarray) -> kofn.Hamiltonian:
    n = len(linear)
    subsets = kofn.all_subsets(n, 2)
    return kofn.Hamiltonian(n, [(np.arange(n)[:, None], linear), (subsets, pairs[tuple(subsets.T)])])


def _markers(n: int, rng: np.random.Generator) -> kofn.Hamiltonian:
    """Relevance less redundancy, for features that share a few factors."""
    loadings = rng.normal(size=(n, 6))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    return _dense(-rng.uniform(0.5, 1.0, n), 0.25 * (loadings @ loadings.T) ** 2)


def budget(n: int, seed: int) -> kofn.Problem:
    """Exactly k, within a budget that rules out the dearer half."""
    rng = np.random.default_rng(seed)
    costs, k = rng.lognormal(2, 0.7, n).round(2), max(3, n // 10)
    row = kofn.Linear(dict(enumerate(costs)), upper=round(k * np.quantile(costs, 0.35), 2))
    return kofn.Problem(_markers(n, rng), k, constraints=[row])


def panel(n: int, seed: int) -> kofn.Problem:
    """At most k, a quota, and a budget with a set-up cost for each assay that is used."""
    rng = np.random.default_rng(seed)
    assays = max(2, n // 10)
    features = n - assays
    assay_of = np.arange(features) % assays
    costs = np.r_[rng.lognormal(2, 0.7, features), rng.uniform(10, 40, assays)].round(2)
    rows = [
        kofn.Linear(dict(enumerate(costs)), upper=70 + n),
        kofn.Linear(dict.fromkeys(range(features), 1), upper=max(4, n // 8)),
        kofn.Linear(dict.fromkeys(np.flatnonzero(assay_of == 0), 1), lower=1, upper=2),
        *(kofn.Linear({i: 1, features + assay: -1}, upper=0) for i, assay in enumerate(assay_of)),
    ]
    return kofn.Problem(_markers(features, rng) + kofn.Hamiltonian(n), constraints=rows)


def knapsacks(n: int, seed: int) -> kofn.Problem:
    """A quadratic knapsack with five capacities."""
    rng = np.random.default_rng(seed)
    profits = rng.integers(1, 100, (n, n)) * (rng.random((n, n)) < 0.5)
    weights = rng.integers(1, 50, (5, n))
    rows = [kofn.Linear(dict(enumerate(row)), upper=row.sum() // 3) for row in weights]
    return kofn.Problem(_dense(-np.diag(profits), -profits), constraints=rows)


def assignment(n: int, seed: int) -> kofn.Problem:
    """A quadratic assignment of about √n units to places on a grid."""
    rng, side = np.random.default_rng(seed), round(n**0.5)
    places = np.column_stack(np.divmod(np.arange(side), round(side**0.5)))
    flows = np.triu(rng.integers(0, 10, (side, side)) * (rng.random((side, side)) < 0.6), 1)
    costs = np.kron(flows + flows.T, np.abs(places[:, None] - places).sum(axis=2))
    grid = np.arange(side * side).reshape(side, side)
    rows = [kofn.Linear(dict.fromkeys(line, 1), 1, 1) for line in (*grid, *grid.T)]
    return kofn.Problem(_dense(np.zeros(side * side), costs), constraints=rows)


def conflicts(n: int, seed: int) -> kofn.Problem:
    """A tenth of the pairs exclude each other."""
    rng = np.random.default_rng(seed)
    pairs = [pair for pair in itertools.combinations(range(n), 2) if rng.random() < 0.1]
    rows = [kofn.Linear(dict.fromkeys(pair, 1), upper=1) for pair in pairs]
    return kofn.Problem(_dense(-rng.uniform(0, 5, n), rng.normal(size=(n, n))), constraints=rows)


def equations(n: int, seed: int) -> kofn.Problem:
    """A count and a weighted sum that must both be met exactly."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 50, n)
    total = weights[: n // 4].sum()
    row = kofn.Linear(dict(enumerate(weights)), total, total)
    return kofn.Problem(_dense(rng.normal(size=n), rng.normal(size=(n, n))), n // 4, constraints=[row])


FAMILIES = [budget, panel, knapsacks, assignment, conflicts, equations]
