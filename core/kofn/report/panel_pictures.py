"""Pictures of a panel's features and of the samples behind it."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from kofn.evaluation.pairs import pair_information
from kofn.information.binning import discretize
from kofn.matrices.columns import Columns
from kofn.panel.fitting import Training
from kofn.report.html import embedded, new_figure
from kofn.report.text import printable
from kofn.targets.classes import Classes

MOST_FEATURES_DRAWN = 30
_MOST_SAMPLES_DRAWN = 1000
_LONGEST_LABEL = 26
_MOST_CELLS_WRITTEN = 10


def label(name: Any) -> str:
    text = printable(str(name)).replace("\n", " ")
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 9]}…{text[-8:]}"


def name_cells(axes: Axes, columns: Sequence[Any], rows: Sequence[Any]) -> None:
    """Label a matrix, and take its frame away."""
    size = 9 if len(rows) <= 16 else 7
    upright = sum(len(label(name)) + 2 for name in columns) < 36
    slant: dict[str, Any] = {} if upright else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), map(label, columns), fontsize=size, **slant)
    axes.set_yticks(range(len(rows)), map(label, rows), fontsize=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def samples_picture(training: Training) -> str:
    """Each feature's rank in each sample, with the samples sorted by label."""
    target, names = training.target, training.values.columns[:MOST_FEATURES_DRAWN]
    classes = target.labels if isinstance(target, Classes) else []
    ranks = stats.rankdata(
        Columns(training.values[names]).read(slice(None), fill=False), axis=1, nan_policy="omit"
    )
    ranks = 100 * (ranks - 0.5) / (ranks == ranks).sum(axis=1, keepdims=True).clip(min=1)
    order = np.lexsort(target.facets)[:: math.ceil(len(target.values) / _MOST_SAMPLES_DRAWN)]
    if len(classes) > _MOST_CELLS_WRITTEN:  # Equal widths leave room for every class's name.
        members = [np.flatnonzero(target.values == place) for place in range(len(classes))]
        places = np.linspace(0, 1, math.ceil(_MOST_SAMPLES_DRAWN / len(members)), endpoint=False)
        order = np.concatenate([rows[(places * len(rows)).astype(int)] for rows in members])
    titles = list(map(label, classes))
    edges = np.searchsorted(target.values[order], np.arange(len(titles) + 1)) - 0.5
    is_tight = any(np.diff(edges) / len(order) * 80 < list(map(len, titles)))
    below = 0.07 * max(map(len, titles)) if is_tight else 0
    with new_figure(9, 1 + 0.24 * len(names) + below) as figure:
        axes = figure.subplots()
        image = axes.imshow(ranks[:, order], "RdBu_r", vmin=0, vmax=100, aspect="auto", interpolation="none")
        name_cells(axes, [], names)
        if classes:
            axes.vlines(edges[1:-1], -0.5, len(names) - 0.5, "white", linewidth=4 if len(edges) < 10 else 1)
            axes.set_xticks(
                (edges[:-1] + edges[1:]) / 2, titles, rotation=90 * is_tight, fontsize=9 - is_tight
            )
        else:
            ticks = np.linspace(0, len(order) - 1, 5).astype(int)
            axes.set_xticks(ticks, map(target.outcome_in_words, order[ticks]))
        figure.colorbar(image, label="percentile", aspect=2 * len(names) + 4, pad=0.02).outline.set_visible(
            False
        )
        return embedded(figure)


def pair_pictures(training: Training) -> tuple[str, str | None]:
    """The redundancy and the synergy of each pair of features. Bins of censored times give no synergy."""
    names = training.values.columns[:MOST_FEATURES_DRAWN]
    shared, synergy = pair_information(discretize(training.values[names]), training.target.strata)
    reach = max(0.1, np.nanmax(abs(synergy)))
    return (
        _triangle(shared, names, "Oranges", 0, max(0.1, np.nanmax(shared))),
        None if training.target.is_censored else _triangle(synergy, names, "BrBG", -reach, reach),
    )


def _triangle(bits: np.ndarray, names: Any, colours: str, low: float, high: float) -> str:
    shown = np.where(np.tri(len(bits), k=-1), bits, np.nan)[1:, :-1]
    with new_figure(5.2, 4.4 if len(names) > 3 else 3.2) as figure:
        axes = figure.subplots()
        image = axes.imshow(shown, colours, vmin=low, vmax=high, interpolation="none")
        name_cells(axes, names[:-1], names[1:])
        if len(shown) <= _MOST_CELLS_WRITTEN:
            for column, row in itertools.combinations_with_replacement(range(len(shown)), 2):
                ink = "white" if abs(shown[row, column]) > 0.6 * high else "black"
                size = 9 if len(shown) < 6 else 6.5
                axes.text(
                    column, row, f"{shown[row, column]:z.2f}", c=ink, size=size, ha="center", va="center"
                )
        figure.colorbar(image, label="bits", shrink=0.6).outline.set_visible(False)
        return embedded(figure)
