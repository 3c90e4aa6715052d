"""Fits the log scale of an assay that holds no counts."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.errors import InputError
from kofn.matrices.frames import dense, to_matrix
from kofn.preprocess.applying import levels
from kofn.preprocess.kinds import WITH_DETECTION_LIMIT, Assay, Kind, detected_logs
from kofn.preprocess.references import stable_features
from kofn.preprocess.state import LogScale
from kofn.runtime.wording import few

_USUALLY_DETECTED = 0.9
_FEWEST_LEVELLING_FEATURES = 20


def fit_log_scale(
    assay: Assay,
    X: pd.DataFrame,
    least_detected: float,
    keep: Collection[str],
    n_references: int,
    barred: Any,
) -> LogScale:
    """Learn the floors and the samples' typical level from the assay's columns `X`.

    Args:
        least_detected: Features that fewer samples detect are dropped, unless they are in `keep`.
        n_references: The number of stable features that measure each sample's level, none of them `barred`.
    """
    values, names = to_matrix(X), X.columns
    if sparse.issparse(values) and assay.kind == "abundances" and not n_references:
        return LogScale(kind=assay.kind, features=names.tolist(), keeps_zeros=True)
    logs = detected_logs(assay.kind, dense(values))
    detected = np.sum(logs == logs, axis=0)
    is_kept = names.isin(keep) | (detected >= (least_detected if assay.kind in WITH_DETECTION_LIMIT else 0))
    reference = np.empty(0, int)
    if n_references:
        reference = stable_features(logs, n_references, ~names.isin(barred))
        is_kept[reference] = False
    elif assay.is_levelled and np.sum(detected >= _USUALLY_DETECTED * len(X)) >= _FEWEST_LEVELLING_FEATURES:
        reference = np.flatnonzero(detected >= _USUALLY_DETECTED * len(X))
    scale = scale_against(
        assay.kind,
        X,
        names[is_kept].tolist(),
        names[reference].tolist(),
        "mean" if n_references else "median",
    )
    scale.dropped = names[~is_kept].tolist()
    for name in assay.unmeasured:
        scale.floors.pop(name, None)
    return scale


def scale_against(
    kind: Kind, X: pd.DataFrame, features: list[str], reference: list[str], average: Any = "mean"
) -> LogScale:
    """The scale on which `features` are measured against the `reference` features, if there are any."""
    known = pd.DataFrame(detected_logs(kind, dense(to_matrix(X[reference]))), columns=reference).mean()
    if known.isna().any():
        raise InputError(f"No sample detects the reference feature {few(known.index[known.isna()])}.")
    scale = LogScale(kind=kind, features=features)
    if reference:
        scale.reference, scale.log_means, scale.average = reference, known.tolist(), average
    if kind != "as-is":
        logs = detected_logs(kind, dense(to_matrix(X[features]))) - levels(scale, X)[:, None]
        # One below the lowest log2 is half of the least amount that was detected.
        scale.floors = pd.Series(np.fmin.reduce(logs, axis=0) - 1, features).dropna().to_dict()
    return scale
