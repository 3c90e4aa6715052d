"""Pictures of how well a panel predicts."""

import itertools
from collections.abc import Callable

import numpy as np
from matplotlib.ticker import NullLocator, PercentFormatter
from scipy import stats

from kofn.evaluation.baselines import ALL_FEATURES, KOFN
from kofn.evaluation.diagnostics import Diagnostics
from kofn.evaluation.metrics.classes import reliability
from kofn.evaluation.results import Evaluation, Validation
from kofn.panel.predictors.classifier import Classifier
from kofn.report.evaluation import METHODS, headline_name, method_title, ranked_baselines
from kofn.report.html import COLOURS, embedded, new_figure
from kofn.report.panel_pictures import MOST_FEATURES_DRAWN, label, name_cells
from kofn.report.survival_pictures import survival_figures
from kofn.targets.classes import Classes
from kofn.targets.continuous import Continuous
from kofn.targets.survival import Survival
from kofn.targets.target import Target

# The image, its name and its caption.
Figure = tuple[str, str, str]

_OWN, _GREY, _FAINT = COLOURS[0], COLOURS[-1], "#E6EAEE"
_HALF_PAGE = (4.6, 3.6)
_LINES = {
    "random": _GREY,
    "mutual-information": COLOURS[4],
    "extra-trees": COLOURS[2],
    "mifs-nd": COLOURS[5],
    "mrmr": COLOURS[1],
    "jmi": COLOURS[3],
    "lasso": "#6B4C9A",
    "univariate-cox": COLOURS[4],
    "lasso-cox": "#6B4C9A",
}
_MOST_POINTS = 2000


