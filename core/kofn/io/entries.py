"""Delayed entry: finding the column of the times at which samples came under observation."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.options import NONE, ReadOptions
from kofn.runtime.wording import option

# The counting-process layout of R's survival, SAS and lifelines.
_BEGINNINGS = {"stop": ("start",), "exit": ("entry", "enter")}
_ENTRY_NAME = re.compile(r"entry|enter|enrol|start")
_ROWS_PROBED = 300
_MOST_SLIPS = 0.02
_FALSE_ALARM_RATE = 1e-6
_FALSE_ALARM_RATE_IF_NAMED = 0.01


def with_entry(options: ReadOptions, names: list[str]) -> ReadOptions:
    """With the `start` that goes with a target called `stop`, or the `entry` that goes with an `exit`."""
    target = fold(options.target or "")
    wanted = {
        target.replace(end, word) for end, words in _BEGINNINGS.items() if end in target for word in words
    }
    return replace(
        options, entry=options.entry or next((name for name in names if fold(name) in wanted), None)
    )


def refuse_unnamed_entry(
    dataset: Dataset, times: np.ndarray, options: ReadOptions, is_outcome: Callable[[str], bool]
) -> None:
    """Ask about a column that stays below the time, though by their ranges it should often be above it.

    A second outcome, such as the time of relapse, is no such column: it equals the time for the censored,
    and `is_outcome` may know its name.
    """
    from scipy.special import pdtr  # Predicting need not wait for it.

    rows = np.unique(np.linspace(0, len(times) - 1, _ROWS_PROBED).astype(int))
    X, facts, times = dataset.X, dataset.sample_facts, times[rows]
    is_dense = [kind.kind in "iuf" and not isinstance(kind, pd.SparseDtype) for kind in X.dtypes]
    facts = facts.loc[:, [fold(name) not in map(fold, options.ignore) for name in facts.columns]]
    numbers = [X.iloc[rows].loc[:, is_dense], facts.iloc[rows].apply(pd.to_numeric, errors="coerce")]
    names = [name for part in numbers for name in part.columns]
    values = np.hstack([part.to_numpy(float, na_value=np.nan) for part in numbers])
    slips = (values >= times[:, None]).sum(axis=0)
    for column in np.flatnonzero(slips <= _MOST_SLIPS * len(times)):
        known = values[~np.isnan(values[:, column]), column]
        by_chance = np.searchsorted(np.sort(times), known, "right").sum() / len(times)
        name = names[column]
        is_named = bool(_ENTRY_NAME.search(fold(name)))
        if is_outcome(name) and not is_named:
            continue
        rate = _FALSE_ALARM_RATE_IF_NAMED if is_named else _FALSE_ALARM_RATE / len(names)
        if 2 * len(known) > len(times) and pdtr(slips[column], by_chance) < rate:
            raise InputError(
                f"{name!r} stays below {options.target!r}, as the time of entry into a study does. If "
                f"samples were followed only from then on, give {option('entry', name)}. Otherwise "
                f"give {option('ignore', [name])}, or {option('entry', NONE)} to keep it as a feature."
            )
