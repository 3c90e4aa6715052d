"""A second cohort: the features and classes that it shares with the first, and its scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from kofn.data.dataset import Dataset
from kofn.data.join.features import matched_names
from kofn.errors import InputError
from kofn.evaluation.baselines import ALL_FEATURES
from kofn.evaluation.folds import group_numbers
from kofn.evaluation.results import Validation, validation_of
from kofn.evaluation.scores import Scorer
from kofn.evaluation.trials import Plan, compare
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES, METHOD, Alignment, Profile
from kofn.panel.classifier import Kind, Labels
from kofn.panel.model import Model
from kofn.panel.scale_check import mismatch
from kofn.runtime.wording import counted, few
from kofn.selection.inputs import Prepared, positions
from kofn.selection.settings import Settings

# Aligning every feature makes both cohorts dense.
_MOST_ALIGNED_CELLS = 50_000_000
_FEATURES_COMPARED = 500
_TELLING_VALUES = 5


@dataclass(frozen=True)
class Cohort:
    """A second cohort in the first one's names. `labels` are those of the samples in `scored`."""

    dataset: Dataset
    shared: list[str]
    scored: np.ndarray
    labels: Labels
    align: bool
    notes: tuple[str, ...]


def match_cohort(first: Dataset, labels: Labels, second: Dataset, align: bool) -> Cohort:
    second, notes = _without_training_samples(first, second)
    if align and len(second.X) < FEWEST_REFERENCE_SAMPLES:
        raise InputError(
            f"Aligning the external cohort takes {FEWEST_REFERENCE_SAMPLES} samples, and it has "
            f"{len(second.X)}. If it is on the first cohort's scale already, give --no-align."
        )
    X = second.X
    if align and second.normaliser is not None:
        X = clone(second.normaliser).set_params(keep=X.columns.tolist()).fit_transform(X)
    X = X.rename(columns=matched_names(first.X.columns.tolist(), X.columns.tolist()))
    measured = X.columns[2 * np.asarray(X.isna().sum()) <= len(X)]
    shared = first.X.columns[first.X.columns.isin(measured)].tolist()
    if not shared:
        raise InputError(
            f"The cohorts share no feature. The first has {few(first.X.columns)}; the external one has "
            f"{few(X.columns)}. Give them the same kind of names."
        )
    notes += [
        f"The external cohort measures {len(shared):,} of the {first.X.shape[1]:,} features"
        + (", and every panel is chosen among those." if len(shared) < first.X.shape[1] else ".")
    ]
    values = _external_labels(second.y, labels)
    scored = np.flatnonzero(~np.isnan(values))
    if labels.classes and len(scored) < len(values):
        notes.append(
            f"Not scored: {counted(len(values) - len(scored), 'external sample')} of classes that the first "
            f"cohort lacks ({few(second.y[np.isnan(values)].unique())})."
        )
    known = Labels(values[scored].astype(labels.values.dtype), labels.classes)
    if absent := [name for place, name in enumerate(labels.classes) if place not in known.values]:
        notes.append(f"The external cohort has no {few(absent)}; its scores average over the other classes.")
    return Cohort(replace(second, X=X), shared, scored, known, align, tuple(notes))


