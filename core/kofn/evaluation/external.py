"""A second cohort: the features and classes that it shares with the first, and its scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kofn.audit.relatives import seen_in_training
from kofn.dataset.dataset import Dataset, group_numbers
from kofn.dataset.feature_names import locate
from kofn.dataset.measurements import with_measurements
from kofn.dataset.renaming import named_like
from kofn.errors import InputError
from kofn.evaluation.baselines import ALL_FEATURES
from kofn.evaluation.metrics import scorer_for
from kofn.evaluation.results import Validation, validation_of
from kofn.evaluation.subsets import sites_of
from kofn.evaluation.transfer import Transfer, refuse_inverted_ct
from kofn.evaluation.trials import Plan, compare, contenders
from kofn.matrices.frames import distinct_counts
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES
from kofn.panel.model import Model
from kofn.panel.panel import Panel
from kofn.panel.predictors.predictor import ModelKind
from kofn.panel.profile import Profile
from kofn.panel.scale_check import check_scale
from kofn.preprocess.kinds import WITH_DETECTION_LIMIT
from kofn.runtime.wording import counted, few, option
from kofn.selection.selector import SelectKofN
from kofn.targets.target import Target

# Aligning every feature makes both cohorts dense.
_MOST_ALIGNED_CELLS = 50_000_000
_FEATURES_COMPARED = 500
_TELLING_VALUES = 5


@dataclass(frozen=True)
class Cohort:
    """A second cohort in the first one's names. `target` is that of the samples in `scored`."""

    dataset: Dataset
    shared: list[str]
    scored: np.ndarray
    target: Target
    align: bool
    notes: tuple[str, ...]


def match_cohort(first: Dataset, target: Target, second: Dataset, align: bool) -> Cohort:
    second, renamed = _named_like(first, second)
    second, repeated = _without_training_samples(first, second)
    notes = [*renamed, *repeated]
    if align and len(second.X) < FEWEST_REFERENCE_SAMPLES:
        raise InputError(
            f"Aligning the external cohort takes {FEWEST_REFERENCE_SAMPLES} samples, and it has "
            f"{len(second.X)}. If it is on the first cohort's scale already, give {option('align', False)}."
        )
    X, gaps = second.X, np.asarray(second.X.isna().sum())
    kinds = first.feature_facts.reindex(index=X.columns, columns=["measurement"])["measurement"]
    is_measured = np.where(kinds.isin(WITH_DETECTION_LIMIT), gaps < len(X), 2 * gaps <= len(X))
    shared = first.X.columns[first.X.columns.isin(X.columns[is_measured])].tolist()
    if not shared:
        raise InputError(
            f"The cohorts share no feature. The first has {few(first.X.columns)}; the external one has "
            f"{few(X.columns)}. Give them the same kind of names."
        )
    notes += [
        f"The external cohort measures {len(shared):,} of the {first.X.shape[1]:,} features"
        + (", and every panel is chosen among those." if len(shared) < first.X.shape[1] else ".")
    ]
    scored, known, unshared = target.in_cohort(second.y)
    return Cohort(second, shared, scored, known, align, (*notes, *unshared))


def _named_like(first: Dataset, second: Dataset) -> tuple[Dataset, list[str]]:
    X, facts, notes = named_like(first.feature_facts, second.X, second.feature_facts)
    if X is second.X:
        return second, notes
    named = replace(second, X=X, feature_facts=facts)
    if second.normaliser is not None:  # It knows the columns by their old names.
        normaliser = with_measurements(named, min_coverage=0, is_second_cohort=True).normaliser
        named = replace(named, normaliser=normaliser)
    return named, notes


def _without_training_samples(first: Dataset, second: Dataset) -> tuple[Dataset, list[str]]:
    numeric = (set(X.select_dtypes("number").columns) for X in (first.X, second.X))
    if not (names := sorted(set.intersection(*numeric))):
        return second, []
    is_seen = seen_in_training(*(_rising(cohort, names) for cohort in (first, second)))
    is_seen |= second.X.index.isin(_same_ids_and_values(first.X, second.X, names))
    if not is_seen.any():
        return second, []
    fault = f"the first cohort has too, by their values: {few(second.X.index[is_seen])}"
    if is_seen.all():
        raise InputError(f"The external cohort has only samples that {fault}. Give an independent cohort.")
    note = f"Left out {counted(is_seen.sum(), 'external sample')} that {fault}."
    return second.take(np.flatnonzero(~is_seen)), [note]


def _rising(cohort: Dataset, names: list[str]) -> pd.DataFrame:
    """These columns, turned round if they are Ct values."""
    kinds = cohort.feature_facts.reindex(index=names, columns=["measurement"])["measurement"]
    return -cohort.X[names] if (kinds == "ct").mean() > 0.5 else cohort.X[names]


