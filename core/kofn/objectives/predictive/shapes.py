"""Columns that a straight line misjudges: unordered categories, and markers such as one that is abnormal
at both ends. Each enters the model as a score for each of its bins."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.contrasts import Contrasts, Moments
from kofn.objectives.predictive.inputs import Inputs

# The chance that any column of pure noise is given a shape.
_FALSE_ALARM_RATE = 0.01
# A linear model will use the panel, so a line stands unless the bins explain this many times as much.
_LEAST_GAIN = 4
# Scores are fitted, so what they would reach at this rate by chance is taken off their effect.
_FITTING_RATE = 0.05
_ALMOST_ALL = 1 - 1e-9


class Shape(NamedTuple):
    """`trust` is the part of the scored column's signal that fitting the scores does not account for."""

    column: int
    scores: np.ndarray
    moments: Moments
    trust: float


def find_shapes(
    table: FeatureTable, inputs: Inputs, contrasts: Contrasts, by_line: np.ndarray
) -> Iterator[Shape]:
    """`by_line` is `Moments.explained` of every column as it stands."""
    levels, n_independent = table.codes.levels, table.independent_samples
    categories = [column for column in table.columns.categories if levels[column] > 2]
    for column in sorted({*categories, *_bent(table, by_line).tolist()}):
        codes = table.codes.column(column)
        scores = contrasts.bin_scores(codes)
        moments = contrasts.moments(inputs.prepared(scores[None, codes])[0])
        explained = min(moments.explained[0], _ALMOST_ALL)
        freedom = (levels[column] - 1) * contrasts.freedom
        chance = chdtri(freedom, _FALSE_ALARM_RATE / len(levels)) / n_independent
        if column in table.columns.categories or explained > max(chance, _LEAST_GAIN * by_line[column]):
            real = max(explained - chdtri(freedom - contrasts.freedom, _FITTING_RATE) / n_independent, 0)
            trust = np.sqrt(real / (1 - real) * (1 - explained) / explained) if real else 0.0
            yield Shape(column, scores, moments, trust)


def _bent(table: FeatureTable, by_line: np.ndarray) -> np.ndarray:
    """The columns whose bins say much more than their line, by counts that are at hand. Both are in nats."""
    assert table.target is not None
    levels = table.codes.levels
    in_bins, in_line = table.binned.relevance * np.log(2), -np.log1p(-by_line.clip(max=_ALMOST_ALL)) / 2
    freedoms = np.arange(levels.max() + 1).clip(min=2) - 1
    chance = chdtri(freedoms * (table.target.n_codes - 1), _FALSE_ALARM_RATE / len(levels))
    least = np.maximum(chance[levels] / (2 * table.independent_samples), _LEAST_GAIN * in_line)
    return np.flatnonzero((levels > 2) & (in_bins > least))
