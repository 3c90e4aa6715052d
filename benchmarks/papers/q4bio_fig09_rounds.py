"""Q4Bio Fig. 9: the gap against the rounds of edge fixing and the size of the donors, at 20-choose-10."""

import numpy as np
from paper import COLOURS, Run

import kofn
from hrqaoa import from_both_tables

FINISHES = ("exact", "qbsolv")
METHODS = {
    **{f"hrqaoa, donors of {size}": ("hrqaoa", {"donor_size": size}) for size in (4, 7, 10)},
    "weight-fixing": ("weight-fixing", {}),
    "hrqaoa, penalty 5": ("hrqaoa", {"penalty": 5}),
    "random-fixing": ("random-fixing", {}),
}


def main(run: Run) -> None:
    drawn = from_both_tables(*run.size((20, 10, 6), (8, 4, 1)))
    rounds = run.size((2, 4, 6, 10, 14, 18), (1, 2))
    for solver in ("qbsolv", "tabu"):
        results = [kofn.solve(one.problem, solver) for one in drawn]
        gap = np.mean([one.gap(result) for one, result in zip(drawn, results, strict=True)])
        print(f"{solver} alone: gap {gap:.4f} in {np.median([result.seconds for result in results]):.3f} s")
    print(f"Mean gap after {rounds} rounds:")
    with run.picture("q4bio-fig09", 8, 3.4) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for (title, (solver, options)), colour, marker in zip(
            METHODS.items(), COLOURS, "osD^vx", strict=False
        ):
            runs = (one.run(solver, seed, rounds=rounds[-1], **options) for seed, one in enumerate(drawn))
            fixed = list(zip(drawn, (each.details["rounds"] for each in runs), strict=True))
            for axes, finish in zip(panels, FINISHES, strict=True):
                gaps = [np.mean([one.gap_after(edges[:r], finish) for one, edges in fixed]) for r in rounds]
                print(f"{title}, then {finish}:", *(f"{gap:.4f}" for gap in gaps), flush=True)
                axes.plot(rounds, gaps, color=colour, marker=marker, fillstyle="none", label=title)
                axes.set(title=f"finished by {finish}", xlabel="rounds", xticks=rounds)
        panels[0].set_yscale("symlog", linthresh=1e-3, linscale=0.5)
        panels[0].yaxis.set_major_formatter("{x:g}")
        panels[0].set(ylabel="mean gap (0 is the optimum)", ylim=(-2e-4, 2))
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
