"""The sizes at which the core's solvers begin to fail. See docs/bench.md.

Usage: python benchmarks/hard.py [families] [tables]

A heuristic gets the optimum as its target and one second, and fails if it misses. `exact` fails without a
proof in that second. On real tables the reference is the best of any run, so `tabu` and `anneal` have no
target and restart until the second is over.
"""

import functools
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.feature_selection import f_classif

import kofn
from hrqaoa import read_table

STARTED = time.perf_counter() - time.process_time()
RUNS = 4
LADDERS = {
    "planted-2": (16, 20, 24, 28, 32, 36, 40, 48, 56, 64, 80),
    "planted-3": (24, 28, 32, 36, 48, 64, 80, 96, 112, 128, 160),
    "labs": (24, 28, 32, 36, 40, 44, 48),
    "market-split": (12, 16, 20, 24, 28, 32, 36, 40),
}
TABLES = ("cptac_colon_rna", "golub")
# The objective, k as a share of n, and the sizes.
POOLS = (
    ("mrmr", 0.5, (100, 200, 400, 1000)),
    ("entropy-cubo", 0.5, (40, 60, 100, 150)),
    ("entropy-cubo", 0.2, (60, 100, 150)),
)
BUDGET = 0.3


def one_second() -> float:
    """Of CPU time, in wall seconds on a machine that may be busy."""
    return (time.perf_counter() - STARTED) / time.process_time()


def reaches(problem: kofn.Problem, optimum: float, solver: str, seed: int) -> bool:
    if solver == "exact":
        try:
            return kofn.solve(problem, solver, time_limit=one_second()).status == "optimal"
        except kofn.LimitError:
            return False
    options = {"walks": 100_000} if solver == "tabu" else {}
    target = optimum + 1e-9 * abs(optimum)
    return (
        kofn.solve(problem, solver, time_limit=one_second(), seed=seed, target=target, **options).energy
        <= target
    )


def families() -> None:
    for (family, sizes), solver in itertools.product(LADDERS.items(), ("exact", "tabu", "anneal")):
        counts = {}
        for n in sizes:
            drawn = (kofn.bench.hard_instance(family, n, seed=seed) for seed in range(RUNS))
            counts[n] = sum(reaches(*instance, solver, seed) for seed, instance in enumerate(drawn))
            if counts[n] <= RUNS // 4:
                break
        print(
            f"{family}, {solver}: of {RUNS} runs,",
            ", ".join(f"{hits} at {n}" for n, hits in counts.items()),
            flush=True,
        )


def pool(table: str, objective: str, n: int, k: int) -> Iterator[tuple[str, kofn.Problem]]:
    """k of the n features with the largest F, as a spec's `strongest = 1` and `budget` give them."""
    X, y = read_table(table)
    ascending = np.argsort(np.nan_to_num(f_classif(X, y)[0]))[-n:]
    problem = kofn.build_problem(X.iloc[:, ascending], y, k, objective)
    yield "free", problem
    prices = np.linspace(10, 100, n).round()
    least, most = prices[:k].sum(), prices[-k:].sum()
    budget = kofn.Linear(dict(enumerate(prices)), upper=round(least + BUDGET * (most - least)))
    yield "with a budget", replace(problem, constraints=[budget])


def best_in_time(run: Callable[..., kofn.Result]) -> float:
    left = one_second()
    energies = []
    while left > 0.05:
        result = run(time_limit=left, seed=len(energies))
        energies.append(result.energy)
        left -= result.seconds
    return min(energies)


def tables() -> None:
    for table, (objective, share, sizes) in itertools.product(TABLES, POOLS):
        for n in sizes:
            k = round(share * n)
            for kind, problem in pool(table, objective, n, k):
                proof = kofn.solve(problem, "exact", time_limit=one_second())
                found = {
                    solver: best_in_time(functools.partial(kofn.solve, problem, solver))
                    for solver in ("tabu", "anneal")
                }
                best = min(proof.energy, *found.values())
                gaps = ", ".join(
                    f"{solver} {(energy - best) / abs(best):.1e}" for solver, energy in found.items()
                )
                print(
                    f"{table}, {objective}, {n}-choose-{k}, {kind}: exact {proof.status}; gaps {gaps}",
                    flush=True,
                )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["families", "tables"]:
        with kofn.use_threads(1):
            {"families": families, "tables": tables}[name]()
