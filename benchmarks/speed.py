"""Speed against peers in the same run. See docs/benchmarks.md.

Usage: python benchmarks/speed.py [triples pairs fit big-fit tall wide growth proofs tabu start-up]
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np
import pandas as pd

import instances
import kofn
import real_tables

PRAZNIK = """
arguments <- commandArgs(TRUE)
rows <- as.integer(arguments[2])
codes <- matrix(readBin(arguments[1], "integer", file.size(arguments[1]), size = 1), nrow = rows)
y <- factor(codes[, 1])
X <- as.data.frame(lapply(2:ncol(codes), function(j) factor(codes[, j])), col.names = 2:ncol(codes))
library(praznik)
work <- parse(text = arguments[3])
cat(replicate(as.integer(arguments[4]), system.time(eval(work))[["elapsed"]]))
"""


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def praznik_seconds(codes: np.ndarray, y: np.ndarray, work: str, repeats: int = 3) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "codes"), Path(folder, "peer.R")
        np.vstack([y.astype(np.uint8), codes.T.astype(np.uint8)]).tofile(data)
        script.write_text(PRAZNIK)
        command = [os.environ.get("RSCRIPT", "Rscript"), script, data, str(len(y)), work, str(repeats)]
        return statistics.median(map(float, subprocess.check_output(command, text=True).split()))


def compare(work: str, ours: float, peer: str, theirs: float, target: str) -> None:
    print(f"{work}: {ours:.4f} s; {peer} {theirs:.4f} s; {theirs / ours:.2f}x faster (target {target})")


def expression_like(n_samples: int, n_features: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal noise, with class means that differ in every twentieth column."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_samples, n_features)), rng.integers(n_classes, size=n_samples)
    X[:, ::20] += 0.5 * rng.normal(size=(n_classes, X[:, ::20].shape[1]))[y]
    return X, y


def triples() -> None:
    X, y = expression_like(7171, 100, 8)
    codes = kofn.discretize(X)
    ours = median_seconds(lambda: kofn.build_problem(codes, y, 10, "entropy-cubo", estimator="binned"))
    compare("entropy-cubo, 7,171 x 100", ours, "triScores", praznik_seconds(codes, y, "triScores(X)"), "8x")


def pairs() -> None:
    X, y = expression_like(7171, 1000, 8)
    codes = kofn.discretize(X)
    ours = median_seconds(lambda: kofn.build_problem(codes, y, 10, "full-qubo", estimator="binned"))
    theirs = praznik_seconds(codes, y, "{miMatrix(X); jmiMatrix(X, y)}", 1)
    compare("full-qubo, 7,171 x 1,000", ours, "miMatrix + jmiMatrix", theirs, "50x")


def wall_and_cpu_seconds(work: Callable[[], object], repeats: int) -> np.ndarray:
    """The least of so many runs. CPU time is that of all threads together."""
    times = []
    for _ in range(repeats):
        started = np.array([time.perf_counter(), time.process_time()])
        work()
        times.append([time.perf_counter(), time.process_time()] - started)
    return np.min(times, axis=0)


def fastcan_seconds(X: np.ndarray, y: np.ndarray, repeats: int = 1) -> np.ndarray:
    from fastcan import FastCan

    indicators = np.eye(y.max() + 1)[y][:, 1:]
    return wall_and_cpu_seconds(lambda: FastCan(10, verbose=0).fit(X, indicators), repeats)


def kofn_seconds(X: np.ndarray, y: np.ndarray, repeats: int = 1, **options: object) -> np.ndarray:
    kofn.SelectKofN(10).fit(*expression_like(100, 50, 3))
    return wall_and_cpu_seconds(lambda: kofn.SelectKofN(**options).fit(X, y), repeats)


def compare_fits(work: str, ours: np.ndarray, theirs: np.ndarray, target: str) -> None:
    for clock, own, peer in zip(("wall", "CPU"), ours, theirs, strict=True):
        compare(f"{work}, {clock}", own, "fastcan", peer, target)


def fit() -> None:
    tables = []
    for name in real_tables.names_in("omics"):
        X, labels = real_tables.read("omics", name)
        tables.append((X, pd.factorize(labels)[0]))

    def geometric_mean(seconds: Callable[..., np.ndarray], **options: object) -> np.ndarray:
        return np.exp(np.log([seconds(X, y, 5, **options) for X, y in tables]).mean(axis=0))

    # The peer goes last, as its idle threads spin on for a while and would count as kofn's.
    default = geometric_mean(kofn_seconds)
    unscanned = geometric_mean(kofn_seconds, scan_work=0)
    theirs = geometric_mean(fastcan_seconds)
    compare_fits("omics, geometric mean, default", default, theirs, "1x")
    compare_fits("omics, geometric mean, scan_work=0", unscanned, theirs, "1x")


def large_fit(n_samples: int, n_features: int, n_classes: int, target: str) -> None:
    X, y = expression_like(n_samples, n_features, n_classes)
    work = f"default fit, {n_samples:,} x {n_features:,}"
    compare_fits(work, kofn_seconds(X, y), fastcan_seconds(X, y), target)
    extra = peak_bytes(lambda: kofn.SelectKofN(10).fit(X, y))
    print(f"  extra memory: {extra / X.nbytes:.2f} of the input (target under 1)")


def big_fit() -> None:
    large_fit(8013, 20530, 30, "12x")


def tall() -> None:
    large_fit(1_000_000, 50, 3, "10 s")


def wide() -> None:
    wall, cpu = kofn_seconds(*expression_like(3000, 20_000, 20), k=500, include=range(140))
    print(f"500 of 3,000 x 20,000, with 140 included: {wall:.1f} s, {cpu:.1f} s of CPU (target 60 s)")


def growth() -> None:
    """From a file to a panel, at ten times the rows and at ten times the columns."""
    costs = []
    for shape in ((500, 10_000), (5_000, 10_000), (500, 100_000)):
        X, y = expression_like(*shape, 3)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            pd.DataFrame(X.round(3)).add_prefix("gene").assign(label=y).to_csv(path, index=False)

            def work(path: Path = path) -> None:
                kofn.fit_panel(kofn.load_dataset(path, target="label"), k=10)

            costs.append(np.array([median_seconds(work, 1), peak_bytes(work)]))
        times, memory = costs[-1] / costs[0]
        print(f"{shape}: {costs[-1][0]:.1f} s; {times:.1f}x the first's time, {memory:.1f}x its memory")


@numba.njit
def _lowest_by_enumeration(triples: np.ndarray, k: int) -> float:
    """The peer: every subset in turn, with the gains of singles and pairs kept up to date."""
    n = len(triples)
    singles, pairs, energies = np.zeros((k, n)), np.zeros((k, n, n)), np.zeros(k)
    following, depth, lowest = np.zeros(k, np.int64), 0, np.inf
    while depth >= 0:
        pick = following[depth]
        if depth == k - 1:
            for last in range(pick, n):
                lowest = min(lowest, energies[depth] + singles[depth, last])
        if depth == k - 1 or pick > n - k + depth:
            depth -= 1
            continue
        following[depth] = following[depth + 1] = pick + 1
        energies[depth + 1] = energies[depth] + singles[depth, pick]
        for j in range(pick + 1, n):
            singles[depth + 1, j] = singles[depth, j] + pairs[depth, pick, j]
            for m in range(j + 1, n if depth < k - 2 else 0):
                pairs[depth + 1, j, m] = pairs[depth, j, m] + triples[pick, j, m]
        depth += 1
    return lowest


def proofs() -> None:
    rng = np.random.default_rng(0)
    for name in ("tcga_3tissue_rna", "tcga_brca_multiomics", "cptac_colon_rna"):
        X, y = instances.read_table(name)
        for n, target in ((40, "0.1 s"), (100, "2 s")):
            subsets = [X.iloc[:, rng.choice(X.shape[1], n, replace=False)] for _ in range(9)]
            problems = [kofn.build_problem(subset, y, 10, estimator="binned") for subset in subsets]
            results = [kofn.solve(problem, "exact") for problem in problems]
            assert all(result.status == "optimal" for result in results)
            times = [result.seconds for result in results]
            spread = f"median {np.median(times):.3f} s, most {max(times):.3f} s"
            print(f"{n}-choose-10, {name}: {spread} (target {target})")
            if n == 40:
                indices, coefficients = problems[0].hamiltonian.arrays("binary")[3]
                tensor = np.zeros((n, n, n))
                tensor[tuple(indices.T)] = coefficients
                _lowest_by_enumeration(tensor, 3)
                started = time.perf_counter()
                assert math.isclose(_lowest_by_enumeration(tensor, 10), results[0].energy)
                compare("  the first", times[0], "enumeration", time.perf_counter() - started, "40x")


def tabu() -> None:
    optima = instances.labs_optima()
    cases = [*instances.best_known(), *((f"labs{n}", instances.labs(n), optima[n]) for n in range(3, 25))]
    for name, problem, best in cases:
        results = [kofn.solve(problem, "tabu", seed=seed) for seed in range(3)]
        hits = sum(result.energy <= best + 1e-6 * abs(best) for result in results)
        print(f"{name}: best known in {hits} of 3 runs, at most {max(r.seconds for r in results):.1f} s")


def start_up() -> None:
    command = [sys.executable, "-m", "kofn", "--help"]
    print(f"kofn --help: {median_seconds(lambda: subprocess.check_output(command)):.2f} s (target 0.5 s)")
    first_use = (
        "import kofn, numpy as np; X = np.random.default_rng(0).random((60, 100));"
        "kofn.SelectKofN(10).fit(X, X[:, 0] > 0.5)"
    )
    with tempfile.TemporaryDirectory() as cache:
        seconds = []
        for _ in range(2):
            started = sum(os.times()[2:4])
            subprocess.run(
                [sys.executable, "-c", first_use], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True
            )
            seconds.append(sum(os.times()[2:4]) - started)
        print(f"compiling adds {seconds[0] - seconds[1]:.1f} CPU s to a first selection (target 5 s)")


if __name__ == "__main__":
    benchmarks = {
        f.__name__.replace("_", "-"): f
        for f in (triples, pairs, fit, big_fit, tall, wide, growth, proofs, tabu, start_up)
    }
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