def _without_training_samples(first: Dataset, second: Dataset) -> tuple[Dataset, list[str]]:
    """Ids alone do not show them, since two studies may both number their samples from 1."""
    ids = second.X.index.intersection(first.X.index)
    numeric = (set(X.select_dtypes("number").columns) for X in (first.X, second.X))
    names = sorted(set.intersection(*numeric))
    if not len(ids) or not names or first.X.index.has_duplicates or second.X.index.has_duplicates:
        return second, []
    names = names[:: 1 + len(names) // _FEATURES_COMPARED]
    ours, theirs = (X[names].loc[ids].to_numpy(float) for X in (first.X, second.X))
    is_same = np.isclose(ours, theirs, rtol=1e-3, atol=0, equal_nan=True).all(axis=1)
    # A few mutations, or a row of zeros, can be alike by chance.
    is_telling = (np.diff(np.sort(ours, axis=1), axis=1) > 0).sum(axis=1) >= _TELLING_VALUES
    if not len(seen := ids[is_same & (is_telling | is_same.all())]):
        return second, []
    fault = f"the first cohort has too, with the same ids and values: {few(seen)}"
    if len(seen) == len(second.X):
        raise InputError(f"The external cohort has only samples that {fault}. Give an independent cohort.")
    rest = second.take(np.flatnonzero(~second.X.index.isin(seen)))
    return rest, [f"Left out {counted(len(seen), 'external sample')} that {fault}."]


def _external_labels(y: pd.Series, labels: Labels) -> np.ndarray:
    """As `Labels.values`, with NaN for a class that the first cohort lacks."""
    if y.isna().any():
        raise InputError(f"{y.isna().sum():,} external samples have no label. Drop them.")
    if not labels.classes:
        values = pd.to_numeric(y, errors="coerce").to_numpy(float)
        if not np.isfinite(values).all() or not np.ptp(values):
            raise InputError(f"The target is continuous, and the external labels are {few(y.unique())}.")
        return values
    places = {_plain(name): place for place, name in enumerate(labels.classes)}
    exact = {name: place for place, name in enumerate(labels.classes)}
    values = np.array([exact.get(name, places.get(_plain(name), np.nan)) for name in y], float)
    if len(np.unique(values[~np.isnan(values)])) < 2:
        raise InputError(
            f"The external cohort needs two of the classes {few(labels.classes, 10)}, and has "
            f"{few(y.unique(), 10)}. Name the classes alike; to score one class, use kofn predict."
        )
    return values


def _plain(label: object) -> str:
    """Two studies may write one class as TRUE and as 1."""
    text = str(label).strip().casefold()
    return {"true": "1", "false": "0"}.get(text, text)


def restricted(settings: Settings, first: Dataset, cohort: Cohort) -> Settings:
    """`settings` with the features that the second cohort lacks excluded."""
    names = first.X.columns
    is_absent = ~names.isin(cohort.shared)
    included = positions(first.X, settings.include, "include")
    if len(lost := included[is_absent[included]]):
        raise InputError(f"include names {few(names[lost])}, which the external cohort does not measure.")
    if len(cohort.shared) < settings.k:
        raise InputError(f"Cannot choose k = {settings.k} of the {len(cohort.shared)} shared features.")
    excluded = positions(first.X, settings.exclude, "exclude")
    return replace(settings, exclude=np.union1d(excluded, np.flatnonzero(is_absent)))


def validate_on(
    cohort: Cohort, prepared: Prepared, labels: Labels, panel: list[str], plan: Plan
) -> Validation:
    """Train on all of the first cohort, and test on the second."""
    X = cohort.dataset.X if cohort.align else prepared.transform(cohort.dataset)
    notes = [*cohort.notes]
    if cohort.align:
        notes += ["Its raw counts were scaled to log-CPM on their own."] * bool(cohort.dataset.normaliser)
        notes.append(f"It was aligned to the first cohort as a whole. {METHOD}")
    else:
        notes.append("It was not aligned: its values were taken to be on the first cohort's scale.")
    if (
        ALL_FEATURES in plan.baselines
        and (len(X) + len(prepared.X)) * len(cohort.shared) > _MOST_ALIGNED_CELLS
    ):
        plan = replace(plan, baselines=tuple(name for name in plan.baselines if name != ALL_FEATURES))
        notes.append(f"{ALL_FEATURES} is left out: the cohorts have over {_MOST_ALIGNED_CELLS:,} cells.")

    def fitted(features: list[str], kind: Kind) -> tuple[Model, Profile, np.ndarray]:
        model = Model.fit(prepared.X[features], labels, kind)
        profile = Profile.fit(model.encoding.numbers(prepared.X), labels, model.encoding.fill)
        return model, profile, model.encoding.numbers(X)

    def outputs_of(features: list[str], kind: Kind) -> np.ndarray:
        model, profile, values = fitted(features, kind)
        values = Alignment.fit(model, profile, values).apply(values) if cohort.align else values
        return model.predict(values)[cohort.scored]

    model, profile, values = fitted(panel, plan.kind)
    if cause := mismatch(values, profile, model.encoding):
        notes.append(f"As given, it is on another scale: {cause}. kofn predict would need --calibrate.")
    seed, groups = plan.settings.seed, cohort.dataset.groups
    outputs = compare(prepared, labels, {plan.settings.k: panel}, plan, seed, outputs_of)
    units = group_numbers(None if groups is None else groups.iloc[cohort.scored])
    scorer = Scorer(cohort.labels, units if units is not None and units.any() else None, None, seed)
    validation = validation_of(outputs, scorer, cohort.labels, X.index[cohort.scored], plan, notes)
    return replace(validation, account=cohort.dataset.notes)
