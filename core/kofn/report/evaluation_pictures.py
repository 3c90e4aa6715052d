"""Pictures of how well a panel predicts. Each draws into the matplotlib figure that it is given."""

from typing import Any

import numpy as np

from kofn.evaluation.baselines import ALL_FEATURES, KOFN
from kofn.evaluation.results import Evaluation
from kofn.evaluation.subsets import SubsetScores
from kofn.runtime.sections import BLUE, COLOURS, GREY, label
from kofn.targets.scorer import METRICS, Scores

_INK = "#55616E"
_FAINT = "#E6EAEE"
_METHODS = {
    "all-features": "all features",
    "random": "random panels",
    "mutual-information": "mutual information",
    "extra-trees": "extra trees",
    "mifs-nd": "MIFS-ND",
    "mrmr": "greedy mRMR",
    "jmi": "greedy JMI",
    "lasso": "Lasso",
    "univariate-cox": "univariate Cox",
    "lasso-cox": "lasso Cox",
    "lasso-conditional": "conditional lasso",
    "lasso-ordinal": "ordinal lasso",
    KOFN: "kofn",
}
_LINES = {
    "random": GREY,
    "mutual-information": COLOURS[4],
    "extra-trees": COLOURS[2],
    "mifs-nd": COLOURS[5],
    "mrmr": COLOURS[1],
    "jmi": COLOURS[3],
    "lasso": "#6B4C9A",
    "univariate-cox": COLOURS[4],
    "lasso-cox": "#6B4C9A",
    "lasso-conditional": "#8C510A",
    "lasso-ordinal": "#8C510A",
}


def method_title(name: str) -> str:
    return _METHODS.get(name, name)


def draw_baselines(methods: dict[str, Scores], figure: Any) -> None:
    axes = figure.subplots()
    axes.axvline(methods[KOFN].headline.value, color=BLUE, linewidth=0.8, linestyle=":")
    for row, (name, scores) in enumerate(methods.items()):
        score = scores.headline
        colour = BLUE if name == KOFN else _INK
        axes.plot([score.low, score.high], [row, row], color=colour, linewidth=2.5 if name == KOFN else 1.2)
        axes.plot(score.value, row, "o", color=colour, markersize=8 if name == KOFN else 5)
    axes.set_yticks(range(len(methods)), [label(method_title(name)) for name in methods])
    axes.get_yticklabels()[0].set(color=BLUE, fontweight="bold")
    axes.set(xlabel=METRICS[next(iter(methods[KOFN].metrics))], ylim=(len(methods) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=_FAINT)


def draw_sweep(evaluation: Evaluation, metric: str, figure: Any) -> None:
    sweep = evaluation.sweep
    own = sweep.curves[KOFN]
    sizes = list(own)
    axes = figure.subplots()
    lows, values, highs = np.transpose([(score.low, score.value, score.high) for score in own.values()])
    axes.fill_between(sizes, lows, highs, color=BLUE, alpha=0.12, linewidth=0)
    axes.plot(sizes, values, "o-", color=BLUE, linewidth=2.5, markersize=4, label=KOFN, zorder=3)
    axes.plot(sweep.smallest_k, own[sweep.smallest_k].value, "o", mfc="none", mec=BLUE, ms=12, zorder=3)
    for name, curve in sweep.curves.items():
        if name != KOFN:
            scores = [score.value for score in curve.values()]
            axes.plot(
                sizes,
                scores,
                color=_LINES.get(name, "black"),
                linewidth=1,
                label=label(method_title(name)),
            )
    if whole := evaluation.cross_validation.baselines.get(ALL_FEATURES):
        axes.axhline(whole.headline.value, c="black", lw=0.8, ls="--", label=_METHODS[ALL_FEATURES])
    axes.set(xlabel="features in the panel (k)", ylabel=metric, xscale="log")
    ticks = sizes if len(sizes) <= 10 else np.unique(np.geomspace(sizes[0], sizes[-1], 8).round())
    axes.set_xticks(ticks, [f"{k:.0f}" for k in ticks])
    axes.set_xticks([], minor=True)
    axes.grid(axis="y", color=_FAINT)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, handlelength=1.4, columnspacing=1.2)


def draw_stability(frequency: dict[str, float], own: list[str], others: list[str], figure: Any) -> None:
    axes = figure.subplots()
    names = own + others
    axes.barh(range(len(own)), [frequency[name] for name in own], 0.7, color=BLUE, label="in the panel")
    if others:
        rows = range(len(own), len(names))
        axes.barh(rows, [frequency[name] for name in others], 0.7, color="#B8C2CC", label="not in it")
    axes.set_yticks(range(len(names)), map(label, names), fontsize=9)
    axes.set(xlabel="folds that chose it", xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.tick_params(axis="y", length=0)
    figure.legend(loc="outside right upper")


def draw_forest(subsets: list[tuple[str, SubsetScores]], metric: str, chance: float, figure: Any) -> None:
    """Squares grow with the samples. The last of `subsets` sums up the others, and is a diamond."""
    *scores, whole = [each.metrics[metric] for _, each in subsets]
    sizes = np.array([each.n_samples for _, each in subsets[:-1]])
    rows = np.arange(len(scores))
    last = len(scores) + 0.3
    axes = figure.subplots()
    axes.axvline(chance, color=GREY, linewidth=0.8, linestyle="--")
    axes.axvline(whole.value, color=BLUE, linewidth=0.8, linestyle=":")
    axes.hlines(rows, [each.low for each in scores], [each.high for each in scores], _INK, linewidth=1.2)
    axes.scatter(
        [each.value for each in scores], rows, 15 + 75 * sizes / sizes.max(), _INK, marker="s", zorder=3
    )
    corners = [whole.low, whole.value, whole.high, whole.value], last + np.array([0, 0.3, 0, -0.3])
    axes.fill(*corners, color=BLUE, zorder=3)
    axes.set_yticks([*rows, last], [label(name) for name, _ in subsets])
    axes.get_yticklabels()[-1].set(color=BLUE, fontweight="bold")
    axes.set(xlabel=METRICS[metric], ylim=(last + 0.7, -0.6))
    figures = axes.secondary_yaxis("right")
    figures.set_ticks(
        [*rows, last], [f"{s.value:z.2f} ({s.low:z.2f} to {s.high:z.2f})" for s in (*scores, whole)]
    )
    for each, side in (axes, "left"), (figures, "right"):
        each.tick_params(axis="y", length=0)
        each.spines[side].set_visible(False)
    axes.grid(axis="x", color=_FAINT)
    axes.set_axisbelow(True)
