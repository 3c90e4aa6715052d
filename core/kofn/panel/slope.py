"""The factor on a panel's margins that makes its probabilities come true on new samples."""

import numpy as np

from kofn.dataset.dataset import group_numbers
from kofn.dataset.folds import Folds
from kofn.panel.panel import Panel

# Without any signal the slope is near 0 on either side. This keeps the samples' order and their calls.
_LEAST_SLOPE = 0.01


def slope_for(panel: Panel, folds: Folds, rows: np.ndarray, margins: np.ndarray) -> float:
    """The slope of the held-out `margins` of these `rows`, carried from a fold's samples to all of them.

    That slope over the one in training is the share of the panel's apparent signal that is real. As in any
    shrinkage estimate, the odds of that share grow in step with the samples.
    """
    training, model = panel.training, panel.stored.model
    assert training is not None
    cohorts = group_numbers(training.dataset.cohorts)

    def slope_of(margins: np.ndarray) -> float:
        """Within each cohort, as their shares of cases differ for other reasons."""
        parts = [np.ones(len(rows), bool)]
        if cohorts is not None:
            parts = [cohorts[rows] == cohort for cohort in np.unique(cohorts[rows])]
        slopes = [
            panel.predictor.held_out_slope(margins[part], training.target.take(rows[part])) for part in parts
        ]
        return float(np.average(slopes, weights=np.sum(parts, axis=1)))

    held_out = slope_of(margins)
    if held_out <= _LEAST_SLOPE:
        return _LEAST_SLOPE
    own = model.margins(model.design.encoding.numbers(training.values), training.dataset.covariates)
    apparent = slope_of(own[rows])
    real = held_out / max(apparent, held_out)
    growth = len(training.target) / np.mean([len(fold.training) for fold in folds.each()])
    return float(held_out * growth / (1 - real + real * growth))
