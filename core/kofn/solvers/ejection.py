"""A problem with constraints, laid out for the walk that `tabu` and `anneal` both use on it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kofn.errors import LimitError
from kofn.model.centring import active_terms
from kofn.model.constraints import Linear, Rows
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.penalties import repair_count, slopes_at, sufficient_strength
from kofn.model.problem import Problem
from kofn.solvers.ejection_kernel import (
    COLUMNS,
    HIGHEST_PRICE,
    LEAST,
    LOWER,
    PRICE,
    UPPER,
    Model,
    Sparse,
    walk,
)
from kofn.solvers.goal import Goal
from kofn.solvers.metropolis import links_of
from kofn.solvers.tables import MAX_SEARCH_VARIABLES, coupling_matrix, linear_vector, tolerance

_LEAST_EXCESS = 0.1  # Of a row's typical weight.
_MANY_FLIPS = 30
_MOST_KEPT = 256  # By one walk, which compares each newcomer with all of them.
_ACCEPTED = 0.05  # The share of chains that annealing takes, on average.
_NONE = np.empty(0)


class Found(NamedTuple):
    """A walk's best feasible bits, one a row and the best first, and their energy without the constant.

    If it met none, `pool` has one row that keeps only k, and the energy is infinite.
    """

    pool: np.ndarray
    energy: float


class ConstrainedWalks:
    """Independent walks on one problem. Any thread may run one."""

    def __init__(self, problem: Problem) -> None:
        n, by_order = problem.n, active_terms(problem)
        if n > MAX_SEARCH_VARIABLES:
            raise LimitError(
                f"With constraints, tabu and anneal take up to {MAX_SEARCH_VARIABLES:,} variables; got {n:,}."
            )
        rows = problem.rows_with_k
        by_variable = np.argsort(rows.variables, kind="stable")
        self._problem = problem
        self._offset = problem.hamiltonian.offset
        self._tolerance = tolerance(by_order, problem.k)
        self._density = _typical_density(rows)
        self._model = Model(
            linear_vector(by_order, n),
            coupling_matrix(by_order, n),
            links_of({order: terms for order, terms in by_order.items() if order > 2}, n),
            Sparse(rows.starts, rows.variables.astype(np.uint32), rows.weights),
            Sparse(
                np.r_[0, np.cumsum(np.bincount(rows.variables, minlength=n))].astype(np.uint32),
                rows.owners[by_variable].astype(np.uint32),
                rows.weights[by_variable],
            ),
            self._ledger(rows),
        )

    def _ledger(self, rows: Rows) -> np.ndarray:
        """At first, breaking a row by one of its weights costs what a flip typically changes."""
        slopes = np.abs(slopes_at(self._problem.hamiltonian, self._random_bits(0).view(bool)))
        typical_slope = np.median(slopes[slopes > 0]) if slopes.any() else 1.0
        sizes = np.diff(rows.starts).clip(min=1)
        logs = np.log(np.abs(rows.weights).clip(min=np.finfo(float).tiny))
        typical_weights = np.exp(np.bincount(rows.owners, logs, len(sizes)) / sizes)
        ledger = np.zeros((len(sizes), len(COLUMNS)))
        ledger[:, LOWER] = rows.lower
        ledger[:, UPPER] = rows.upper
        ledger[:, LEAST] = _LEAST_EXCESS * typical_weights
        ledger[:, PRICE] = typical_slope / typical_weights
        # Any excess then outweighs many flips. A still higher price would only round the energy away.
        ledger[:, HIGHEST_PRICE] = (
            _MANY_FLIPS * sufficient_strength(self._problem.hamiltonian) / ledger[:, LEAST]
        )
        return ledger

    def _random_bits(self, seed: int) -> np.ndarray:
        n, k = self._problem.n, self._problem.k
        count = round(n * self._density) if k is None else k
        return (np.random.default_rng(seed).permutation(n) < count).view(np.uint8)

    def run(
        self,
        goal: Goal,
        seed: int,
        stop: np.ndarray,
        *,
        temperatures: np.ndarray = _NONE,
        moves: int = 0,
        patience: int = 0,
        costs: np.ndarray | None = None,
    ) -> Found:
        """Anneal or make tabu moves, as `ejection_kernel.walk` does, from the goal's start or at random."""
        n = self._problem.n
        start = self._random_bits(seed) if goal.start is None else _bits_of(goal.start, n)
        energies = np.full(min(goal.pool, _MOST_KEPT), np.inf)
        pool = np.zeros((len(energies), n), np.uint8)
        costs = np.full(n, -np.inf) if costs is None else costs
        last = walk(
            self._model, start, temperatures, moves, patience, self._tolerance, goal.enough - self._offset,
            seed % 2**32, pool, energies, costs, stop,
        )  # fmt: skip
        if order := [member for member in np.argsort(energies, kind="stable") if energies[member] < np.inf]:
            return Found(pool[order].view(bool), float(energies.min()))
        if self._problem.k is not None:
            last = _bits_of(repair_count(self._problem, np.flatnonzero(last)), n)
        return Found(last[None].view(bool), np.inf)


def _bits_of(selected: Sequence[int], n: int) -> np.ndarray:
    return np.isin(np.arange(n), selected).view(np.uint8)


def _typical_density(rows: Rows) -> float:
    """The share of set bits nearest to a half at which the rows hold on average."""
    sums = np.bincount(rows.owners, rows.weights, len(rows.lower))
    counted = sums != 0
    ends = np.sort(np.array([rows.lower, rows.upper])[:, counted] / sums[counted], axis=0)
    return float(np.clip(min(max(0.5, ends[0].max(initial=0)), ends[1].min(initial=1)), 0, 1))


def chain_work(problem: Problem) -> float:
    """The table entries that it costs to try the chain from every variable, and take some of them."""
    rows, n = problem.rows_with_k, problem.n
    sizes = np.diff(rows.starts)
    entries = max(len(rows.weights), 1)
    row_size = float((sizes**2).sum()) / entries
    per_chain = 60 + 30 * entries / n + 4 * row_size + min(row_size, 64) * 10 * (1 + entries / n)
    links = sum(order**3 * len(terms.indices) for order, terms in active_terms(problem).items() if order > 2)
    per_move = 6 * len(sizes) + 3 * n + 3 * links / n
    return n * (per_chain + _ACCEPTED * per_move)


@functools.cache
def compile_walks() -> None:
    problem = Problem(Hamiltonian.from_binary({(0, 1): 1.0}), constraints=[Linear({0: 1, 1: 1}, upper=1)])
    ConstrainedWalks(problem).run(Goal(), 0, np.zeros(1, np.uint8), moves=1)
