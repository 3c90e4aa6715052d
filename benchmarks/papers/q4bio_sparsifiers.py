"""Q4Bio section 3.2.1: truncation against the random tail, on the optimum and on a circuit's correlations."""

from collections import defaultdict

import numpy as np
from paper import Run

import kofn
from hrqaoa import Instance, from_both_tables

DRAWS = 8


def gap_after(one: Instance, problem: kofn.Problem, sparsifier: str, keep: float, seed: int) -> float:
    selected = kofn.solve(kofn.sparsify(problem, sparsifier, keep=keep, seed=seed), "exact").selected
    return (one.problem.hamiltonian.energy_of(selected) - one.optimum) / (one.mean - one.optimum)


def correlation_errors(one: Instance, keep: float, seed: int) -> dict[str, float]:
    """Mean errors in the first round's circuit, as shares of the mean correlation."""
    whole = kofn.qaoa.circuit_hamiltonian(one.problem)
    angles = kofn.qaoa.train(whole)
    terms = [term for term in whole.spin_terms() if term]

    def correlations(hamiltonian: kofn.Hamiltonian) -> np.ndarray:
        return kofn.qaoa.StateVector().correlations(kofn.qaoa.Circuit(hamiltonian, *angles), terms).values

    def thinned(draw: int, **options: float) -> np.ndarray:
        sparse = kofn.sparsify(kofn.Problem(whole), "random-tail", seed=DRAWS * seed + draw, **options)
        return correlations(sparse.hamiltonian)

    count = round(keep * (len(terms) - whole.n))
    draws = [thinned(draw, keep=count) for draw in range(DRAWS)]
    found = {
        "the largest terms alone": thinned(0, keep=count, surrogates=0),
        "random-tail": draws[0],
        "random-tail, a tenth surrogates": thinned(0, keep=count - count // 10, surrogates=count // 10),
        f"random-tail, mean of {DRAWS} draws": np.mean(draws, axis=0),
    }
    exact = correlations(whole)
    return {name: np.abs(values - exact).mean() / np.abs(exact).mean() for name, values in found.items()}


def main(run: Run) -> None:
    drawn = from_both_tables(*run.size((16, 8, 10), (8, 4, 1)))
    for keep in (0.5, 0.2):
        figures = defaultdict(list)
        for seed, one in enumerate(drawn):
            figures["gap, truncate"].append(gap_after(one, one.problem, "truncate", keep, seed))
            figures["gap, random-tail"].append(gap_after(one, one.problem, "random-tail", keep, seed))
            centred = kofn.centred(one.problem)
            figures["gap, random-tail after centring"].append(
                gap_after(one, centred, "random-tail", keep, seed)
            )
            for name, error in correlation_errors(one, keep, seed).items():
                figures[f"error, {name}"].append(error)
        for name, values in figures.items():
            print(f"{keep:.0%} kept: {name}: {np.mean(values):.3f}")
