"""Q4Bio Fig. 12: two-qubit depth, terms kept and the gap against heavy-hex's swap budget, at 20-choose-10."""

import math

import numpy as np
from kofn_qiskit_hrqaoa import compile_circuit
from paper import COLOURS, Run

from circuits import first_circuit, thinned_by
from hrqaoa import RANDOM_REPEATS, from_both_tables, mean_gap


def main(run: Run) -> None:
    n = run.size(20, 8)
    budgets = run.size((0, 1, 2, 4, 8, None), (0, None))
    drawn = from_both_tables(n, n // 2, run.size(10, 1))
    rows = []
    for swaps in budgets:
        circuits = [first_circuit(one, swaps) for one in drawn[::5]]
        depth = np.mean([compile_circuit(circuit, "fake_fez").two_qubit_depth for circuit in circuits])
        counts = [circuit.hamiltonian.count_terms("spin") for circuit in circuits]
        pairs, triples = (100 * np.mean([c[order] for c in counts]) / math.comb(n, order) for order in (2, 3))
        gap = mean_gap(drawn, "hrqaoa", **thinned_by(swaps))
        rows.append((depth, pairs, triples, gap))
        print(
            f"max_swaps={swaps}: two-qubit depth {depth:,.0f}; {pairs:.1f}% of pairs and {triples:.1f}% of "
            f"triples; gap after 4 rounds {gap:.4f}",
            flush=True,
        )
    depths, pairs, triples, gaps = np.transpose(rows)
    chance, weight = mean_gap(drawn, "random-fixing", RANDOM_REPEATS), mean_gap(drawn, "weight-fixing")
    print(f"max_swaps=0 is {depths[-1] / depths[0]:.0f}x shallower than dense (target 50x)")
    print(f"The gap of random-fixing is {chance:.4f}, and that of weight-fixing {weight:.4f}")
    labels = ["dense" if swaps is None else str(swaps) for swaps in budgets]
    with run.picture("q4bio-fig12", 9, 2.8) as figure:
        deep, kept, lost = figure.subplots(1, 3, subplot_kw={"xlabel": "max_swaps"})
        deep.semilogy(labels, depths, marker="o")
        deep.yaxis.set_major_formatter("{x:,.0f}")
        deep.set(ylabel="two-qubit depth on Fez")
        kept.plot(labels, pairs, marker="o", color=COLOURS[1], label="pairs")
        kept.plot(labels, triples, marker="s", color=COLOURS[2], label="triples")
        kept.set(ylabel="terms kept, %")
        kept.legend(loc="lower right", handlelength=1)
        lost.plot(labels, gaps, marker="o", label="hrqaoa")
        lost.axhline(chance, color=COLOURS[7], linestyle="--", label="random-fixing")
        lost.set(ylabel="mean gap after 4 rounds")
        lost.legend(loc="center right")
