"""Q4Bio Fig. 12: two-qubit depth, terms kept and the gap against heavy-hex's swap budget, at 20-choose-10.

Usage: python benchmarks/papers/q4bio_fig12_swaps.py
"""

import math
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from kofn_qiskit_hrqaoa import compile_circuit

from circuits import first_circuit, thinned_by
from hrqaoa import RANDOM_REPEATS, from_both_tables, mean_gap
from kofn.report.html import new_figure
from kofn.runtime.sections import COLOURS

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "q4bio-fig12.png"
BUDGETS = (0, 1, 2, 4, 8, None)


def main() -> None:
    drawn, rows = from_both_tables(20, 10, 10), []
    for swaps in BUDGETS:
        circuits = [first_circuit(one, swaps) for one in drawn[::5]]
        depth = np.mean([compile_circuit(circuit, "fake_fez").two_qubit_depth for circuit in circuits])
        counts = [circuit.hamiltonian.count_terms("spin") for circuit in circuits]
        pairs, triples = (
            100 * np.mean([c[order] for c in counts]) / math.comb(20, order) for order in (2, 3)
        )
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
    labels = ["dense" if swaps is None else str(swaps) for swaps in BUDGETS]
    with new_figure(9, 2.8) as figure:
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
        figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
