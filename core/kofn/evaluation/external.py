"""External cohorts: the features that they share with the first, and their scores."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.audit.relatives import seen_in_training
from kofn.dataset.assays import Measurement
from kofn.dataset.dataset import Dataset
from kofn.dataset.feature_names import locate
from kofn.dataset.measurements import named_as, with_measurements
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.evaluation.baselines import ALL_FEATURES
from kofn.evaluation.pooling import ONLY_COHORT, pooled_validation
from kofn.evaluation.trials import Plan, rival_margins
from kofn.evaluation.validation import Validation, validate_predictions
from kofn.harmonise.transfer import FEWEST_REFERENCE_SAMPLES
from kofn.matrices.frames import distinct_counts
from kofn.panel.panel import Panel
from kofn.panel.procedure import Procedure
from kofn.panel.training import Training
from kofn.preprocess.kinds import WITH_DETECTION_LIMIT
from kofn.runtime.wording import counted, few, option, options_renamed
from kofn.targets.predictor import Predictions, Predictor

# Aligning every feature makes both cohorts dense.
_MOST_ALIGNED_CELLS = 50_000_000
_FEATURES_COMPARED = 500
_TELLING_VALUES = 5


@dataclass(frozen=True)
class Cohort:
    """An external cohort, under the first one's names.

    Attributes:
        shared: The features that both measure.
        is_new: Which of its samples no earlier cohort has.
        align, mixed: As for `evaluate`.
    """

    dataset: Dataset
    shared: list[str]
    is_new: np.ndarray
    align: bool
    mixed: bool
    notes: tuple[str, ...]

    @classmethod
    def matched(
        cls, first: Dataset, second: Dataset, earlier: Mapping[str, "Cohort"], align: bool, mixed: bool
    ) -> Self:
        second, notes = named_as(first.feature_facts, second)
        is_new = np.ones(len(second.X), bool)
        others = {"the first cohort": first} | {repr(name): each.dataset for name, each in earlier.items()}
        for name, other in others.items():
            is_seen = is_new & _seen_in_first(other, second)
            is_new &= ~is_seen
            fault = f"{name} has too, by their values: {few(second.X.index[is_seen])}"
            if not is_new.any():
                raise InputError(
                    f"The external cohort has only samples that {fault}. Give an independent cohort."
                )
            if is_seen.any():
                notes.append(f"Left out {counted(is_seen.sum(), 'external sample')} that {fault}.")
        if align and len(second.X) < FEWEST_REFERENCE_SAMPLES:
            raise InputError(
                f"Aligning the external cohort takes {FEWEST_REFERENCE_SAMPLES} samples, and it has "
                f"{len(second.X)}. If it is on the first cohort's scale, give {option('align', False)}."
            )
        shared = _shared_features(first, second.X)
        if len(shared) < first.X.shape[1]:
            notes.append(
                f"The external cohort measures {len(shared):,} of the {first.X.shape[1]:,} features, and "
                "every panel is chosen among those."
            )
        return cls(second, shared, is_new, align, mixed, tuple(notes))


@dataclass(frozen=True)
class ExternalCohorts:
    """All that a panel is to be tested on, and the features that every one of them measures."""

    cohorts: dict[str, Cohort]
    shared: list[str]

    @classmethod
    def matched(
        cls, first: Dataset, external: Any, measurement: Measurement, align: bool, mixed: bool
    ) -> Self:
        given = _by_name(external)
        cohorts: dict[str, Cohort] = {}
        shared = first.X.columns
        for name, each in given.items():
            with _naming(name, len(given)):
                second = _as_cohort(each, _own_measurement(measurement, name, given))
                cohorts[name] = Cohort.matched(first, second, cohorts, align, mixed)
            shared = shared[shared.isin(cohorts[name].shared)]
        return cls(cohorts, shared.tolist())

    def restricted(self, model: Procedure, first: Dataset) -> Procedure:
        """`model` with the features that some cohort lacks excluded."""
        selector, names = model.unfitted_selector(), first.X.columns
        if len(self.shared) == len(names):
            return model
        included = names[locate(first.feature_facts, selector.include, "include")]
        for name, cohort in self.cohorts.items():
            if len(lost := included.difference(cohort.shared)):
                raise InputError(f"{option('include')} names {few(lost)}, which {name} does not measure.")
        if selector.k != "auto" and selector.budget is None and len(self.shared) < selector.k:
            raise InputError(f"Cannot choose k = {selector.k} of the {len(self.shared)} shared features.")
        excluded = locate(first.feature_facts, selector.exclude, "exclude")
        lacking = np.flatnonzero(~names.isin(self.shared))
        return model.with_params(exclude=np.union1d(excluded, lacking).astype(int).tolist())

    def noted_in(self, training: Training) -> Training:
        """With a word in its selection on the features that it was restricted to."""
        if len(self.shared) == training.dataset.X.shape[1]:
            return training
        every = "both" if len(self.cohorts) == 1 else "all the"
        scope = f"Chosen among the {len(self.shared):,} features that {every} cohorts measure."
        return replace(
            training, selection=replace(training.selection, notes=(*training.selection.notes, scope))
        )


def validate_on(
    external: ExternalCohorts, panel: Panel, predictors: dict[Any, Predictor], plan: Plan
) -> Validation:
    """The test in the one cohort, or the tests in several, pooled."""
    tests = {}
    for name, cohort in external.cohorts.items():
        with _naming(name, len(external.cohorts)):
            tests[name] = _validate_on_one(cohort, panel, predictors, plan)
    return pooled_validation(tests) if len(tests) > 1 else next(iter(tests.values()))


def _validate_on_one(
    cohort: Cohort, panel: Panel, predictors: dict[Any, Predictor], plan: Plan
) -> Validation:
    """Score the cohort with the panel, as `predict` would, and with its rivals under their `predictors`."""
    second, notes = cohort.dataset, list(cohort.notes)
    options: dict[str, Any] = {"calibrate": second, "mixed": cohort.mixed} if cohort.align else {}
    with options_renamed(measurement="external_measurement"):
        predictions = panel.predict(second, **options) if cohort.align else _unaligned(panel, second)
    plan = replace(plan, sweep={}, budgets={})
    n_cells = (len(second.X) + panel.stored.input.n_samples) * len(cohort.shared)
    if ALL_FEATURES in plan.baselines and n_cells > _MOST_ALIGNED_CELLS:
        plan = replace(
            plan, baselines={name: one for name, one in plan.baselines.items() if name != ALL_FEATURES}
        )
        notes.append(f"{ALL_FEATURES} is left out: the cohorts have over {_MOST_ALIGNED_CELLS:,} cells.")
    slope = panel.predictor.slope
    rivals = {
        key: [predictors[key].outputs(slope * margins) for margins in runs]
        for key, runs in rival_margins(panel, second, options, plan, plan.seed).items()
    }
    validation = validate_predictions(
        panel, second, predictions, "in the external cohort", plan, rivals, cohort.is_new
    )
    return replace(validation, notes=(*notes, *validation.notes))


def _unaligned(panel: Panel, second: Dataset) -> Predictions:
    note = "It was not aligned: its values were taken to be on the first cohort's scale."
    try:
        predictions = panel.predict(second)
    except InputError as refusal:
        predictions = panel.predict(second, check=False)
        note += f" Predicting would refuse them: {refusal}"
    return replace(predictions, notes=(note, *predictions.notes))


def _by_name(external: Any) -> dict[str, Any]:
    """Each cohort that `external` holds. A pair (X, y) is one cohort."""

    def is_cohort(thing: Any) -> bool:
        return isinstance(thing, Dataset) or (isinstance(thing, tuple | list) and len(thing) == 2)

    if isinstance(external, Mapping):
        named = {str(name): cohort for name, cohort in external.items()}
    elif isinstance(external, tuple | list) and all(map(is_cohort, external)):
        named = {f"cohort {number}": cohort for number, cohort in enumerate(external, 1)}
    else:
        named = {ONLY_COHORT: external}
    if not named or not all(map(is_cohort, named.values())):
        raise InputError(
            "external must be a Dataset or a pair (X, y), or a list or a mapping of those; got a "
            f"{type(external).__name__}."
        )
    return named


def _own_measurement(measurement: Measurement, name: str, names: Collection[str]) -> Measurement:
    """A mapping may give each cohort's kind under its name."""
    if not isinstance(measurement, Mapping):
        return measurement
    return (
        measurement.get(name) or {key: kind for key, kind in measurement.items() if key not in names} or None
    )


