"""The pictures of `kofn bench`."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from kofn.bench.spec import NONE
from kofn.bench.summary import Summary
from kofn.report.bench import in_panel, short_names
from kofn.runtime.sections import COLOURS

MOST_TRACES = 6
_MARKERS = "os^vDP*X<"
_TITLES = {
    "time": "Time, s",
    "time_to_best": "Time to the best (PAR-2), s",
    "gap": "Gap to the best",
    "mip_gap": "MIP gap",
    "proved": "Share proved",
    "found_best": "Share that found the best",
    "original_gap": "Gap on the original problem",
}


def draw_panel(figure: Figure, summary: Summary, panel: tuple[str, ...]) -> None:
    """Six measures against n, for one (family, objective, sparsifier)."""
    measures = [*list(_TITLES)[:5], "found_best" if panel[2] == NONE else "original_gap"]
    for axes, measure in zip(figure.subplots(2, 3, sharex=True).flat, measures, strict=True):
        _draw_measure(axes, summary, panel, measure)
    _add_legend(figure, summary)
    figure.supxlabel("n (variables)", fontsize="medium")


def draw_traces(figure: Figure, summary: Summary, panel: tuple[str, ...]) -> None:
    """The best energy against time on a few instances: one of each size, the largest sizes first."""
    runs = in_panel(summary.runs, panel)
    runs = runs[runs["time_limit"] == runs["time_limit"].max()]
    instances = runs.drop_duplicates("instance").assign(turn=lambda each: each.groupby("n").cumcount())
    shown = instances.sort_values(["turn", "n"], ascending=[True, False]).head(MOST_TRACES).sort_values("n")
    columns = min(len(shown), MOST_TRACES // 2)
    for place, instance in enumerate(shown["instance"], 1):
        axes = figure.add_subplot(math.ceil(len(shown) / columns), columns, place)
        axes.set_title(instance.rpartition("/")[2], fontsize="medium")
        _draw_median_traces(axes, summary, runs[runs["instance"] == instance])
    _add_legend(figure, summary)
    figure.supxlabel("Time, s", fontsize="medium")
    figure.supylabel("Lowest energy so far, less the best", fontsize="medium")


def _draw_median_traces(axes: Axes, summary: Summary, runs: pd.DataFrame) -> None:
    gaps = []
    for solver, seeds in runs[runs["answered"]].groupby("solver", sort=False):
        times = np.unique(np.concatenate([seeds["time"], *(trace[:, 0] for trace in seeds["trace"])]))
        curves = []
        for run in seeds.itertuples():
            above = run.trace[:, 1] - run.best_energy
            steps = np.r_[np.inf, np.where(above > run.rounding, above, 0)]
            curves.append(steps[np.searchsorted(run.trace[:, 0], times, side="right")])
        median = np.median(curves, axis=0)
        known = np.isfinite(median)
        axes.step(times[known], median[known], where="post", markevery=[0, -1], **_style(summary, solver))
        gaps += median[known & (median > 0)].tolist()
    if not axes.lines:
        return
    axes.set_xscale("log")
    _plain_log_ticks(axes.xaxis, *axes.get_xlim())
    if gaps and max(gaps) > 30 * min(gaps):
        smallest = 10 ** np.floor(np.log10(min(gaps)))
        axes.set_yscale("symlog", linthresh=smallest, linscale=0.5)
        axes.set_ylim(-0.3 * smallest, 2 * max(gaps))
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        top = max(gaps, default=1)
        axes.set_ylim(-0.05 * top, 1.05 * top)


def draw_profile(figure: Figure, summary: Summary, panel: tuple[str, ...]) -> None:
    axes, steps = figure.add_subplot(xscale="log"), in_panel(summary.profiles, panel)
    end = max(10, 2 * steps["ratio"].max())
    for solver, curve in steps.groupby("solver", sort=False):
        shares = [*curve["share"], curve["share"].iloc[-1]]
        axes.step([*curve["ratio"], end], shares, where="post", markevery=[0, -1], **_style(summary, solver))
    axes.set(xlabel="Time to solution, as a multiple of the quickest solver's", ylim=(-0.04, 1.04))
    axes.set_ylabel(f"Share of the {steps['instances'].iloc[0]:,} instances")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _plain_log_ticks(axes.xaxis, 1, end)
    _add_legend(figure, summary)


def draw_instances(figure: Figure, summary: Summary, panel: tuple[str, ...]) -> None:
    """Each instance's times to solution with their intervals. Those without a success stand at the right."""
    table = in_panel(summary.by_instance, panel)
    names, solvers = [*table["instance"].unique()], [*table["solver"].unique()]
    axes, never = figure.subplots(1, 2, sharey=True, width_ratios=[12, 1])
    for place, solver in enumerate(solvers):
        own, style = table[table["solver"] == solver], _style(summary, solver) | {"ls": "", "ms": 5}
        heights = own["instance"].map(names.index) + 0.7 * ((place + 0.5) / len(solvers) - 0.5)
        solved = np.isfinite(own["tts"])
        axes.hlines(heights[solved], own["tts_low"][solved], own["tts_high"][solved], style["color"], lw=1)
        axes.plot(own["tts"][solved], heights[solved], **style)
        never.plot(np.zeros((~solved).sum()), heights[~solved], markerfacecolor="white", **style)
    for row in range(0, len(names), 2):
        for each in (axes, never):
            each.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0)
    axes.set_yticks(range(len(names)), short_names(names))
    axes.set(xlabel="Time to solution at 99%, s", ylim=(len(names) - 0.5, -0.5))
    if np.isfinite(table["tts"]).any():
        axes.set_xscale("log")
        _plain_log_ticks(axes.xaxis, *axes.get_xlim())
    else:
        axes.set_xticks([])
    never.set_xticks([0], ["never"])
    never.tick_params(left=False)
    _add_legend(figure, summary)


