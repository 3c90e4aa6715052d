"""Stacking the cohorts of several files into one Dataset. Each keeps its own scale and preprocessing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.cohorts import refuse_unlike_labels
from kofn.dataset.dataset import Dataset
from kofn.dataset.measurements import stated_kinds, with_measurements
from kofn.errors import InputError
from kofn.io.join.cohorts import MOST_RELABELLED
from kofn.io.options import ReadOptions
from kofn.preprocess.detection import could_be_ct
from kofn.runtime.wording import counted, few, option

_FEATURES_LOOKED_AT = 500
_BEYOND_CHANCE = 3.09  # The normal quantile for p = 0.001.


def measured(cohort: Dataset, options: ReadOptions, names: Mapping[str, list[str]]) -> Dataset:
    """One cohort with its own kinds. `names` is {a name in the options: its modalities in `cohort`}."""
    measurement, counts, min_coverage = options.measurement, options.counts, options.min_coverage
    if isinstance(measurement, Mapping):
        own = {
            meant: kind
            for name, kind in measurement.items()
            if name in names or name in cohort.X
            for meant in names.get(name, [name])
        }
        is_stated = set(cohort.modalities) <= own.keys() and "counts" not in own.values()
        measurement, counts = own, "auto" if is_stated else counts
    if min_coverage:  # It is for those cohorts that hold counts.
        kinds = with_measurements(
            cohort, measurement=measurement, counts=counts, min_coverage=0
        ).feature_facts
        min_coverage = min_coverage if (kinds["measurement"] == "counts").any() else None
    return with_measurements(cohort, measurement=measurement, counts=counts, min_coverage=min_coverage)


def refuse_unstated_cycles(parts: Mapping[str, Dataset]) -> None:
    """Ask where only some cohorts may hold Ct values. No map between cohorts turns a scale round."""
    may_be_cycles, rising = {}, []
    for name, part in parts.items():
        numbers = part.X.select_dtypes("number")
        stated = stated_kinds(part.feature_facts, numbers.columns.tolist())
        some = numbers.iloc[:, :: 1 + numbers.shape[1] // _FEATURES_LOOKED_AT]
        if not stated and some.size and could_be_ct(some.to_numpy(float, na_value=np.nan)):
            may_be_cycles[name] = some.mean()
        else:
            rising.append((numbers, -1 if "ct" in stated.values() else 1))
    in_doubt = [
        name
        for name, levels in may_be_cycles.items()
        if not any(_agree(levels, sign * other.filter(levels.index).mean()) for other, sign in rising)
    ]
    if in_doubt and rising:
        name = in_doubt[0]
        raise InputError(
            f"The values of {few(in_doubt)} may be qPCR's Ct values, which fall as expression rises, and so "
            f"would contradict the other cohorts. Give {option('measurement', {name: 'ct'})} if they are "
            f"such, or {option('measurement', {name: 'as-is'})} if they rise with expression."
        )


def _agree(levels: pd.Series, others: pd.Series) -> bool:
    """Whether the features that are high in one cohort are high in the other, beyond chance."""
    ranks = pd.concat([levels, others], axis=1).dropna().rank()
    if (ranks.nunique() < 2).any():
        return False
    return bool(ranks.corr().iloc[0, 1] * np.sqrt(len(ranks) - 1) > _BEYOND_CHANCE)


def stacked(parts: Mapping[str, Dataset]) -> Dataset:
    """The cohorts, whose features are named alike, on the features that all of them measure."""
    first, every = next(iter(parts.values())), list(parts.values())
    shared = first.X.columns
    for part in every:
        shared = shared[shared.isin(part.X.columns[np.asarray(part.X.notna().any())])]
    if not len(shared):
        raise InputError(f"No feature is measured in all of the cohorts {few(parts, 10)}.")
    sizes = [len(part.X) for part in every]
    names = pd.Index(np.repeat(list(parts), sizes))
    own_ids = first.X.index.append([part.X.index for part in every[1:]])
    is_plain = own_ids.is_unique and not own_ids.inferred_type.startswith("mixed")
    ids = own_ids if is_plain else (names + ":" + own_ids.map(str)).rename("sample")

    def joined(field: str) -> Any:
        pieces = [getattr(part, field) for part in every]
        return None if pieces[0] is None else pd.concat(pieces).set_axis(ids)

    X = pd.concat([part.X[shared] for part in every]).set_axis(ids)
    is_category = [isinstance(kind, pd.CategoricalDtype) for kind in first.X[shared].dtypes]
    X = X.astype(dict.fromkeys(shared[is_category], "category")) if any(is_category) else X
    X.attrs = {}
    facts = first.feature_facts.loc[shared]
    if "ambiguous" in facts:
        facts = facts.assign(
            ambiguous=np.any([part.feature_facts["ambiguous"][shared] for part in every], axis=0)
        )
    described = joined("sample_facts").astype(object)
    notes = [*(note for part in every for note in part.notes), _account(parts, len(shared))]
    dataset = Dataset(
        X,
        joined("y"),
        described.where(described.notna(), None),
        facts.replace({"modality": {next(iter(parts)): "data"}})
        if facts["modality"].nunique() == 1
        else facts,
        joined("groups"),
        joined("batches"),
        notes=tuple(notes),
        covariates=joined("covariates"),
        cohorts=pd.Series(names, ids, name="cohort"),
        cohort_normalisers={name: part.normaliser for name, part in parts.items() if part.normaliser},
        files=first.files,
        sets=joined("sets"),
        survival_options=first.survival_options,
        unshared=tuple(sorted({name for part in every for name in part.X.columns.difference(shared)})),
    )
    refuse_unlike_labels(dataset)
    return dataset


def with_shared_patients(dataset: Dataset, own_ids: pd.Index) -> Dataset:
    """With groups that hold a sample or a patient whichever cohorts list it under that name."""
    assert dataset.cohorts is not None
    cohorts, groups = dataset.cohorts, dataset.groups
    if groups is not None and _is_numbering(groups.to_numpy(), dataset):
        groups = (cohorts + ":" + groups.map(str)).rename(groups.name)
    if own_ids.is_unique or own_ids.name == "row" or _is_numbering(own_ids.to_numpy(), dataset):
        return replace(dataset, groups=groups)
    repeated = few(own_ids[own_ids.duplicated()].unique())
    note = f"In more than one cohort, so kept out of training when they are tested: {repeated}."
    if groups is None:
        groups = pd.Series(own_ids, cohorts.index, name="sample")
    else:
        firsts = groups.groupby(own_ids.to_numpy()).transform("first")
        groups = groups.replace(dict(zip(groups[groups != firsts], firsts[groups != firsts], strict=True)))
    return replace(dataset, groups=groups, notes=(*dataset.notes, note))


def _is_numbering(names: np.ndarray, dataset: Dataset) -> bool:
    """Whether the cohorts merely number their samples alike: most names recur, with other labels."""
    assert dataset.cohorts is not None
    rows = pd.DataFrame(
        {"name": names, "cohort": dataset.cohorts.to_numpy(), "label": pd.factorize(dataset.y)[0]}
    )
    rows = rows.drop_duplicates(["name", "cohort"])
    by_name = rows.groupby("name")["label"].agg(["size", "nunique"])
    recurring = by_name["nunique"][by_name["size"] > 1]
    is_common = 2 * len(recurring) > rows["cohort"].value_counts().min()
    return bool(is_common and (recurring > 1).mean() > MOST_RELABELLED)


def _account(parts: Mapping[str, Dataset], n_shared: int) -> str:
    sizes = ", ".join(f"{name} ({len(part.X):,})" for name, part in parts.items())
    words = f"There are {counted(len(parts), 'cohort')}, each on its own scale: {sizes}."
    if n_shared < (most := max(part.X.shape[1] for part in parts.values())):
        words += f" They share {n_shared:,} features; the largest has {most:,}."
    return words
