"""Q4Bio Eq. 17-25: how the time of a proof grows, and the size from which edge fixing would save time."""

import numpy as np
from paper import Run

import kofn
from instances import DATA

SPEC = """
time_limit = 60
objectives = {{ name = "entropy-cubo", estimator = "binned", label = "entropy-cubo" }}
solvers = "exact"

[[instances]]
table = '{table}'
target = "label"
sizes = {sizes}
subsets = {subsets}
"""


def main(run: Run) -> None:
    spec = run.scratch / run.size("growth.toml", "growth-small.toml")
    sizes = run.size([40, 70, 100, 130, 160], [10, 24, 40])
    table = DATA / "tables" / "cptac_colon_rna.csv.gz"
    spec.write_text(SPEC.format(table=table, sizes=sizes, subsets=run.size(3, 1)))
    summary = kofn.bench.summarise(kofn.bench.run_bench(spec), "cpu")
    (fit,) = summary.fits.values()
    print(f"A proof takes {fit.scale:.2g} exp(b n) s, with b = {fit.rate:.3f} ± {fit.rate_error:.3f}.")
    cost = kofn.qaoa.QuantumCost()
    growth = kofn.qaoa.Growth(fit.scale, max(fit.rate, 1e-3), fit.floor)
    if size := kofn.qaoa.crossover(cost, growth):
        days = kofn.qaoa.estimate(size, cost, growth).hybrid_seconds / 86_400
        print(f"The hybrid is quicker from n = {size}, where it takes {days / 365.25:.2g} years.")
    with run.picture("exact-growth", 5, 2.8) as figure:
        axes = figure.add_subplot(xlabel="n, with k = n / 2", ylabel="CPU seconds to prove", yscale="log")
        axes.plot(summary.runs["n"], summary.runs["time"], ".")
        between = np.linspace(fit.sizes[0], fit.sizes[-1])
        axes.plot(between, fit.seconds(between), "--")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
