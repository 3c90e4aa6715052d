"""Q4Bio Fig. 14: the raw sampler against the estimator with TREX and ZNE, under Fez's simulated noise."""

import numpy as np
from paper import Run

import kofn
from circuits import backend_of, first_circuit, terms_of
from hrqaoa import Instance, from_both_tables

# Qubits, max_swaps, and instances from each table.
CASES = {"4": (4, 0, 4), "6": (6, 0, 4), "8": (8, 0, 4), "8, dense": (8, None, 2)}
METHODS = {
    "sampler": {"device": "fake_fez"},
    "estimator, trex+zne": {"device": "fake_fez", "route": "estimator", "mitigation": "trex+zne"},
    "shot noise alone": {},
}


def gap_after_strongest(one: Instance, terms: list[kofn.qaoa.Term], values: np.ndarray) -> float:
    top = np.abs(values).argmax()
    return one.gap_after(
        [{"term": terms[top], "sign": int(np.sign(values[top])), "eliminated": terms[top][-1]}]
    )


def errors(one: Instance, swaps: int | None, seed: int) -> list[tuple[float, float]]:
    """For each method: the dictionary's mean error, and that of the gap after fixing one edge."""
    circuit, found = first_circuit(one, swaps), []
    terms = terms_of(circuit)
    exact = kofn.qaoa.StateVector().correlations(circuit, terms).values
    for options in METHODS.values():
        values = backend_of("qiskit-hrqaoa", **options).correlations(circuit, terms, seed).values
        moved = gap_after_strongest(one, terms, values) - gap_after_strongest(one, terms, exact)
        found.append((np.abs(values - exact).mean(), abs(moved)))
    return found


def main(run: Run) -> None:
    cases = run.size(CASES, {"4": (4, 0, 1)})
    means = []
    for title, (n, swaps, each) in cases.items():
        runs = [errors(one, swaps, seed) for seed, one in enumerate(from_both_tables(n, n // 2, each))]
        means.append(np.mean(runs, axis=0))
        for method, (dictionary, gap) in zip(METHODS, means[-1], strict=True):
            print(f"qubits: {title}; {method}: dictionary error {dictionary:.4f}; gap error {gap:.4f}")
        print(f"  mitigated / raw: {means[-1][1, 0] / means[-1][0, 0]:.2f} (target 0.5 at 8)", flush=True)
    with run.picture("q4bio-fig14", 6, 3) as figure:
        axes = figure.add_subplot(xlabel="qubits", ylabel="mean error of a correlation")
        for number, method in enumerate(METHODS):
            axes.bar(
                np.arange(len(cases)) + (number - 1) / 4, np.array(means)[:, number, 0], 0.25, label=method
            )
        axes.set_xticks(range(len(cases)), cases)
        axes.legend()
