"""Limits on the choice of features that the labels themselves may have suggested.

Features that were picked on all the samples, and are then forced into every fold, flatter the score
(Ambroise and McLachlan 2002). The values cannot tell them from features that were known beforehand. So the
folds run both with the limits and without them, and the way that scores lower is the one that is reported.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from kofn.audit.evidence import residuals
from kofn.errors import KofnError
from kofn.matrices.correlation import normal_scores, standardised
from kofn.panel.training import Training
from kofn.runtime.wording import few, option

# P-values: of a feature alone, and allowing for all that could have been tried.
_WORTH_PICKING = 0.05
_SURE = 0.01


def without_flattery(
    training: Training, unrestricted: dict[str, Any], score: Callable[[Training], float]
) -> Training:
    """`training`, with the options that its folds are to drop, and a note on that.

    Args:
        unrestricted: The options that would undo a second cohort's restriction.
        score: Cross-validates.
    """
    changes = dict(unrestricted)
    freedoms = ["among all the features, also those that the external cohort lacks"] if changes else []
    if (changes or len(training.search.free)) and _could_be_picked(training):
        changes["include"] = ()
        included = training.search.X.columns[training.search.included]
        freedoms.append(f"with no {option('include')} for {few(included)}")
    freed = replace(training, in_folds=changes)
    try:
        if not changes or score(freed) >= score(training):
            return training
    except KofnError:  # The samples allow no folds, so nothing is scored either.
        return training
    note = (
        f"Cross-validation chooses {', and '.join(freedoms)}. Its scores would be too high if these samples "
        "had suggested those features."
    )
    return replace(freed, fold_notes=(note,))


def _could_be_picked(training: Training) -> bool:
    """Whether an included feature is good enough to be picked, and not so good that it is surely a marker."""
    search = training.search
    if not search.included:
        return False
    chances = _chances(training)
    n_features = search.table.columns.n_features
    is_worth_picking = chances < max(_WORTH_PICKING, search.k / n_features)
    return bool((is_worth_picking & (chances * n_features > _SURE)).any())


def _chances(training: Training) -> np.ndarray:
    """Each included feature's p-value for a rank correlation with the label, beside the known causes."""
    table = training.search.table
    known = table.known_causes()
    values = normal_scores(table.columns.read(training.search.included))
    labels = standardised(residuals(training.target.design, known).T)
    correlations = np.abs(standardised(residuals(values.T, known).T) @ labels.T).max(axis=1)
    freedom = max(1, table.independent_samples - 2 - known.shape[1])
    return 2 * len(labels) * special.ndtr(-np.arctanh(correlations.clip(max=1 - 1e-9)) * np.sqrt(freedom))
