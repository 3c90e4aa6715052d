"""Edge fixing against its controls, on the real tables. See docs/qaoa.md.

Usage: python benchmarks/hrqaoa.py [gaps evaluations wide]
"""

import functools
import itertools
import math
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import instances
import kofn

TABLES = ("tcga_3tissue_rna", "cptac_colon_rna")
SIZES = ((16, 8), (16, 4), (20, 10))
INSTANCES = 20
RANDOM_REPEATS = 5

read_table = functools.cache(instances.read_table)


@dataclass
class Replay(kofn.qaoa.EdgeRule):
    """Fixes the edges of an earlier run again, so that its circuits serve several finishes."""

    edges: Iterator[dict[str, Any]]

    def rank(self, this: kofn.qaoa.Round, rng: np.random.Generator) -> list[kofn.qaoa.Edge]:
        edge = next(self.edges)
        return [kofn.qaoa.Edge(tuple(map(this.variables.index, edge["term"])), edge["sign"])]


class Instance(NamedTuple):
    problem: kofn.Problem
    optimum: float
    mean: float

    @classmethod
    def of(cls, problem: kofn.Problem) -> "Instance":
        mean = sum(
            terms.coefficients.sum() * math.comb(problem.k, order) / math.comb(problem.n, order)
            for order, terms in problem.hamiltonian.arrays("binary").items()
        )
        return cls(problem, kofn.solve(problem, "exact").energy, mean)

    def gap(self, result: kofn.Result) -> float:
        """0 at the optimum, and 1 at the mean energy of all selections."""
        return max(0.0, result.energy - self.optimum) / (self.mean - self.optimum)

    def run(self, solver: str, seed: int, **options: Any) -> kofn.Result:
        return kofn.solve(self.problem, solver, seed=seed, **{"rounds": 4, "finish": "exact"} | options)

    def gap_after(self, edges: Sequence[dict[str, Any]], finish: str = "exact") -> float:
        return self.gap(self.run("hrqaoa", 0, rule=Replay(iter(edges)), rounds=len(edges), finish=finish))


def draw(table: str, n: int, k: int, count: int = INSTANCES, seed: int = 0) -> Iterator[Instance]:
    """Entropy-cubo problems on random subsets of a table's features."""
    X, y = read_table(table)
    rng = np.random.default_rng([seed, n, k])
    for _ in range(count):
        features = X.iloc[:, rng.choice(X.shape[1], n, replace=False)]
        yield Instance.of(kofn.build_problem(features, y, k, objective="entropy-cubo"))


def from_both_tables(n: int, k: int, each: int) -> list[Instance]:
    return [one for table in TABLES for one in draw(table, n, k, each)]


def mean_gap(drawn: list[Instance], solver: str, repeats: int = 1, **options: Any) -> float:
    runs = enumerate(drawn * repeats)
    return float(np.mean([one.gap(one.run(solver, seed, **options)) for seed, one in runs]))


def gaps() -> None:
    for table, (n, k) in itertools.product(TABLES, SIZES):
        drawn = list(draw(table, n, k))
        chance = mean_gap(drawn, "random-fixing", RANDOM_REPEATS)
        ours, weight = mean_gap(drawn, "hrqaoa"), mean_gap(drawn, "weight-fixing")
        papers = mean_gap(drawn, "hrqaoa", penalty=5)
        tabu = np.mean([one.gap(kofn.solve(one.problem, "tabu")) for one in drawn])
        print(
            f"{table}, {n}-choose-{k}: random-fixing {chance:.4f}; hrqaoa {ours:.4f}, {ours / chance:.3f} of "
            f"it (target 0.3); weight-fixing {weight:.4f}, {weight / chance:.3f}; "
            f"hrqaoa with penalty=5 {papers:.4f}; tabu alone {tabu:.4f}"
        )


def evaluations() -> None:
    for table in TABLES:
        drawn, per_round = list(draw(table, 16, 8)), {}
        for solver in ("hrqaoa", "rqaoa"):
            results = [one.run(solver, seed) for seed, one in enumerate(drawn)]
            counts = [fixed["evaluations"] for result in results for fixed in result.details["rounds"]]
            gap = np.mean(list(map(Instance.gap, drawn, results)))
            per_round[solver] = np.mean(counts)
            print(
                f"{table}, 16-choose-8, {solver}: {np.mean(counts):.1f} evaluations a round, at most "
                f"{max(counts)}{' (target 4, with 3 donors)' if solver == 'hrqaoa' else ''}; gap {gap:.4f}"
            )
        print(f"{table}: rqaoa takes {per_round['rqaoa'] / per_round['hrqaoa']:.1f}x the evaluations")


def wide() -> None:
    for table in TABLES:
        one, started = next(draw(table, 100, 10, 1)), time.process_time()
        result = one.run("hrqaoa", 0, rounds=1, finish="tabu")
        print(
            f"{table}, one round at 100-choose-10 and tabu: {result.seconds:.1f} s (target 60 s), "
            f"{time.process_time() - started:.1f} s of CPU; {len(result.details['rounds'])} edge fixed; "
            f"gap {one.gap(result):.4f}; tabu alone {kofn.solve(one.problem, 'tabu').seconds:.2f} s"
        )


CASES = {case.__name__: case for case in (gaps, evaluations, wide)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
