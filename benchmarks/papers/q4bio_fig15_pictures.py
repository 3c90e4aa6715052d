"""Draws the manual's pictures from the tables of q4bio_fig15_solvers.toml and exact_growth.toml.

Usage: python benchmarks/papers/q4bio_fig15_pictures.py SOLVERS.jsonl GROWTH.jsonl
"""

import sys
from pathlib import Path

import numpy as np

from kofn import bench
from kofn.report.bench import in_panel, panels
from kofn.report.bench_pictures import draw_panel
from kofn.report.html import new_figure
from kofn.runtime.sections import COLOURS

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def draw_solvers(summary: bench.Summary) -> None:
    for panel, _ in panels(summary.overall):
        if panel[2] == "none":
            with new_figure(9.5, 5.8) as figure:
                draw_panel(figure, summary, panel)
                figure.savefig(IMAGES / f"q4bio-fig15-{panel[0].split('_')[0]}.png", dpi=80)


def draw_growth(summary: bench.Summary) -> None:
    with new_figure(6, 3.2) as figure:
        axes = figure.add_subplot(xlabel="n, with k = n / 2", ylabel="CPU seconds to prove", yscale="log")
        for (panel, _), colour in zip(panels(summary.overall), COLOURS, strict=False):
            runs, fit = in_panel(summary.runs, panel), summary.fits[*panel, "exact"]
            sizes = np.linspace(fit.sizes[0], fit.sizes[-1])
            axes.plot(runs["n"], runs["time"], ".", color=colour)
            axes.plot(sizes, fit.seconds(sizes), "--", color=colour, label=f"{panel[0]}, b = {fit.rate:.2g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.legend(loc="lower right")
        figure.savefig(IMAGES / "exact-growth.png", dpi=100)


if __name__ == "__main__":
    for draw, table in zip((draw_solvers, draw_growth), sys.argv[1:], strict=True):
        draw(bench.summarise(bench.read_rows(table), "cpu"))