def baselines_picture(validation: Validation, metric: str) -> str:
    methods = {KOFN: validation.scores, **ranked_baselines(validation)}
    with new_figure(*_HALF_PAGE) as figure:
        axes = figure.subplots()
        axes.axvline(validation.scores.headline.value, color=_OWN, linewidth=0.8, linestyle=":")
        for row, (name, scores) in enumerate(methods.items()):
            score, colour = scores.headline, _OWN if name == KOFN else "#55616E"
            axes.plot(
                [score.low, score.high], [row, row], color=colour, linewidth=2.5 if name == KOFN else 1.2
            )
            axes.plot(score.value, row, "o", color=colour, markersize=8 if name == KOFN else 5)
        axes.set_yticks(range(len(methods)), [label(method_title(name)) for name in methods])
        axes.get_yticklabels()[0].set(color=_OWN, fontweight="bold")
        axes.set(xlabel=metric, ylim=(len(methods) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x", color=_FAINT)
        return embedded(figure)


def sweep_picture(evaluation: Evaluation) -> str:
    sweep, own = evaluation.sweep, evaluation.sweep.curves[KOFN]
    with new_figure(*_HALF_PAGE) as figure:
        axes, sizes = figure.subplots(), list(own)
        lows, values, highs = np.transpose([(score.low, score.value, score.high) for score in own.values()])
        axes.fill_between(sizes, lows, highs, color=_OWN, alpha=0.12, linewidth=0)
        axes.plot(sizes, values, "o-", color=_OWN, linewidth=2.5, markersize=4, label=KOFN, zorder=3)
        axes.plot(sweep.smallest_k, own[sweep.smallest_k].value, "o", mfc="none", mec=_OWN, ms=12, zorder=3)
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
            axes.axhline(whole.headline.value, c="black", lw=0.8, ls="--", label=METHODS[ALL_FEATURES])
        axes.set(xlabel="features in the panel (k)", ylabel=headline_name(evaluation), xscale="log")
        ticks = sizes if len(sizes) <= 10 else np.unique(np.geomspace(sizes[0], sizes[-1], 8).round())
        axes.set_xticks(ticks, [f"{k:.0f}" for k in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(axis="y", color=_FAINT)
        figure.legend(loc="outside lower center", ncols=3, fontsize=8, handlelength=1.4, columnspacing=1.2)
        return embedded(figure)


def confusion_picture(validation: Validation) -> str:
    counts, classes = np.array(validation.scores.confusion), validation.predictions[0].probabilities.columns
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    longest = max(len(label(name)) for name in classes)
    side = float(np.clip(2.4 + 0.2 * len(classes) + 0.06 * longest, 3.6, 9))
    with new_figure(side + 0.8, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="none")
        name_cells(axes, classes, classes)
        size = 10 if len(classes) <= 10 else 6
        for row, column in itertools.product(range(len(classes) if len(classes) <= 40 else 0), repeat=2):
            if (count := counts[row, column]) or len(classes) <= 10:
                ink = "white" if shares[row, column] > 0.6 else "black"
                axes.text(column, row, f"{round(count, 1):g}", c=ink, size=size, ha="center", va="center")
        axes.set(xlabel="predicted", ylabel="true")
        return embedded(figure)


def calibration_picture(validation: Validation) -> str:
    classes = validation.predictions[0].probabilities.columns
    truth = np.tile(classes.get_indexer(validation.truth), len(validation.predictions))
    assert isinstance(validation.predictor, Classifier)
    decision, judged = validation.predictor.decision, list(range(len(classes)))
    if len(classes) == 2:
        judged = [1 if decision.positive is None else decision.positive]
    probabilities = np.vstack([run.probabilities for run in validation.predictions])
    stated, found, sizes = reliability(probabilities, truth, np.array(decision.mix), judged)
    sizes = sizes / len(validation.predictions)
    low, high = stats.beta.ppf([[0.025], [0.975]], found * sizes + 0.5, (1 - found) * sizes + 0.5)
    with new_figure(4.2, 3.6) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.8, linestyle="--")
        axes.vlines(stated, np.minimum(low, found), np.maximum(high, found), _OWN, linewidth=1, alpha=0.5)
        axes.plot(stated, found, "o-", color=_OWN)
        subject = label(classes[judged[0]]) if len(judged) == 1 else "a class"
        axes.set(xlabel=f"stated probability of {subject}", ylabel="share that were", aspect=1)
        return embedded(figure)


def roc_picture(found: Diagnostics) -> str:
    with new_figure(4.2, 3.6) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.8, linestyle="--")
        axes.plot(*found.roc, color=_OWN, clip_on=False)
        axes.plot(1 - found.specificity.value, found.sensitivity.value, "o", color=COLOURS[1], clip_on=False)
        axes.set(xlabel="1 - specificity", ylabel=f"sensitivity for {label(found.positive)}", aspect=1)
        return embedded(figure)


def regression_picture(validation: Validation) -> str:
    step = 1 + len(validation.truth) // _MOST_POINTS
    truth, predicted = validation.truth.iloc[::step], validation.predictions[0].predicted.iloc[::step]
    with new_figure(*_HALF_PAGE) as figure:
        axes = figure.subplots()
        axes.axline((truth.mean(), truth.mean()), slope=1, color=_GREY, linewidth=0.8, linestyle="--")
        axes.scatter(predicted, truth, 12, alpha=0.5, linewidths=0)
        axes.set(xlabel="predicted", ylabel="measured")
        return embedded(figure)


def stability_picture(evaluation: Evaluation) -> str:
    frequency, panel = evaluation.stability.frequency, evaluation.panel.features
    others = [name for name in frequency if name not in panel][:10]
    names = [name for name in frequency if name in panel[:MOST_FEATURES_DRAWN]] + others
    with new_figure(7, 0.9 + 0.21 * len(names)) as figure:
        axes = figure.subplots()
        for title, colour, members in ("in the panel", _OWN, panel), ("not in it", "#B8C2CC", others):
            if rows := [row for row, name in enumerate(names) if name in members]:
                axes.barh(rows, [frequency[names[row]] for row in rows], 0.7, color=colour, label=title)
        axes.set_yticks(range(len(names)), map(label, names), fontsize=9)
        axes.set(xlabel="folds that chose it", xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(axis="y", length=0)
        figure.legend(loc="outside right upper")
        return embedded(figure)


def _class_figures(validation: Validation) -> list[Figure]:
    averaged = ", averaged over the repeats" if len(validation.predictions) > 1 else ""
    return [
        (
            confusion_picture(validation),
            "Confusion matrix",
            f"Confusion matrix: samples{averaged}. The shade is the share of the true class.",
        ),
        (
            calibration_picture(validation),
            "Calibration",
            "Calibration, with 95% intervals: on the dashed line, a stated probability can be taken at its "
            "word. The classes count as in the mix for which the probabilities hold.",
        ),
    ]


def _regression_figures(validation: Validation) -> list[Figure]:
    caption = "Each point is a tested sample. On the dashed line, the prediction is exact."
    return [(regression_picture(validation), "Measured against predicted", caption)]


# Where the predictions are right and wrong.
FIT_FIGURES: dict[type[Target], Callable[[Validation], list[Figure]]] = {
    Classes: _class_figures,
    Continuous: _regression_figures,
    Survival: survival_figures,
}
