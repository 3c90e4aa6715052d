"""What a report tells of an ordinal outcome: odds ratios, and how each level was predicted."""

from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from kofn.runtime.sections import BLUE, COLOURS, GREY, Figure, Section, Table, label
from kofn.targets.classes.statistics import ClassStatistics
from kofn.targets.ordinal.predictor import OrdinalPredictions
from kofn.targets.ordinal.target import Ordinal
from kofn.targets.ratios import association_in
from kofn.targets.scorer import Tested
from kofn.targets.statistics import Association, least_squares

_MOST_POINTS_DRAWN = 2000
_CALIBRATION_BINS = 4


class OrdinalStatistics(ClassStatistics):
    model: ClassVar[str] = "proportional odds regression"

    def association(self, inputs: np.ndarray) -> Association:
        """The difference is that of the highest level from the lowest."""
        directions = ("lower at high levels", "higher at high levels")
        difference = None
        if self.target.likelihood.n_events:
            from_the_top = self.target.values[:, None] == np.unique(self.target.values)[:0:-1]
            sides = np.hstack([from_the_top - from_the_top.mean(axis=0), inputs[:, 1:]])
            difference = least_squares(sides, inputs[:, 0], directions).coefficient
        return association_in(self.target.likelihood, inputs, directions, difference)

    @property
    def remark(self) -> str:
        return "The odds are of a higher level. Differences are between the highest level and the lowest."

    def events(self) -> tuple[int, str]:
        return self.target.likelihood.n_events, "samples outside the commonest level"

    def risks(self, predictor: Any, outputs: np.ndarray, recalibrate: bool = False) -> None:
        """No one level is the event to act on."""


def ordinal_methods(target: Ordinal) -> list[str]:
    return [
        f"The outcome was ordinal ({' < '.join(target.counts)}). The model had a cumulative logit link and a "
        "ridge penalty, and C counts the pairs of samples with different levels."
    ]


def ordinal_sections(tested: Tested) -> list[Section]:
    target = cast(Ordinal, tested.target)
    predictions = cast(OrdinalPredictions, tested.predictions[0])
    rows = [
        [str(name), f"{sum(counts):,.0f}", *(f"{round(count, 1):g}" for count in counts)]
        for name, counts in zip(target.labels, tested.scores.confusion, strict=True)
    ]
    header = ["level", "samples", *(f"called {name}" for name in target.labels)]
    table = Table(header, rows, "<" + ">" * len(header[1:]), "Each sample is called its median level.")
    caption = "Held-out scores by true level. A box holds the middle half."
    scores = Figure("Scores by level", caption, partial(_draw_scores, target, predictions))
    caption = (
        "Calibration, with 95% intervals: the stated chance of reaching each level, against the share that "
        "did, by quarter of the scores. On the dashed line, the two agree."
    )
    calibration = Figure("Calibration", caption, partial(_draw_calibration, target, predictions), (4.2, 4.2))
    return [Section("Level by level", [scores, calibration, table], is_minor=True)]


def _draw_scores(target: Ordinal, predictions: OrdinalPredictions, figure: Any) -> None:
    scores, present = predictions.score.to_numpy(), np.unique(target.values)
    axes = figure.subplots()
    by_level = [scores[target.values == place] for place in present]
    axes.boxplot(by_level, positions=present, widths=0.6, showfliers=False, medianprops={"color": "black"})
    spread = target.values + np.random.default_rng(0).uniform(-0.2, 0.2, len(target))
    step = 1 + len(target) // _MOST_POINTS_DRAWN
    axes.scatter(spread[::step], scores[::step], 10, BLUE, alpha=0.45, linewidths=0)
    axes.set_xticks(range(len(target.labels)), map(label, target.labels))
    axes.set(xlabel="true level", ylabel="score")


def _draw_calibration(target: Ordinal, predictions: OrdinalPredictions, figure: Any) -> None:
    from scipy.stats import beta

    scores = predictions.score.to_numpy()
    cuts = np.quantile(scores, np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS)
    _, bins, sizes = np.unique(np.searchsorted(cuts, scores), return_inverse=True, return_counts=True)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    for place, (name, chances) in enumerate(predictions.at_least.items()):
        colour = COLOURS[place % len(COLOURS)]
        stated = np.bincount(bins, chances) / sizes
        reached = np.bincount(bins, target.values > place)
        low, high = beta.ppf([[0.025], [0.975]], reached + 0.5, sizes - reached + 0.5)
        axes.vlines(stated, low, high, colour, linewidth=1, alpha=0.5)
        axes.plot(stated, reached / sizes, "o-", color=colour, label=f"at least {label(name)}")
    axes.set(xlabel="stated probability", ylabel="observed share", aspect=1)
    axes.legend(loc="upper left", fontsize=9)
