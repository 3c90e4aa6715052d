"""Q4Bio Fig. 10: the evaluations at full size that parameter transfer saves, from 20 qubits down to 11.

Usage: python benchmarks/papers/q4bio_fig10_evaluations.py
"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

from hrqaoa import Instance, from_both_tables
from kofn.report.html import new_figure
from kofn.runtime.sections import COLOURS

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "q4bio-fig10.png"
QUBITS = range(20, 10, -1)
METHODS = {
    "rqaoa": ("rqaoa", {"max_evaluations": 5000}),
    **{f"hrqaoa, donors={donors}": ("hrqaoa", {"donors": donors}) for donors in (5, 2, 1)},
}


def main() -> None:
    drawn, seconds = from_both_tables(20, 10, 4), {}
    drawn[0].run("hrqaoa", 0, rounds=1)  # Loads the kernels.
    with new_figure(8, 3) as figure:
        calls, cost = figure.subplots(1, 2, width_ratios=(3, 2))
        for title, (solver, options) in METHODS.items():
            started = time.process_time()
            results = [one.run(solver, seed, rounds=len(QUBITS), **options) for seed, one in enumerate(drawn)]
            seconds[title] = (time.process_time() - started) / len(drawn)
            counts = np.array([[edge["evaluations"] for edge in run.details["rounds"]] for run in results])
            gap = np.mean(list(map(Instance.gap, drawn, results)))
            print(
                f"{title}: {counts.mean():.1f} evaluations a round, at most {counts.max()}; "
                f"{seconds[title]:.2f} s of CPU a run; gap {gap:.4f}",
                flush=True,
            )
            calls.plot(QUBITS, counts.mean(axis=0), marker="o")
        calls.set(xlabel="qubits", ylabel="evaluations in the round", yscale="log", xticks=QUBITS)
        calls.set_yticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        calls.invert_xaxis()
        cost.barh(list(seconds), list(seconds.values()), color=COLOURS)
        cost.set(xlabel="CPU seconds, with training")
        cost.invert_yaxis()
        figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
