"""The core's classical solvers: `auto` on published instances, and `anneal` beside Ocean's annealer.

Every figure is CPU time on one thread, after compiling.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import kofn
from instances import DATA, read_table

OUTSIDE = DATA / "benchmarks" / "outside"
SECONDS = 20
SEEDS = 3
# How far short of the best-known value these may end.
ALLOWED = {"G14.txt": 4, "brock400-1.qs.xz": 2, "frb45-21-3.qs.xz": 2}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def outside() -> None:
    for row in pd.read_csv(OUTSIDE / "best_known.csv").itertuples():
        problem = kofn.load_problem(OUTSIDE / row.file, "gset" if row.file.endswith(".txt") else None)
        target = problem.value_of(row.best_known) + ALLOWED.get(row.file, 0)
        plain = kofn.solve(problem)
        solve = partial(kofn.solve, problem, time_limit=SECONDS, target=target)
        runs = [timed(partial(solve, seed=seed)) for seed in range(SEEDS)]
        shown = ", ".join(f"{result.value:.0f} in {seconds:.2f} s" for result, seconds in runs)
        print(
            f"{row.file}: best known {row.best_known}; with no limit {plain.value:.0f}; {shown}", flush=True
        )


def spin_glasses() -> Iterator[tuple[str, kofn.Problem]]:
    import networkx

    graphs = {
        "10 x 10 x 10": networkx.grid_graph([10, 10, 10], periodic=True),
        "25 x 40": networkx.grid_graph([25, 40], periodic=True),
        "3-regular": networkx.random_regular_graph(3, 1000, seed=1),
        "6-regular": networkx.random_regular_graph(6, 1000, seed=1),
    }
    for name, graph in graphs.items():
        pairs = np.array(networkx.convert_node_labels_to_integers(graph).edges)
        couplings = np.random.default_rng(1).normal(size=len(pairs))
        for kind, weights in (("normal", couplings), ("±1", np.sign(couplings))):
            yield f"{name}, {kind}", kofn.Problem(kofn.Hamiltonian(1000, [(pairs, weights)], "spin"))


def glasses() -> None:
    from dwave.samplers import SimulatedAnnealingSampler
    from kofn_dwave_anneal import to_bqm

    for name, problem in spin_glasses():
        kofn.solve(problem, "anneal", sweeps=1)
        ocean = partial(
            SimulatedAnnealingSampler().sample, to_bqm(problem).spin, num_reads=10, num_sweeps=10_000
        )
        for seed in range(SEEDS):
            samples, peer = timed(partial(ocean, seed=seed))
            energy = samples.first.energy
            plain, whole = timed(partial(kofn.solve, problem, "anneal", seed=seed))
            aimed, until = timed(partial(kofn.solve, problem, "anneal", seed=seed, target=energy))
            outcome = "reached" if aimed.details["reached_target"] else "missed"
            print(
                f"{name}: Ocean {energy:.1f} in {peer:.2f} s; by default {plain.energy:.1f} in "
                f"{whole / peer:.2f} of that; as a target {outcome} in {until / peer:.3f}",
                flush=True,
            )


def penalty() -> None:
    """Gaps are 0 at the optimum and 1 at the mean energy of a random selection."""
    rng, gaps = np.random.default_rng(0), []
    for X, y in map(read_table, ("tcga_3tissue_rna", "cptac_colon_rna", "golub")):
        for _ in range(5):
            problem = kofn.build_problem(X.sample(30, axis=1, random_state=rng), y, 10, "mrmr")
            energy_of, optimum = problem.hamiltonian.energy_of, kofn.solve(problem).energy
            chance = np.mean([energy_of(rng.permutation(30)[:10]) for _ in range(200)])
            sufficient = kofn.solve(kofn.quadratic_penalty(problem), "dimod").selected
            found = [kofn.solve(problem, "dimod").energy, energy_of(kofn.repair_count(problem, sufficient))]
            gaps.append((np.array(found) - optimum) / (chance - optimum))
    for name, column in zip(("mild", "sufficient"), np.transpose(gaps), strict=True):
        print(f"mrmr 30-choose-10, {name} penalty: mean gap {column.mean():.3f}, worst {column.max():.3f}")


if __name__ == "__main__":
    parts = {"outside": outside, "glasses": glasses, "penalty": penalty}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    with kofn.use_threads(1):
        for part in [chosen] if (chosen := parser.parse_args().part) else parts:
            parts[part]()