def _same_ids_and_values(first: pd.DataFrame, second: pd.DataFrame, names: list[str]) -> pd.Index:
    """Ids alone do not show a repeat, since two studies may both number their samples from 1."""
    ids = second.index.intersection(first.index)
    if not len(ids) or first.index.has_duplicates or second.index.has_duplicates:
        return ids[:0]
    names = names[:: 1 + len(names) // _FEATURES_COMPARED]
    ours, theirs = (X[names].loc[ids].to_numpy(float) for X in (first, second))
    is_same = np.isclose(ours, theirs, rtol=1e-3, atol=0, equal_nan=True).all(axis=1)
    # A few mutations, or a row of zeros, can be alike by chance.
    is_telling = distinct_counts(ours, axis=1) > _TELLING_VALUES
    return ids[is_same & (is_telling | is_same.all())]


def restricted(selector: SelectKofN, first: Dataset, cohort: Cohort) -> SelectKofN:
    """`selector` with the features that the second cohort lacks excluded."""
    names = first.X.columns
    included = names[locate(first.feature_facts, selector.include, "include")]
    if len(lost := included.difference(cohort.shared)):
        raise InputError(f"include names {few(lost)}, which the external cohort does not measure.")
    if len(cohort.shared) < selector.k:
        raise InputError(f"Cannot choose k = {selector.k} of the {len(cohort.shared)} shared features.")
    excluded = {
        *locate(first.feature_facts, selector.exclude, "exclude"),
        *np.flatnonzero(~names.isin(cohort.shared)),
    }
    return selector.with_params(exclude=sorted(map(int, excluded)))


def validate_on(cohort: Cohort, first: Dataset, target: Target, panel: Panel, plan: Plan) -> Validation:
    """Train on all of the first cohort, and test on the second."""
    selector = plan.selector.with_params()
    search = selector.search(first)
    second, notes, transfer = cohort.dataset, [*cohort.notes], None
    if cohort.align:
        refuse_inverted_ct(
            selector, search.X[panel.features], target, second.take(cohort.scored), cohort.target
        )
        training = search.X.loc[:, search.X.columns.isin(cohort.shared)]
        transfer = Transfer.fit(selector, training, target, second, panel.features)
    X = transfer.X if transfer else selector.preprocess(second)
    if ALL_FEATURES in plan.baselines and (len(X) + len(search.X)) * len(cohort.shared) > _MOST_ALIGNED_CELLS:
        plan = replace(
            plan, baselines={name: one for name, one in plan.baselines.items() if name != ALL_FEATURES}
        )
        notes.append(f"{ALL_FEATURES} is left out: the cohorts have over {_MOST_ALIGNED_CELLS:,} cells.")

    covariates = None
    if known := panel.stored.covariates:
        covariates = known.found_in("The external samples", second.covariates, second.sample_facts, second.X)
        notes += [f"It has {each}; those count as gaps." for each in known.unknown_in(covariates)]

    def fitted(features: list[str], kind: ModelKind) -> tuple[Model, Profile]:
        model = Model.fit(search.X[features], target, kind, first)
        return model, Profile.fit(model.encoding.numbers(search.X), target, model.encoding.fill)

    def outputs_of(features: list[str], kind: ModelKind) -> np.ndarray:
        model, profile = fitted(features, kind)
        inputs = transfer.inputs(model, profile) if transfer and features else model.encoding.numbers(X)
        return model.predict(inputs, covariates)[cohort.scored]

    model, profile = fitted(panel.features, plan.kind)
    unaligned = "It was not aligned: its values were taken to be on the first cohort's scale."
    notes += transfer.account(model, profile) if transfer else [unaligned]
    is_as_it_came = transfer is not None and transfer.drift is not None and transfer.drift.is_none
    if not is_as_it_came and (cause := check_scale(model.encoding.numbers(X), profile, model.encoding).cause):
        notes.append(
            f"As given, it is on another scale: {cause}. Predicting would need {option('calibrate')}."
        )
    seed, groups = plan.seed, cohort.dataset.groups
    outputs = compare(contenders(search, target, {selector.k: panel.features}, plan, seed), plan, outputs_of)
    units = group_numbers(None if groups is None else groups.iloc[cohort.scored])
    scorer = scorer_for(cohort.target, units if units is not None and units.any() else None, None, seed)
    sites = sites_of(replace(second, X=X.iloc[:, :0]).take(cohort.scored), cohort.target, None, seed)
    validation = validation_of(outputs, scorer, panel, X.index[cohort.scored], plan, notes, sites)
    return replace(validation, account=cohort.dataset.notes)
