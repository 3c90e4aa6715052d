"""Pictures of a panel's features and of the samples behind it."""

import math
from typing import Any

import numpy as np
import pandas as pd

from kofn.matrices.columns import Columns
from kofn.panel.training import Training
from kofn.runtime.sections import label, name_cells
from kofn.targets.classes.target import Classes
from kofn.targets.target import Target

MOST_FEATURES_DRAWN = 30
_MOST_SAMPLES_DRAWN = 1000
_MOST_CELLS_WRITTEN = 10


def draw_samples(training: Training, figure: Any) -> None:
    """Each feature's rank in each sample, with the samples sorted by label."""
    target = training.target
    shown = training.values.iloc[:, :MOST_FEATURES_DRAWN]
    values = pd.DataFrame(Columns(shown).read(slice(None), fill=False).T)
    percentiles = 100 * (values.rank() - 0.5) / values.count()
    order = _drawn_order(target)
    axes = figure.subplots()
    image = axes.imshow(
        percentiles.iloc[order].T, "RdBu_r", vmin=0, vmax=100, aspect="auto", interpolation="none"
    )
    name_cells(axes, [], shown.columns)
    if isinstance(target, Classes):
        titles = list(map(label, target.labels))
        edges = np.searchsorted(target.values[order], np.arange(len(titles) + 1)) - 0.5
        is_tight = any(np.diff(edges) / len(order) * 80 < list(map(len, titles)))
        if is_tight:
            figure.set_figheight(figure.get_figheight() + 0.07 * max(map(len, titles)))
        axes.vlines(edges[1:-1], -0.5, shown.shape[1] - 0.5, "white", linewidth=4 if len(edges) < 10 else 1)
        axes.set_xticks((edges[:-1] + edges[1:]) / 2, titles, rotation=90 * is_tight, fontsize=9 - is_tight)
    else:
        ticks = np.linspace(0, len(order) - 1, 4).astype(int)
        axes.set_xticks(ticks, map(target.outcome_in_words, order[ticks]))
    bar = figure.colorbar(image, label="percentile", aspect=2 * shown.shape[1] + 4, pad=0.02)
    bar.outline.set_visible(False)


def _drawn_order(target: Target) -> np.ndarray:
    """Many classes are drawn equally wide, which leaves room for every name."""
    if not isinstance(target, Classes) or len(target.labels) <= _MOST_CELLS_WRITTEN:
        return np.lexsort(target.facets)[:: math.ceil(len(target) / _MOST_SAMPLES_DRAWN)]
    members = [np.flatnonzero(target.values == place) for place in range(len(target.labels))]
    places = np.linspace(0, 1, math.ceil(_MOST_SAMPLES_DRAWN / len(members)), endpoint=False)
    return np.concatenate([rows[(places * len(rows)).astype(int)] for rows in members])


def draw_correlations(values: pd.DataFrame, figure: Any) -> None:
    names = values.columns
    correlations = values.corr("spearman").to_numpy()
    shown = np.where(np.tri(len(names), k=-1), correlations, np.nan)[1:, :-1]
    axes = figure.subplots()
    image = axes.imshow(shown, "RdBu_r", vmin=-1, vmax=1, interpolation="none")
    name_cells(axes, list(names[:-1]), list(names[1:]))
    if len(shown) <= _MOST_CELLS_WRITTEN:
        for row, column in np.argwhere(~np.isnan(shown)):
            ink = "white" if abs(shown[row, column]) > 0.6 else "black"
            size = 9 if len(shown) < 6 else 7
            axes.text(column, row, f"{shown[row, column]:z.2f}", c=ink, size=size, ha="center", va="center")
    figure.colorbar(image, label="rank correlation", shrink=0.6).outline.set_visible(False)
