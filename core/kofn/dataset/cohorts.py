"""The cohorts of a Dataset: naming them, checking their labels, and taking one out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kofn.dataset.dataset import Dataset
from kofn.dataset.measurements import normaliser_with_references
from kofn.dataset.memory import by_sample
from kofn.dataset.names import spelt_one_way
from kofn.errors import InputError
from kofn.preprocess.cohort_normaliser import CohortNormaliser
from kofn.runtime.wording import few
from kofn.targets.survival.target import holds_follow_ups

_MOST_NUMBERED_CLASSES = 10


def with_cohorts(dataset: Dataset, cohorts: Any) -> Dataset:
    """Samples in memory, with each one's cohort."""
    if cohorts is None:
        return dataset
    names = by_sample("cohorts", cohorts, dataset.X)
    if missing := int(names.isna().sum()):
        raise InputError(f"{missing:,} of {len(names):,} samples have no cohort. Give each one.")
    if names.nunique() == 1:
        return dataset
    dataset = replace(dataset, cohorts=names.map(str).rename("cohort"), findings=None)
    refuse_unlike_labels(dataset)
    return dataset


def refuse_unlike_labels(dataset: Dataset) -> None:
    """Classes are compared within cohorts, so those must have some to compare, and spell them alike."""
    y = dataset.y
    if holds_follow_ups(y) or (y.dtype.kind in "iuf" and y.nunique() > _MOST_NUMBERED_CLASSES):
        return
    assert dataset.cohorts is not None
    if y.dtype.kind not in "iufb":
        spelt_one_way(y.map(str).drop_duplicates())
    classes = {name: set(own) for name, own in y.groupby(dataset.cohorts.to_numpy(), sort=False)}
    if all(len(own) == 1 for own in classes.values()):
        raise InputError(
            f"Each of the cohorts {few(classes, 5)} has one class of {y.name or 'the label'!r}, so nothing "
            "can tell the class from the cohort. If they were measured together, give them as one table."
        )
    for name, own in classes.items():
        others = set().union(*(each for other, each in classes.items() if other != name))
        if len(own & others) < min(2, len(own), len(others)):
            raise InputError(
                f"The cohort {name!r} has the classes {few(sorted(own, key=str), 5)}, and the rest have "
                f"{few(sorted(others, key=str), 5)}. Spell each class one way in all of them."
            )


def one_cohort(dataset: Dataset, name: str) -> Dataset:
    """Those samples, as a dataset of their own."""
    assert dataset.origins is not None
    own = dataset.take(np.flatnonzero(dataset.origins["cohort"] == name))
    normaliser = dataset.cohort_normalisers.get(name, dataset.normaliser)
    return replace(own, cohorts=None, normaliser=normaliser, cohort_normalisers={})


def kinds_of_cohort(samples: Dataset) -> dict[str, str]:
    """The Ct values among one cohort's features. They are the one kind that its values cannot show."""
    assert samples.cohorts is not None
    normaliser = samples.cohort_normalisers.get(str(samples.cohorts.iloc[0]), samples.normaliser)
    assays = normaliser.assays if normaliser else ()
    in_cycles = (name for assay in assays if assay.kind == "ct" for name in assay.features)
    return {name: "ct" for name in in_cycles if name in samples.X.columns}


def cohort_normaliser(dataset: Dataset, references: int, barred: Sequence[str]) -> CohortNormaliser:
    """The unfitted preprocessing that brings every cohort to the scale of the largest."""
    assert dataset.cohorts is not None
    sizes = dataset.cohorts.map(str).value_counts()
    # The order of the files must not matter.
    names = sorted(sizes.index, key=lambda name: (-sizes[name], name))
    own = {name: dataset.cohort_normalisers.get(name, dataset.normaliser) for name in names}
    if references:
        own[names[0]] = normaliser_with_references(one_cohort(dataset, names[0]), references, barred)
    return CohortNormaliser(own)
