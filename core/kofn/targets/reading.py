"""From what a caller gives as y to a target, and the rule that tells classes from measurements and ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.wording import option
from kofn.targets.continuous import TARGET_BINS
from kofn.targets.kinds import KINDS
from kofn.targets.matched.target import Matched
from kofn.targets.ordinal.target import Ordinal
from kofn.targets.survival.target import Survival, from_records, holds_follow_ups
from kofn.targets.target import Label, Target

_ALWAYS_CLASSES = 10


def as_target(
    y: Any,
    n_samples: int,
    target_type: str = "auto",
    *,
    sets: pd.Series | None = None,
    order: Sequence[Label] | None = None,
    cohorts: pd.Series | None = None,
) -> Target:
    """Check `y`, and read it as the kind that `target_type` names, or that the design or the values show.

    `sets`, `order` and `cohorts` are those of a Dataset.
    """
    if isinstance(y, Target):
        return y
    if target_type not in ("auto", *KINDS):
        raise InputError(f"target_type must be one of {('auto', *KINDS)}; got {target_type!r}.")
    labels = _as_series(from_records(y), n_samples)
    if holds_follow_ups(labels):
        if target_type not in ("auto", Survival.kind):
            raise InputError(
                f"The target is a time with a status, and not {target_type}. To use the time alone, give "
                f"{option('event', 'none')}."
            )
        return Survival.of(labels, cohorts)
    distinct = np.asarray(labels.unique())
    if len(distinct) < 2:
        raise InputError(
            f"The target has 1 class ({str(distinct[0])!r} in all {n_samples} samples); "
            "at least 2 are needed."
        )
    if target_type == Matched.kind or (target_type == "auto" and sets is not None):
        return Matched.of(labels, sets)
    if target_type == Ordinal.kind or (target_type == "auto" and order is not None):
        return Ordinal.of(labels, order)
    if target_type == "auto":
        target_type = _guess_type(distinct, n_samples, is_numeric=labels.dtype.kind in "iuf")
    return KINDS[target_type].target.of(labels)


def _as_series(y: Any, n_samples: int) -> pd.Series:
    if y is None:
        raise InputError("This objective requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.Series | pd.Categorical):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        if y.ndim == 0 or y.size != len(y) or (y.dtype == object and any(map(np.ndim, y.ravel()))):
            raise InputError(f"y must hold one label for each sample; got shape {y.shape}.")
        y = y.ravel()
    labels = pd.Series(y, name=getattr(y, "name", None) or "y")
    if labels.dtype == object:
        labels = labels.infer_objects()
    if len(labels) != n_samples:
        raise InputError(f"X has {n_samples} samples and y has {len(labels)} labels.")
    if missing := pd.isna(labels.array).sum():
        raise InputError(f"y is missing (NaN) for {missing} of {n_samples} samples. Drop those samples.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("y holds an infinite value (inf). Replace it, or drop that sample.")
    return labels


def _guess_type(distinct: np.ndarray, n_samples: int, is_numeric: bool) -> str:
    count = len(distinct)
    if is_numeric and (distinct != np.round(distinct)).any():
        return "continuous" if count > TARGET_BINS else "classes"
    is_run = is_numeric and float(distinct.max()) - float(distinct.min()) + 1 == count
    if count == n_samples > 2 and not is_numeric:
        looks_like_ids = True
    elif count <= _ALWAYS_CLASSES:
        return "classes"
    else:
        looks_like_ids = 2 * count >= n_samples if is_run or not is_numeric else count == n_samples
    if looks_like_ids:
        meant = "continuous" if is_numeric else "classes"
        raise InputError(
            f"The target has {count:,} distinct values in {n_samples:,} samples, such as "
            f"{str(distinct[0])!r}, so it looks like sample ids. Choose the column that holds the label, "
            f"or give {option('target_type', meant)} if this is it."
        )
    # Classes are numbered from 0 or 1 with none left out. Ages and scores are not, as a rule.
    return "continuous" if is_numeric and not (is_run and distinct.min() in (0, 1)) else "classes"
