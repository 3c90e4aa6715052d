"""Related samples that no column announces, within one cohort or across two."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kofn.audit.evidence import Evidence, residuals
from kofn.audit.similarity import MOST_SAMPLES, features_compared, has_twin, profiles, related_sets
from kofn.dataset.finding import Finding
from kofn.matrices.columns import Columns
from kofn.matrices.frames import distinct_counts
from kofn.runtime.wording import counted, few, option

# A row with fewer distinct values, such as a few mutations, can equal another by chance.
_TELLING_VALUES = 5


def find_relatives(evidence: Evidence) -> Iterator[Finding]:
    dataset, n = evidence.dataset, len(evidence.target)
    usable = np.flatnonzero(evidence.is_numeric & ~evidence.is_excluded & ~evidence.is_set_aside)
    if not len(usable):
        return
    rows = evidence.columns.read(usable[features_compared(n, len(usable))])
    numbers = _equal_rows(rows)
    if n <= MOST_SAMPLES:
        causes = np.hstack([evidence.known_causes, evidence.target.design])
        _merge_related(numbers, residuals(_profiles_within(rows, dataset.cohorts).T, causes).T)
    is_related = np.bincount(numbers)[numbers] > 1
    if dataset.groups is not None:
        is_related &= (
            pd.Series(dataset.groups.to_numpy()).groupby(numbers).transform("nunique").to_numpy() > 1
        )
    if is_related.any():
        example = dataset.X.index[numbers == numbers[is_related.argmax()]]
        yield Finding(
            "related samples",
            f"{counted(is_related.sum(), 'sample')} are as alike, in "
            f"{counted(len(set(numbers[is_related])), 'set')}, as repeats from one patient are "
            f"({few(example)}), so cross-validation keeps each set whole. {option('group')} with a column "
            "of distinct ids overrules that.",
            groups=numbers,
        )


def seen_in_training(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """Which rows of `second` repeat one of `first`, or its patient, under any id and on any scale.

    Both have the same numeric columns.
    """
    compared = features_compared(len(first) + len(second), first.shape[1])
    ours, theirs = (Columns(X).read(compared) for X in (first, second))
    numbers = _equal_rows(np.hstack([ours, theirs]))
    is_equal = np.isin(numbers[len(first) :], numbers[: len(first)])
    return is_equal | has_twin(np.hstack([profiles(ours), profiles(theirs)]), len(first))


def _merge_related(numbers: np.ndarray, scores: np.ndarray) -> None:
    """Give one number to each related set, and to all that shared a number with a member."""
    for members in related_sets(scores):
        numbers[np.isin(numbers, numbers[members])] = numbers[members[0]]


def _profiles_within(rows: np.ndarray, cohorts: pd.Series | None) -> np.ndarray:
    """Each cohort is ranked on its own, as it has its own scale."""
    if cohorts is None:
        return profiles(rows)
    scores = np.empty_like(rows)
    for members in cohorts.groupby(cohorts.to_numpy()).indices.values():
        scores[:, members] = profiles(rows[:, members])
    return scores


def _equal_rows(rows: np.ndarray) -> np.ndarray:
    """A number for each sample of features x samples, shared by those with the same telling values."""
    numbers = pd.factorize(np.einsum("fs,f->s", rows, np.random.default_rng(0).random(len(rows))))[0]
    repeated = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    distinct = distinct_counts(rows[:, repeated])
    is_measured = (rows[:, repeated] != np.rint(rows[:, repeated])).any(axis=0)
    by_chance = repeated[distinct < np.where(is_measured, _TELLING_VALUES, 2 * _TELLING_VALUES)]
    numbers[by_chance] = len(numbers) + np.arange(len(by_chance))
    return numbers
