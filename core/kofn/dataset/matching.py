"""Pairs and matched sets: naming them, and telling them from other groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset, group_numbers, merged_groups
from kofn.dataset.names import as_text, is_missing
from kofn.runtime.wording import counted, few, option
from kofn.targets.matched.conditional import in_mixed_set

_FEWEST_SETS = 5
# Of the groups with several samples. Where labels fall at random, at most three in four look like sets.
_LEAST_SHARE = 0.9


def with_sets(dataset: Dataset, column: pd.Series) -> Dataset:
    """`dataset` with the matched sets that `column` names, and with groups that keep each one whole."""
    sets = _numbered(dataset, column)
    groups = sets
    if dataset.groups is not None:
        groups = dataset.groups
        if (groups.groupby(sets.to_numpy()).nunique() > 1).any():
            merged = merged_groups(group_numbers(groups), sets.to_numpy())
            groups = pd.Series(merged, sets.index, name=f"{groups.name} and {sets.name}")
    return replace(dataset, sets=sets, groups=groups)


def matched(dataset: Dataset, column: pd.Series) -> Dataset:
    """As `with_sets`, with the labels checked and an account of the sets."""
    dataset = with_sets(dataset, column)
    assert dataset.sets is not None
    is_compared = in_mixed_set(dataset.target("matched").values == 1, dataset.sets.to_numpy())
    n_sets = dataset.sets[is_compared].nunique()
    note = f"Matched by {column.name!r}: {counted(n_sets, 'set')} with both classes."
    if not is_compared.all():
        note += (
            f" {counted((~is_compared).sum(), 'sample')} had no match in the other class, and count only in "
            f"the figures for single samples: {few(dataset.X.index[~is_compared])}."
        )
    return replace(dataset, notes=(*dataset.notes, note))


def matched_if_pairs(dataset: Dataset, column: pd.Series | None) -> Dataset:
    """With `column` as its sets, if each of its levels is one case with its controls, or the reverse."""
    if column is None or dataset.sets is not None or dataset.order is not None:
        return dataset
    classes, labels = pd.factorize(dataset.y)
    if len(labels) != 2 or (classes < 0).any():
        return dataset
    sets = _numbered(dataset, column).to_numpy()
    sizes, seconds = np.bincount(sets), np.bincount(sets, classes)
    is_set = np.minimum(seconds, sizes - seconds) == 1
    if is_set.sum() < max(_FEWEST_SETS, _LEAST_SHARE * np.sum(sizes > 1)) or 2 * sizes[is_set].sum() < len(
        sets
    ):
        return dataset
    note = (
        f"The levels of {column.name!r} are pairs or matched sets, and are taken as with "
        f"{option('match', column.name)}. {option('target_type', 'classes')} ignores the matching."
    )
    return matched(replace(dataset, notes=(*dataset.notes, note)), column)


def _numbered(dataset: Dataset, column: pd.Series) -> pd.Series:
    """Each cohort names its own sets, and a sample without a name is a set by itself."""
    names = as_text(column)
    numbers = np.where(is_missing(names), -1 - np.arange(len(names)), pd.factorize(names)[0])
    cohorts = group_numbers(dataset.cohorts)
    if cohorts is not None:
        numbers = numbers * (cohorts.max() + 1) + cohorts
    return pd.Series(pd.factorize(numbers)[0], dataset.X.index, name=column.name or "group")
