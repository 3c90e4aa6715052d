"""Pictures of how the risk groups fared."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kofn.evaluation.kaplan_meier import at_risk, kaplan_meier
from kofn.evaluation.results import Validation
from kofn.panel.predictors.cox import RISK_GROUPS, SurvivalPredictions
from kofn.report.html import COLOURS, embedded, new_figure
from kofn.report.survival import of_first_repeat
from kofn.targets.survival import Survival

_COLOUR_OF = dict(zip(RISK_GROUPS, (COLOURS[0], "#6E6E6E", COLOURS[1]), strict=True))
_MARKERS = "os^"
_MOST_TICKS_FOR_CENSORED = 300


def survival_figures(validation: Validation) -> list[tuple[str, str, str]]:
    predictions, target = cast(SurvivalPredictions, validation.predictions[0]), validation.target
    members = {name: np.flatnonzero(predictions.risk_group == name) for name in validation.scores.risk_groups}
    groups = {name: cast(Survival, target).take(rows) for name, rows in members.items()}
    stated = {name: predictions.survival.iloc[rows].mean().to_dict() for name, rows in members.items()}
    figures = [
        (
            _curves_picture(groups),
            "Kaplan-Meier curves",
            f"Kaplan-Meier curves{of_first_repeat(validation)} of the tested samples by risk group, with 95% "
            "bands. A tick is a censored sample.",
        )
    ]
    if max(group.time.max() for group in groups.values()) >= predictions.survival.columns.min():
        caption = (
            "Calibration: each risk group's mean stated chance of surviving to a time, against its "
            "Kaplan-Meier estimate with the 95% interval. On the dashed line, the two agree."
        )
        figures.append((_calibration_picture(groups, stated), "Calibration", caption))
    return figures


def _curves_picture(groups: dict[str, Survival]) -> str:
    end = max(group.time.max() for group in groups.values())
    ticks = np.array(
        [tick for tick in MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]).tick_values(0, end) if tick <= end]
    )
    with new_figure(4.8, 4.2) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=[12, len(groups) + 0.2])
        for row, (name, group) in enumerate(groups.items()):
            _draw_curve(axes, group, name)
            for tick, count in zip(ticks, at_risk(group, ticks), strict=True):
                below.text(tick, row, f"{count:,}", c=_COLOUR_OF[name], size=9, ha="center", va="center")
        axes.set(xlabel="time", ylabel="free of the event", xlim=(-0.05 * end, 1.03 * end), ylim=(0, 1.02))
        axes.set_xticks(ticks)
        axes.tick_params(labelbottom=True)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside upper center", ncols=3, fontsize=9, handlelength=1.4, columnspacing=1.2)
        below.set_title("number at risk", loc="left", size=9, pad=3)
        below.set_yticks(range(len(groups)), groups, size=9)
        below.set_ylim(len(groups) - 0.5, -0.5)
        below.tick_params(length=0, labelbottom=False)
        below.spines[:].set_visible(False)
        return embedded(figure)


def _draw_curve(axes: Axes, group: Survival, name: str) -> None:
    curve, colour = kaplan_meier(group), _COLOUR_OF[name]
    times = np.append(curve.times, group.time.max())
    survival, low, high = (np.append(each, each[-1]) for each in (curve.survival, curve.low, curve.high))
    axes.fill_between(times, low, high, step="post", color=colour, alpha=0.12, linewidth=0)
    axes.step(times, survival, where="post", color=colour, label=f"{name} risk")
    censored = np.unique(group.time[~group.event])
    censored = censored[:: 1 + len(censored) // _MOST_TICKS_FOR_CENSORED]
    axes.plot(censored, curve.survival[curve.step_at(censored)], "|", color=colour, ms=5, mew=0.7)


def _calibration_picture(groups: dict[str, Survival], stated: dict[str, dict[float, float]]) -> str:
    with new_figure(4.2, 4.2) as figure:
        axes = figure.subplots()
        markers = dict(zip(next(iter(stated.values())), _MARKERS, strict=False))
        for name, group in groups.items():
            curve, colour = kaplan_meier(group), _COLOUR_OF[name]
            for time, chance in stated[name].items():
                if time <= group.time.max():
                    step = curve.step_at(np.array(time))
                    axes.vlines(chance, curve.low[step], curve.high[step], colour, linewidth=1, alpha=0.5)
                    axes.plot(chance, curve.survival[step], markers[time], color=colour, clip_on=False)
        for time, marker in markers.items():
            axes.plot([], [], marker, color="black", mfc="none", label=f"time {time:g}")
        limits = max(0, min(axes.dataLim.x0, axes.dataLim.y0) - 0.05), 1
        axes.plot(limits, limits, color=COLOURS[-1], linewidth=0.8, linestyle="--", zorder=0)
        axes.set(xlabel="stated chance of survival", ylabel="share that survived")
        axes.set(xlim=limits, ylim=limits, aspect=1)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.legend(loc="upper left", fontsize=9, handletextpad=0.2)
        return embedded(figure)
