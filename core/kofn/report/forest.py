"""A forest plot of the cohorts, or of the sites."""

import numpy as np

from kofn.evaluation.results import Validation
from kofn.evaluation.scores import METRICS
from kofn.evaluation.subsets import SubsetScores
from kofn.report.html import COLOURS, embedded, new_figure
from kofn.report.panel_pictures import label
from kofn.report.subsets import judged_metric

_INK, _FAINT = "#55616E", "#E6EAEE"


def forest_picture(subsets: dict[str, SubsetScores], validation: Validation, summary: str) -> str:
    """Squares grow with the samples. The diamond, called `summary`, is the validation's own score."""
    metric = judged_metric(validation)
    scores, whole = [each.metrics[metric] for each in subsets.values()], validation.scores.metrics[metric]
    sizes = np.array([each.n_samples for each in subsets.values()])
    rows, last = np.arange(len(scores)), len(scores) + 0.3
    with new_figure(7.5, 1.1 + 0.3 * (len(scores) + 1)) as figure:
        axes = figure.subplots()
        axes.axvline(validation.chance[metric], color=COLOURS[-1], linewidth=0.8, linestyle="--")
        axes.axvline(whole.value, color=COLOURS[0], linewidth=0.8, linestyle=":")
        axes.hlines(rows, [each.low for each in scores], [each.high for each in scores], _INK, linewidth=1.2)
        axes.scatter(
            [each.value for each in scores], rows, 15 + 75 * sizes / sizes.max(), _INK, marker="s", zorder=3
        )
        corners = [whole.low, whole.value, whole.high, whole.value], last + np.array([0, 0.3, 0, -0.3])
        axes.fill(*corners, color=COLOURS[0], zorder=3)
        axes.set_yticks([*rows, last], [*map(label, subsets), summary])
        axes.get_yticklabels()[-1].set(color=COLOURS[0], fontweight="bold")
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
        return embedded(figure)
