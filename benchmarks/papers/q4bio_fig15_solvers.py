"""Q4Bio Fig. 15-18: classical solvers on entropy-cubo with k = n / 2, dense and 80% sparsified.

The spec and its table stay in build/papers, so the same command resumes.
"""

from paper import Run

import kofn
from instances import DATA

SPEC = """
time_limit = {limit}
objectives = {{ name = "entropy-cubo", estimator = "binned", label = "entropy-cubo" }}
sparsifiers = ["none", {{ name = "truncate", keep = 0.2, label = "80% sparsified" }}]
solvers = [
    {{ name = "gurobi", form = "hull", centre = false, cuts = false, label = "gurobi, as in the paper" }},
    {{ name = "bonmin", starts = 1, resolves = 0, label = "bonmin" }},
    {others}
]

[[instances]]
table = '{table}'
target = "label"
sizes = {sizes}
subsets = {subsets}
"""
MEASURES = {
    "time": "Fig. 15: seconds",
    "mip_gap": "Fig. 16: MIP gap",
    "gap": "Fig. 17: gap to the best",
    "time_to_best": "Fig. 18: seconds to the best",
}


def main(run: Run) -> None:
    spec = run.scratch / run.size("solvers.toml", "solvers-small.toml")
    spec.write_text(
        SPEC.format(
            limit=run.size(2, 60),
            others=run.size('"gurobi", "exact", "tabu",', ""),
            table=DATA / "tables" / "cptac_colon_rna.csv.gz",
            sizes=run.size([8, 10, 12, 14, 20, 30, 40], [6]),
            subsets=run.size(2, 1),
        )
    )
    summary = kofn.bench.summarise(kofn.bench.run_bench(spec), "cpu")
    columns = ["sparsifier", "solver", "n", "answered", "proved", "found_best", *MEASURES]
    print(summary.by_size[columns].round(3).to_string(index=False))
    for (*_, sparsifier, solver), fit in summary.fits.items():
        print(f"{solver}, {sparsifier}: exp({fit.rate:.2f} n) up to n = {fit.sizes[-1]}")
    with run.picture("q4bio-fig15", 11, 5.2) as figure:
        grid = figure.subplots(2, len(MEASURES), sharex=True, sharey="col")
        for row, (sparsifier, sizes) in zip(
            grid, summary.by_size.groupby("sparsifier", sort=False), strict=True
        ):
            row[0].set_ylabel("dense" if sparsifier == "none" else sparsifier)
            for axes, measure in zip(row, MEASURES, strict=True):
                for place, (solver, points) in enumerate(sizes.groupby("solver", sort=False)):
                    axes.plot(points["n"], points[measure], marker="os^vD"[place], ms=7 - place, label=solver)
                if measure.startswith("time"):
                    axes.set_yscale("log")
                else:
                    axes.set_yscale("symlog", linthresh=0.01)
                axes.yaxis.set_major_formatter("{x:g}")
        for axes, title in zip(grid[0], MEASURES.values(), strict=True):
            axes.set_title(title, fontsize="medium")
        figure.supxlabel("n", fontsize="medium")
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
