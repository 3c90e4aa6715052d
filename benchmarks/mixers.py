"""The XY mixers: their simulator against QOKit's, and what they gain. See docs/qaoa.md.

Usage: python benchmarks/mixers.py [qokit wide sampling schedules fixing gates]

`qokit` needs QOKIT_PYTHON, the Python of an environment with `pip install qokit`. The wheel ships its C
simulator where the package does not look: copy simulator.*.so to qokit/fur/c/csim/libcsim.so.
"""

import functools
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import kofn
from hrqaoa import TABLES, Instance, draw, from_both_tables

MIXERS = ("x", "xy-ring", "xy-complete")
REPEATS = 3
# QOKit's cost layer is exp(-i gamma H / 2). Its diagonal is ready before its clock starts; kofn's is not.
QOKIT_PROGRAM = """
import sys, time
import numpy as np
from qokit import fur

job = np.load(sys.argv[1])
kind = fur.SIMULATORS[str(job["mixer"]).replace("-", "")]["c"]
simulator, start = kind(int(job["n"]), costs=job["costs"]), job["start"].astype(complex)
seconds = []
for _ in range(int(job["repeats"])):
    started = time.process_time()
    state = simulator.simulate_qaoa(2 * job["gammas"], job["betas"], sv0=start)
    energy = simulator.get_expectation(state)
    seconds.append(time.process_time() - started)
np.savez(sys.argv[1], seconds=min(seconds), energy=energy, probabilities=simulator.get_probabilities(state))
"""


