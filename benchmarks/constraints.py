"""Solvers under constraints, in CPU time on one thread.

python benchmarks/constraints.py qplib | searches | penalties
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import kofn
from constraint_families import FAMILIES, budget
from instances import DATA
from kofn.model.repair import repair

SEEDS = range(3)


def timed(problem: kofn.Problem, solver: str, **options: object) -> tuple[kofn.Result, float]:
    started = time.process_time()
    result = kofn.solve(problem, solver, **options)
    return result, time.process_time() - started


def qplib() -> None:
    """The slowest of three seeds' times to each listed value. The target is 5 s."""
    folder = DATA / "benchmarks" / "constrained"
    for file, best in pd.read_csv(folder / "best_known.csv").to_numpy():
        problem = kofn.load_problem(folder / file)
        for solver in ("auto", "tabu", "anneal"):
            runs = [timed(problem, solver, target=best, time_limit=5, seed=seed) for seed in SEEDS]
            reached = sum(result.energy <= best for result, _ in runs)
            print(f"{file} {solver:6} reached {reached} of {len(runs)}, {max(t for _, t in runs):.2f} s")


def searches() -> None:
    """Default runs: the mean time, and the worst gap to the best that any of the three found."""
    for n in (25, 100):
        for family in FAMILIES:
            runs = {
                solver: [timed(family(n, seed), solver) for seed in SEEDS]
                for solver in ("auto", "tabu", "anneal")
            }
            energies = np.array([[result.energy for result, _ in each] for each in runs.values()])
            gaps = (energies - energies.min(axis=0)) / np.abs(energies.min(axis=0))
            cells = [
                f"{solver} {np.mean([t for _, t in each]):.3f} s, {gap.max():.1%}"
                for (solver, each), gap in zip(runs.items(), gaps, strict=True)
            ]
            print(f"{family.__name__:10} {n:3}", *cells, sep=" | ")


def penalties() -> None:
    """The mean gap to `anneal` of Ocean's annealer, with the core's penalties, slack bits and none."""
    sampling = {"parameters": {"num_reads": 20, "num_sweeps": 500}}

    def repaired(problem: kofn.Problem, sampled: kofn.Problem) -> float:
        selected = [i for i in kofn.solve(sampled, "dimod", **sampling).selected if i < problem.n]
        return problem.hamiltonian.energy_of(repair(problem, selected))

    for family in FAMILIES:
        gaps = []
        for seed in range(6):
            problem = family(36, seed)
            best = kofn.solve(problem, "anneal").energy
            energies = [
                kofn.solve(problem, "dimod", **sampling).energy,
                repaired(problem, kofn.quadratic_penalty(problem)),
                repaired(problem, replace(problem, constraints=())),
            ]
            gaps.append((np.array(energies) - best) / abs(best))
        unbalanced, slack, none = np.mean(gaps, axis=0)
        print(
            f"{family.__name__:10} unbalanced {unbalanced:.1%} | slack {slack:.1%} | repair alone {none:.1%}"
        )


if __name__ == "__main__":
    with kofn.use_threads(1):
        for solver in ("auto", "tabu", "anneal"):  # Compile off the clock.
            kofn.solve(budget(30, 0), solver)
        {"qplib": qplib, "searches": searches, "penalties": penalties}[sys.argv[1]]()