def _style(summary: Summary, solver: Any) -> dict[str, Any]:
    everyone = [*summary.overall["solver"].unique()]
    place = everyone.index(solver)
    # Later solvers get smaller marks, so that equal figures do not hide each other.
    size = 8 - 5 * place / len(everyone)
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "ms": size,
        "lw": 1.2,
    }


def _add_legend(figure: Figure, summary: Summary) -> None:
    solvers = [*summary.overall["solver"].unique()]
    lines = [Line2D([], [], **_style(summary, solver)) for solver in solvers]
    columns = max(1, min(6, 110 // (8 + max(map(len, solvers)))))
    figure.legend(lines, solvers, loc="outside upper center", ncols=columns)


def _plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1,) if high > 50 * low else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def _draw_measure(axes: Axes, summary: Summary, panel: tuple[str, ...], measure: str) -> None:
    table = in_panel(summary.by_size, panel)
    for solver, unsorted in table.groupby("solver", sort=False):
        points, style = unsorted.sort_values("n"), _style(summary, solver)
        fit = summary.fits.get((*panel, solver)) if measure == "time" else None
        axes.plot(points["n"], points[measure], ls="" if fit else "-", **style)
        if fit:
            sizes = np.linspace(fit.sizes[0], fit.sizes[-1])
            axes.plot(sizes, fit.seconds(sizes), color=style["color"], ls="--", lw=1.2)
        if measure == "time":
            cut = points[(points["cut_short"] > 0) | (points["answered"] < points["runs"])]
            axes.plot(cut["n"], cut["time"], ls="", markerfacecolor="white", **style)
    axes.set_title(_TITLES[measure], fontsize="medium")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    highest = table[measure].max()
    if np.isnan(highest):
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no run gave one", ha="center", color=COLOURS[-1], transform=axes.transAxes)
    elif measure.startswith("time"):
        axes.set_yscale("log" if highest > 0 else "linear")
        _plain_log_ticks(axes.yaxis, *axes.get_ylim())
    else:
        top = 1 if measure in ("proved", "found_best") else highest or 0.01
        axes.set_ylim(-0.05 * top, 1.05 * top)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