def cpu_time(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def by_qokit(problem: kofn.Problem, gammas: list[float], betas: list[float], mixer: str) -> dict[str, Any]:
    everything = kofn.qaoa.probabilities(kofn.Problem(problem.hamiltonian), [], [])
    is_reached = np.bitwise_count(np.arange(2**problem.n)) == problem.k if problem.k else everything.feasible
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.npz"
        arrays = {"costs": everything.energies, "start": is_reached / np.sqrt(is_reached.sum())}
        np.savez(job, n=problem.n, mixer=mixer, gammas=gammas, betas=betas, repeats=REPEATS, **arrays)
        command = [os.environ["QOKIT_PYTHON"], "-I", "-W", "ignore", "-c", QOKIT_PROGRAM, job]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        with np.load(job) as found:
            return dict(found)


def qokit() -> None:
    cases = [(24, 6, 1, mixer) for mixer in MIXERS[1:]] + [(20, 10, 3, mixer) for mixer in MIXERS]
    for n, k, p, mixer in cases:
        problem = next(draw(TABLES[0], n, k, 1)).problem
        if mixer == "x":
            problem = kofn.mild_penalty(problem)
        unit = kofn.qaoa.spread(problem.hamiltonian, problem.k)
        gammas, betas = list(np.linspace(0.3, 0.6, p) / unit), list(np.linspace(-0.4, -0.1, p))
        simulate = functools.partial(kofn.qaoa.probabilities, problem, gammas, betas, mixer=mixer)
        ours, theirs = simulate(), by_qokit(problem, gammas, betas, mixer)
        seconds = min(cpu_time(lambda run=simulate: run().mean_energy)[1] for _ in range(REPEATS))
        places = ours.bits(np.arange(len(ours.probabilities))) @ 2 ** np.arange(n)
        print(
            f"{n}-choose-{k}, {mixer}, p = {p}: one energy in {seconds:.3f} s of CPU; QOKit "
            f"{theirs['seconds']:.2f} s, {theirs['seconds'] / seconds:.1f}x (target {10 if k == 6 else 2}x); "
            f"energies differ by {abs(ours.mean_energy / theirs['energy'] - 1):.0e} of their size, and "
            f"probabilities by {abs(ours.probabilities - theirs['probabilities'][places]).max():.0e}",
            flush=True,
        )


def wide() -> None:
    one = next(draw(TABLES[0], 100, 3, 1))
    for mixer in MIXERS[1:]:
        result, seconds = cpu_time(functools.partial(kofn.solve, one.problem, "qaoa", p=2, mixer=mixer))
        print(
            f"100-choose-3, {mixer}, p = 2, trained: {seconds:.1f} s of CPU (target 60 s); "
            f"{result.details['evaluations']} evaluations; the optimum is "
            f"{result.details['optimum_share'] * math.comb(100, 3):.0f}x as likely as at random"
        )


def mean_and_error(values: list[float]) -> str:
    return f"{np.mean(values):.4f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"


def sampling() -> None:
    for n, k in ((12, 6), (16, 4)):
        drawn = from_both_tables(n, k, 10)
        print(f"{n}-choose-{k}, {len(drawn)} instances; at random the optimum has {1 / math.comb(n, k):.4f}")
        for mixer in MIXERS:
            for p, cvar in ((1, 1.0), (3, 1.0), (3, 0.1)):
                runs = [kofn.solve(one.problem, "qaoa", p=p, mixer=mixer, cvar=cvar).details for one in drawn]
                print(
                    f"  {mixer}, p = {p}, cvar = {cvar}: feasible "
                    f"{np.mean([run['feasible_share'] for run in runs]):.2f}; optimum "
                    f"{mean_and_error([run['optimum_share'] for run in runs])}",
                    flush=True,
                )


def schedules() -> None:
    drawn = from_both_tables(12, 6, 10)
    methods = {
        "ramp, p = 10": {"schedule": "linear-ramp", "p": 10},
        "ramp, p = 100": {"schedule": "linear-ramp", "p": 100},
        "warm, p = 1": {"warm_start": True},
    }
    for mixer in MIXERS:
        for name, options in methods.items():
            runs = [kofn.solve(one.problem, "qaoa", mixer=mixer, **options).details for one in drawn]
            print(f"{mixer}, {name}: optimum {mean_and_error([run['optimum_share'] for run in runs])}")
    walks = [kofn.solve(one.problem, "tabu", walks=1, moves=12) for one in drawn]
    found = sum(one.gap(walk) < 1e-9 for one, walk in zip(drawn, walks, strict=True))
    print(f"The warm start's own walk is the optimum of {found} of the {len(drawn)}")


def spin_glass(n: int, k: int, seed: int) -> Instance:
    """Couplings alone, so that no variable is good by itself."""
    pairs = kofn.all_subsets(n, 2)
    weights = np.random.default_rng([seed, n, k]).normal(size=len(pairs))
    return Instance.of(kofn.Problem(kofn.Hamiltonian(n, [(pairs, weights)], "spin"), k))


def fixing() -> None:
    methods: dict[str, dict[str, Any]] = {
        "weight-fixing": {"rule": "weight"},
        "mean fields": {"rule": "weight", "mixer": "xy-ring"},
        **{mixer: {"mixer": mixer} for mixer in MIXERS},
    }
    families = {
        "genes, 16-choose-8": from_both_tables(16, 8, 20),
        "genes, 16-choose-4": from_both_tables(16, 4, 20),
        "spin glass, 16-choose-8": [spin_glass(16, 8, seed) for seed in range(40)],
        "spin glass, 16-choose-4": [spin_glass(16, 4, seed) for seed in range(40)],
    }
    for family, drawn in families.items():
        gaps = defaultdict(list)
        for seed, one in enumerate(drawn):
            for name, options in methods.items():
                gaps[name].append(one.gap(one.run("hrqaoa", seed, rounds=10, significance=None, **options)))
        print(f"{family}, 10 rounds:", "; ".join(f"{name} {mean_and_error(gaps[name])}" for name in gaps))


def gates() -> None:
    from kofn_qiskit_hrqaoa import compile_circuit

    problem = next(draw(TABLES[0], 12, 6, 1)).problem
    for mixer in MIXERS:
        cost = kofn.qaoa.circuit_hamiltonian(problem, mixer=mixer)
        circuit = kofn.qaoa.Circuit(cost, [0.3], [-0.4], mixer=mixer, k=problem.k)
        counts = (compile_circuit(circuit, device).two_qubit_gates for device in ("aer", "fake_fez"))
        print("12-choose-6, {}, p = 1: {:,} two-qubit gates, and {:,} on Fez".format(mixer, *counts))


CASES = {case.__name__: case for case in (qokit, wide, sampling, schedules, fixing, gates)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
