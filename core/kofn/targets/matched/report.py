"""What a report tells of matched sets: odds ratios within them, and each set's own difference."""

from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from kofn.runtime.sections import BLUE, GREY, ORANGE, Figure, Paragraph, Section, label
from kofn.runtime.wording import counted
from kofn.targets.classes.report import class_sections
from kofn.targets.classes.statistics import ClassStatistics
from kofn.targets.matched.conditional import in_mixed_set
from kofn.targets.matched.target import Matched
from kofn.targets.ratios import association_in
from kofn.targets.scorer import Tested
from kofn.targets.statistics import Association, least_squares

_MOST_SETS_DRAWN = 300


class MatchedStatistics(ClassStatistics):
    model: ClassVar[str] = "conditional logistic regression"

    def association(self, inputs: np.ndarray) -> Association:
        target = self.target.with_cases(self.positive)
        directions = (f"lower in {target.labels[1]}", f"higher in {target.labels[1]}")
        difference = None
        if target.n_mixed_sets:
            column, *sides = target.within_sets(np.vstack([inputs[:, 0], target.values, inputs[:, 1:].T]))
            difference = least_squares(np.column_stack(sides), column, directions).coefficient
        return association_in(target.likelihood, inputs, directions, difference)

    @property
    def remark(self) -> str:
        return "All are within matched sets."

    def events(self) -> tuple[int, str]:
        return self.target.likelihood.n_events, "matched cases"

    def risks(self, predictor: Any, outputs: np.ndarray, recalibrate: bool = False) -> None:
        """Matching fixes the share of cases, so the samples show no risk to act on."""


def matched_methods(target: Matched) -> list[str]:
    return [
        f"Samples were compared within {counted(target.n_mixed_sets, 'matched set')} ({target.column}), "
        "which cross-validation kept whole. A linear model's coefficients maximise the exact conditional "
        "likelihood with a ridge penalty, and the AUC counts only pairs from one set."
    ]


def matched_sections(tested: Tested) -> list[Section]:
    target = cast(Matched, tested.target).with_cases(tested.predictor.positive)
    words = (
        f"The AUC compares each {target.labels[1]} only with {target.labels[0]} of its own set, in "
        f"{counted(target.n_mixed_sets, 'set')}. The figures below it are for a sample on its own."
    )
    stated = tested.predictions[0].probabilities[target.labels[1]].to_numpy()
    caption = "A line joins the mean held-out probabilities of one set. Orange sets are in the wrong order."
    picture = Figure("Matched sets", caption, partial(_draw_sets, target, stated), (4.2, 3.6))
    within = Section(
        "Within sets", [Paragraph(words), picture], {"n_sets": target.n_mixed_sets}, is_minor=True
    )
    return [within, *class_sections(tested)]


def _draw_sets(target: Matched, stated: np.ndarray, figure: Any) -> None:
    rows = np.flatnonzero(in_mixed_set(target.values == 1, target.sets))
    mixed = target.take(rows)
    cells = 2 * mixed.sets + mixed.values
    means = (np.bincount(cells, stated[rows]) / np.bincount(cells)).reshape(-1, 2)
    axes = figure.subplots()
    for ends in means[:: 1 + len(means) // _MOST_SETS_DRAWN]:
        colour = (ORANGE, GREY, BLUE)[1 + int(np.sign(ends[1] - ends[0]))]
        axes.plot(ends, "o-", color=colour, alpha=0.45, linewidth=0.8, markersize=3)
    axes.set_xticks([0, 1], map(label, target.labels))
    axes.set(xlim=(-0.3, 1.3), ylabel=f"stated probability of {label(target.labels[1])}")
