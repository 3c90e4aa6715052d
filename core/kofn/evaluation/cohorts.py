"""Leaving one cohort out at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.cohorts import one_cohort
from kofn.dataset.dataset import Dataset, group_numbers
from kofn.errors import InputError
from kofn.evaluation.folds import Folds, permutation
from kofn.evaluation.metrics import SCORERS
from kofn.evaluation.transfer import on_its_own
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES, Alignment
from kofn.panel.calibration import is_on_own_scale
from kofn.panel.model import Model
from kofn.panel.panel import Panel
from kofn.panel.profile import Profile
from kofn.runtime.wording import counted, few
from kofn.targets.classes import Classes
from kofn.targets.target import Target


def cohort_folds(dataset: Dataset, target: Target) -> Folds:
    """A fold for each cohort that can be scored. Its samples' relatives stay out of its training set."""
    assert dataset.cohorts is not None
    groups, can_score = group_numbers(dataset.groups), SCORERS[type(target)].can_score
    numbers, is_scored = np.full(len(target), -1), np.zeros(len(target), bool)
    barred: list[np.ndarray] = []
    untested, n_unlearnt = [], 0
    for name in dataset.cohorts.unique():
        is_held = (dataset.cohorts == name).to_numpy()
        is_related = np.zeros_like(is_held) if groups is None else np.isin(groups, groups[is_held]) & ~is_held
        training = target.take(np.flatnonzero(~is_held & ~is_related))
        is_known = is_held & (
            np.isin(target.values, training.values) if isinstance(target, Classes) else True
        )
        if not (
            len(training)
            and can_score(training)
            and is_known.any()
            and can_score(target.take(np.flatnonzero(is_known)))
        ):
            untested.append(name)
            continue
        numbers[is_held], n_unlearnt = len(barred), n_unlearnt + np.sum(is_held & ~is_known)
        is_scored |= is_known
        barred.append(is_related)
    n_related = int(np.any(barred, axis=0).sum())
    if not barred:
        raise InputError(
            f"None of the cohorts {few(untested, 5)} can be left out and tested: each, or what remains "
            "without it and its patients, has too few samples with different outcomes. If they are one "
            "study, give them as one table."
        )
    notes = []
    if untested:
        notes.append(
            f"For training only, with too little to test in them or without them: {few(untested, 10)}."
        )
    if n_unlearnt:
        notes.append(f"The scores leave out {counted(n_unlearnt, 'sample')} whose class no other cohort has.")
    if n_related:
        notes.append(
            f"{counted(n_related, 'sample')} are repeated in another cohort, or share a group with one "
            "there. They stay out of the training set when that cohort is tested."
        )
    if dataset.cohorts.nunique() == 2:
        notes.append("With two cohorts, each test learns from one alone. The panel from both may do better.")
    return Folds(numbers[None], np.flatnonzero(is_scored), tuple(notes), tuple(barred))


def permutation_in_cohorts(dataset: Dataset, target: Target, generator: np.random.Generator) -> np.ndarray:
    """As `permutation`, with each label staying in its cohort."""
    assert dataset.cohorts is not None
    rows = np.arange(len(target))
    for members in dataset.cohorts.groupby(dataset.cohorts.to_numpy(), sort=False).indices.values():
        groups = group_numbers(None if dataset.groups is None else dataset.groups.iloc[members])
        rows[members] = members[permutation(target.values[members], groups, generator)]
    return rows


def as_predict_would(panel: Panel, training: pd.DataFrame, cohorts: Dataset) -> Callable[[Model], Any]:
    """What gives a model its inputs for a cohort that was left out. The cohort is its own reference.

    Args:
        panel: Fitted to the other cohorts, and `training` all their features after preprocessing.
        cohorts: The samples of the one that was left out. Their labels are not used.
    """
    assert panel.training is not None
    assert cohorts.cohorts is not None
    selector, target = panel.training.selector, panel.training.target
    cohort = one_cohort(cohorts, str(cohorts.cohorts.iloc[0]))
    if _needs_no_calibration(panel, cohort):
        X = selector.preprocess(cohort)
        return lambda model: model.encoding.numbers(X)
    own = on_its_own(cohort, selector.normaliser_.state_ if selector.normaliser_ else None, training.columns)

    def aligned(model: Model) -> np.ndarray:
        values = model.encoding.numbers(own)
        if not values.shape[1]:
            return values
        profile = Profile.fit(model.encoding.numbers(training), target, model.encoding.fill)
        return Alignment.fit(model, profile, values).apply(values)

    return aligned


def _needs_no_calibration(panel: Panel, cohort: Dataset) -> bool:
    """Ct values are the one kind that the user of `predict` would have to state."""
    assays = cohort.normaliser.assays if cohort.normaliser else ()
    stated = "ct" if any(a.kind == "ct" and set(a.features) & set(panel.features) for a in assays) else None
    if len(cohort.X) >= FEWEST_REFERENCE_SAMPLES:
        return is_on_own_scale(panel.stored, cohort.X, stated)
    try:
        panel.predict(cohort, measurement=stated)
    except InputError:
        return False
    return True