@contextmanager
def _naming(name: str, n_cohorts: int) -> Iterator[None]:
    """Among several cohorts, an error says which it is about."""
    try:
        yield
    except InputError as error:
        if n_cohorts == 1:
            raise
        raise InputError(f"In {name!r}: {error}") from error


def _as_cohort(external: Any, measurement: Measurement) -> Dataset:
    if not isinstance(external, Dataset):
        external = as_dataset(*external)
    if external.cohorts is not None:
        raise InputError("external holds several cohorts in one Dataset. Load each alone, and give a list.")
    if measurement is None:
        return external
    return with_measurements(external, measurement=measurement, is_second_cohort=True)


def _shared_features(first: Dataset, X: pd.DataFrame) -> list[str]:
    """Those of which `X` has most values, or any where an empty cell means undetected."""
    missing = np.asarray(X.isna().sum())
    kinds = first.feature_facts.reindex(index=X.columns, columns=["measurement"])["measurement"]
    is_measured = np.where(kinds.isin(WITH_DETECTION_LIMIT), missing < len(X), 2 * missing <= len(X))
    shared = first.X.columns[first.X.columns.isin(X.columns[is_measured])].tolist()
    if not shared:
        raise InputError(
            f"The cohorts share no feature. The first has {few(first.X.columns)}; the external one has "
            f"{few(X.columns)}. Give them the same kind of names."
        )
    return shared


def _seen_in_first(first: Dataset, second: Dataset) -> np.ndarray:
    """Which samples of `second` repeat one of `first`, under any id and on any scale."""
    numeric = (set(X.select_dtypes("number").columns) for X in (first.X, second.X))
    names = sorted(set.intersection(*numeric))
    if not names:
        return np.zeros(len(second.X), bool)
    is_alike = seen_in_training(_rising(first, names), _rising(second, names))
    return is_alike | second.X.index.isin(_same_ids_and_values(first.X, second.X, names))


def _rising(cohort: Dataset, names: list[str]) -> pd.DataFrame:
    """These columns, negated if they are Ct values."""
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
