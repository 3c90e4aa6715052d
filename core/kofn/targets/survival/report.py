"""How the risk groups fared: their table, their Kaplan-Meier curves, and calibration."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from kofn.runtime.sections import BLUE, GREY, ORANGE, Block, Figure, Section, Table
from kofn.runtime.wording import counted
from kofn.targets.ratios import written_ratio
from kofn.targets.scorer import Tested
from kofn.targets.survival.kaplan_meier import SurvivalCurve, at_risk, kaplan_meier
from kofn.targets.survival.predictor import RISK_GROUPS, SurvivalPredictions
from kofn.targets.survival.target import Survival

_COLOUR_OF = dict(zip(RISK_GROUPS, (BLUE, "#6E6E6E", ORANGE), strict=True))
_OF_SURVIVAL = ("Kaplan-Meier curves", "surviving to", "Kaplan-Meier")
_OF_INCIDENCE = ("Cumulative incidence", "the event by", "Aalen-Johansen")
_MARKERS = "os^"
_MOST_TICKS_FOR_CENSORED = 300


def survival_methods(target: Survival) -> list[str]:
    """For the methods paragraph."""
    follow_up = kaplan_meier(replace(target, event=~target.has_ended, competing=None)).median
    counts = f"{counted(target.event.sum(), 'sample')} had the event"
    if target.competing is not None:
        counts += f", {target.competing.sum():,} had a competing event"
    counts += f" and {(~target.has_ended).sum():,} were censored"
    if follow_up is not None and target.entry is None:
        counts += f"; the median follow-up was {follow_up:.4g}, by the reverse Kaplan-Meier method"
    sentences = [f"{counts}.", "The model had a ridge penalty, and handled tied times by Efron's method."]
    if target.entry is not None:
        sentences.append(
            "Entry was delayed: a sample was in the risk sets, and in the pairs of C, only after it."
        )
    if target.competing is not None:
        sentences.append(
            "Hazards and C are cause-specific. Cumulative incidence was predicted from a Cox model of each "
            "cause, and observed by the Aalen-Johansen estimator."
        )
    if target.cohorts is not None:
        sentences.append("The model was stratified, with a baseline hazard for each cohort.")
    return sentences


def survival_sections(tested: Tested) -> list[Section]:
    predictions = cast(SurvivalPredictions, tested.predictions[0])
    members = {name: np.flatnonzero(predictions.risk_group == name) for name in tested.scores.risk_groups}
    groups = {name: cast(Survival, tested.target).take(rows) for name, rows in members.items()}
    has_competing = cast(Survival, tested.target).competing is not None and predictions.incidence.shape[1] > 0
    chances = predictions.incidence if has_competing else predictions.survival
    stated = {name: chances.iloc[rows].mean().to_dict() for name, rows in members.items()}
    title, subject, estimator = _OF_INCIDENCE if has_competing else _OF_SURVIVAL
    caption = "The tested samples by risk group, with 95% bands. A tick is a censored sample."
    blocks: list[Block] = [Figure(title, caption, partial(_draw_curves, groups, has_competing), (4.8, 4.2))]
    if tested.target.values.max() >= predictions.survival.columns.min():
        caption = (
            f"Calibration: each risk group's mean stated chance of {subject} a time, against its "
            f"{estimator} estimate with the 95% interval. On the dashed line, the two agree."
        )
        draw = partial(_draw_calibration, groups, stated, has_competing)
        blocks.append(Figure("Calibration", caption, draw, (4.2, 4.2)))
    return [Section("Risk groups", [*blocks, _risk_group_table(tested)], is_minor=True)]


def _risk_group_table(tested: Tested) -> Table:
    groups = tested.scores.risk_groups
    lowest = next(iter(groups))
    rows = []
    for name, group in groups.items():
        median = "not reached" if group.median is None else f"{group.median:.4g}"
        ratio = "1" if name == lowest else written_ratio(group.hazard_ratio)
        rows.append([name, f"{group.n_samples:,}", f"{group.n_events:,}", median, ratio])
    caption = (
        "Each sample's risk score is from a model that had not seen it, so selection does not inflate these "
        "hazard ratios. The groups are cut where the saved panel cuts them."
    )
    if len(tested.predictions) > 1:
        caption += " The scores are those of the first repeat."
    median_title = "median survival" if cast(Survival, tested.target).competing is None else "median time"
    header = ["risk group", "samples", "events", median_title, f"hazard ratio to {lowest}"]
    return Table(header, rows, "<>>>>", caption)


def _curve(group: Survival, is_incidence: bool) -> SurvivalCurve:
    curve = kaplan_meier(group)
    if not is_incidence:
        return curve
    return SurvivalCurve(curve.times, 1 - curve.survival, 1 - curve.high, 1 - curve.low)


def _draw_curves(groups: dict[str, Survival], is_incidence: bool, figure: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    end = max(group.time.max() for group in groups.values())
    start = max(0, min(group.at_risk_after.min() for group in groups.values()))
    ticks = np.array(MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]).tick_values(start, end))
    ticks = ticks[(ticks >= start) & (ticks <= end)]
    # Counted just after the earliest entry, so that the sample which enters then is at risk.
    counted_at = np.where((ticks == start) & (start > 0), np.nextafter(ticks, end), ticks)
    axes, below = figure.subplots(2, sharex=True, height_ratios=[12, len(groups) + 0.2])
    for row, (name, group) in enumerate(groups.items()):
        _draw_curve(axes, group, name, _curve(group, is_incidence), start)
        for tick, count in zip(ticks, at_risk(group, counted_at), strict=True):
            below.text(tick, row, f"{count:,}", c=_COLOUR_OF[name], size=9, ha="center", va="center")
    axes.set(xlabel="time", xlim=(start - 0.05 * (end - start), end + 0.03 * (end - start)))
    if is_incidence:
        axes.set(ylabel="cumulative incidence", ylim=(0, None))
    else:
        axes.set(ylabel="free of the event", ylim=(0, 1.02))
    axes.set_xticks(ticks)
    axes.tick_params(labelbottom=True)
    axes.yaxis.set_major_formatter("{x:.0%}")
    figure.legend(loc="outside upper center", ncols=3, fontsize=9, handlelength=1.4, columnspacing=1.2)
    below.set_title("number at risk", loc="left", size=9, pad=3)
    below.set_yticks(range(len(groups)), groups, size=9)
    below.set_ylim(len(groups) - 0.5, -0.5)
    below.tick_params(length=0, labelbottom=False)
    below.spines[:].set_visible(False)


def _draw_curve(axes: Any, group: Survival, name: str, curve: SurvivalCurve, start: float) -> None:
    colour = _COLOUR_OF[name]
    times = np.append(curve.times, group.time.max()).clip(min=start)
    survival, low, high = (np.append(each, each[-1]) for each in (curve.survival, curve.low, curve.high))
    axes.fill_between(times, low, high, step="post", color=colour, alpha=0.12, linewidth=0)
    axes.step(times, survival, where="post", color=colour, label=f"{name} risk")
    censored = np.unique(group.time[~group.has_ended])
    censored = censored[:: 1 + len(censored) // _MOST_TICKS_FOR_CENSORED]
    axes.plot(censored, curve.survival[curve.step_at(censored)], "|", color=colour, ms=5, mew=0.7)


def _draw_calibration(
    groups: dict[str, Survival], stated: dict[str, dict[float, float]], is_incidence: bool, figure: Any
) -> None:
    axes = figure.subplots()
    markers = dict(zip(next(iter(stated.values())), _MARKERS, strict=False))
    for name, group in groups.items():
        curve, colour = _curve(group, is_incidence), _COLOUR_OF[name]
        for time, chance in stated[name].items():
            if time <= group.time.max():
                step = curve.step_at(np.array(time))
                axes.vlines(chance, curve.low[step], curve.high[step], colour, linewidth=1, alpha=0.5)
                axes.plot(chance, curve.survival[step], markers[time], color=colour, clip_on=False)
    for time, marker in markers.items():
        axes.plot([], [], marker, color="black", mfc="none", label=f"time {time:g}")
    limits = max(0, min(axes.dataLim.x0, axes.dataLim.y0) - 0.05), 1.0
    axes.set(xlabel="stated chance of survival", ylabel="share that survived")
    if is_incidence:
        limits = 0, min(1, 1.1 * max(axes.dataLim.x1, axes.dataLim.y1, 0.01))
        axes.set(xlabel="stated chance of the event", ylabel="share that had it")
    axes.plot(limits, limits, color=GREY, linewidth=0.8, linestyle="--", zorder=0)
    axes.set(xlim=limits, ylim=limits, aspect=1)
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="upper left", fontsize=9, handletextpad=0.2)
