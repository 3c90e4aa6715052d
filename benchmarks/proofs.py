"""Proofs on the features with the largest F of real tables: the figures of docs/proofs.md.

    python benchmarks/proofs.py quadratic --tables golub srbct --sizes 60:30 100:50
    python benchmarks/proofs.py cubic --sizes 100:20 200:20 --seconds 60

Times are CPU seconds on one thread. Limits are on the clock, so run it on an idle machine.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.feature_selection import f_classif
from threadpoolctl import threadpool_limits

import kofn
import real_tables

TABLES = ("all_chiaretti", "cptac_colon_rna", "golub", "srbct", "tcga_3tissue_rna", "tcga_brca_multiomics")
SIZES = {
    "quadratic": [(60, 30), (80, 40), (100, 30), (100, 50), (120, 60), (150, 30)],
    "cubic": [(100, 20), (200, 20)],
}
SECONDS = {"quadratic": 20.0, "cubic": 60.0}


def problems(
    tables: list[str], sizes: list[tuple[int, int]], objective: str
) -> Iterator[tuple[str, kofn.Problem]]:
    for table in tables:
        folder = "tables" if table in real_tables.names_in("tables") else "omics"
        X, y = real_tables.read(folder, table)
        X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
        with warnings.catch_warnings(action="ignore"):  # A constant feature has no F.
            strongest = np.argsort(-np.nan_to_num(f_classif(X, y)[0]), kind="stable")
        for n, k in sizes:
            if n <= X.shape[1]:
                yield f"{table} {n}-choose-{k}", kofn.build_problem(X[:, strongest[:n]], y, k, objective)


def timed(problem: kofn.Problem, solver: str, seconds: float, **options: Any) -> tuple[kofn.Result, float]:
    kofn.make_part("solver", solver, options).prepare(problem)
    started = time.process_time()
    result = kofn.solve(problem, solver, time_limit=seconds, **options)
    return result, time.process_time() - started


def outcome(result: kofn.Result, seconds: float) -> str:
    if result.status == "optimal":
        return f"{seconds:.3f} s"
    gap = np.inf if result.bound is None else result.energy - result.bound
    return f"gap {gap:.4f} ({gap / abs(result.energy):.2%}) after {seconds:.0f} s"


def quadratic(tables: list[str], sizes: list[tuple[int, int]], seconds: float) -> None:
    print("mrmr | exact | gurobi, convex form")
    ratios, only_gurobi, only_exact = [], 0, 0
    for name, problem in problems(tables, sizes, "mrmr"):
        ours, our_seconds = timed(problem, "exact", seconds)
        theirs, their_seconds = timed(problem, "gurobi", seconds, form="convex", work=None)
        print(name, outcome(ours, our_seconds), outcome(theirs, their_seconds), sep=" | ", flush=True)
        for one, other in ((ours, theirs), (theirs, ours)):
            assert one.bound is None or one.bound <= other.energy + 1e-9, "A bound is false."
        if ours.status == theirs.status == "optimal":
            ratios.append(their_seconds / our_seconds)
        else:
            only_gurobi += theirs.status == "optimal"
            only_exact += ours.status == "optimal"
    print(f"Proved by both: {len(ratios)}; by exact alone: {only_exact}; by Gurobi alone: {only_gurobi}.")
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"Gurobi's time over exact's: geometric mean {mean:.1f} (target 2), least {min(ratios):.1f}.")


def cubic(tables: list[str], sizes: list[tuple[int, int]], seconds: float) -> None:
    print("entropy-cubo | energy | exact | by")
    for name, problem in problems(tables, sizes, "entropy-cubo"):
        result, spent = timed(problem, "exact", seconds)
        print(
            name,
            f"{result.energy:.4f}",
            outcome(result, spent),
            result.details["method"],
            sep=" | ",
            flush=True,
        )


def size(text: str) -> tuple[int, int]:
    n, k = text.split(":")
    return int(n), int(k)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=SIZES)
    parser.add_argument("--tables", nargs="+", default=TABLES, help="of the data folder's tables or omics")
    parser.add_argument("--sizes", nargs="+", type=size, metavar="N:K")
    parser.add_argument("--seconds", type=float, help="the limit for each run")
    chosen = parser.parse_args()
    run = quadratic if chosen.part == "quadratic" else cubic
    with kofn.use_threads(1), threadpool_limits(1):
        run(chosen.tables, chosen.sizes or SIZES[chosen.part], chosen.seconds or SECONDS[chosen.part])


if __name__ == "__main__":
    main()
