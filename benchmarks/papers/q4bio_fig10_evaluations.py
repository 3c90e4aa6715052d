"""Q4Bio Fig. 10: the evaluations at full size that parameter transfer saves, from 20 qubits down to 11."""

import time

import numpy as np
from paper import COLOURS, Run

from hrqaoa import Instance, from_both_tables

METHODS = {
    "rqaoa": ("rqaoa", {"max_evaluations": 5000}),
    **{f"hrqaoa, donors={donors}": ("hrqaoa", {"donors": donors}) for donors in (5, 2, 1)},
}


def main(run: Run) -> None:
    qubits = run.size(range(20, 10, -1), range(12, 10, -1))
    drawn = from_both_tables(qubits[0], qubits[0] // 2, run.size(4, 1))
    seconds = {}
    drawn[0].run("hrqaoa", 0, rounds=1)  # Loads the kernels.
    with run.picture("q4bio-fig10", 8, 3) as figure:
        calls, cost = figure.subplots(1, 2, width_ratios=(3, 2))
        for title, (solver, options) in METHODS.items():
            started = time.process_time()
            results = [one.run(solver, seed, rounds=len(qubits), **options) for seed, one in enumerate(drawn)]
            seconds[title] = (time.process_time() - started) / len(drawn)
            counts = np.array([[edge["evaluations"] for edge in each.details["rounds"]] for each in results])
            gap = np.mean(list(map(Instance.gap, drawn, results)))
            print(
                f"{title}: {counts.mean():.1f} evaluations a round, at most {counts.max()}; "
                f"{seconds[title]:.2f} s of CPU a run; gap {gap:.4f}",
                flush=True,
            )
            calls.plot(qubits, counts.mean(axis=0), marker="o")
        calls.set(xlabel="qubits", ylabel="evaluations in the round", yscale="log", xticks=qubits)
        calls.set_yticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        calls.invert_xaxis()
        cost.barh(list(seconds), list(seconds.values()), color=COLOURS)
        cost.set(xlabel="CPU seconds, with training")
        cost.invert_yaxis()
