"""Related samples that no column announces, within one cohort or across two."""

import functools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from kofn.audit.evidence import (
    ENOUGH_GROUPS,
    FALSE_ALARM_RATE,
    SEVERAL_GROUPS,
    Evidence,
    level_means,
    residuals,
)
from kofn.audit.similarity import can_compare, features_compared, has_twin, large_sets, profiles, small_sets
from kofn.dataset.dataset import merged_groups
from kofn.dataset.finding import Finding
from kofn.matrices.columns import Columns
from kofn.matrices.frames import distinct_counts
from kofn.runtime.wording import counted, few, option

# Matching up more samples would take minutes.
MOST_SAMPLES = 50_000
# Of the label's variance. The subtypes in real tables explain up to three quarters of it.
_LEAST_PURITY = 0.85
# A row with fewer distinct values, such as a few mutations, can equal another by chance.
_TELLING_VALUES = 5


def find_relatives(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    n = len(evidence.target)
    usable = np.flatnonzero(evidence.is_numeric & ~evidence.is_excluded & ~evidence.is_set_aside)
    if not len(usable):
        return
    rows = evidence.columns.read(usable[features_compared(n, len(usable))])
    numbers = _equal_rows(rows)
    alike = _alike_rows(evidence, rows)
    if n <= MOST_SAMPLES:
        numbers = merged_groups(numbers, alike)
    elif dataset.groups is None and 2 * (alike.max() + 1) <= len(alike):
        yield _question(f"Most of the first {MOST_SAMPLES:,} samples", "there are too many to match up")
    is_related = np.bincount(numbers)[numbers] > 1
    if dataset.groups is not None:
        is_related &= dataset.groups.groupby(numbers).transform("nunique").to_numpy() > 1
    if not is_related.any():
        return
    example = dataset.X.index[numbers == numbers[is_related.argmax()]]
    sets = counted(len(set(numbers[is_related])), "set")
    seen = f"{counted(is_related.sum(), 'sample')}, in {sets} such as {few(example)},"
    if _effective_count(numbers) < 2 * ENOUGH_GROUPS and is_related.all():
        if dataset.groups is None:
            yield _question(seen, "the sets are too few to test a panel on")
        return
    yield Finding(
        "related samples",
        f"{seen} are as alike as repeats from one patient are, so cross-validation keeps each set whole. "
        f"{option('group')} with a column of distinct ids overrules that.",
        groups=numbers,
    )


def _alike_rows(evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """A number for each of the first samples, shared by those that seem to come from one patient."""
    first = np.arange(min(rows.shape[1], MOST_SAMPLES))
    cohorts = evidence.dataset.cohorts
    scores = _profiles_within(rows[:, first], None if cohorts is None else cohorts.iloc[first])
    if not can_compare(scores):
        return first
    causes = evidence.known_causes[first]
    design = evidence.target.design[first]
    numbers = large_sets(residuals(scores.T, causes).T, functools.partial(_give_away, design))
    if numbers is None:
        numbers = small_sets(residuals(scores.T, np.hstack([causes, design])).T)
    return pd.factorize(numbers)[0]


def _give_away(design: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether these sets could be patients who tell the label. The classes and their subtypes cluster too."""
    per_class = _effective_count(numbers) / max(2, design.shape[1])
    labels = design - design.mean(axis=0)
    purity = (level_means(labels, numbers) ** 2).sum() / (labels**2).sum()
    if per_class >= ENOUGH_GROUPS:  # Folds can keep so many whole at little cost.
        return bool(purity > 0.5)
    return bool(per_class >= SEVERAL_GROUPS and purity > _LEAST_PURITY)


def _effective_count(numbers: np.ndarray) -> float:
    """Kish's number of sets, in which a small one counts for little."""
    sizes = np.bincount(numbers)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def _question(seen: str, trouble: str) -> Finding:
    return Finding(
        "related samples",
        f"{seen} are as alike as repeats from one patient are, and {trouble}. Give {option('group')} the "
        "column that names each sample's patient. If each sample is from a different patient, give it a "
        "column of distinct ids.",
        is_question=True,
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
    if not len(repeated):
        return numbers
    # The chance that two strangers agree in every feature, if those are independent.
    agreement = np.prod([1 / _effective_count(pd.factorize(row)[0]) for row in rows])
    are_expected = agreement * len(numbers) ** 2 > FALSE_ALARM_RATE
    by_chance = repeated[are_expected | (distinct_counts(rows[:, repeated]) < _TELLING_VALUES)]
    numbers[by_chance] = len(numbers) + np.arange(len(by_chance))
    return numbers
