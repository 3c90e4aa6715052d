"""Applies a fitted normaliser's state to samples, each alone. Scoring a panel needs nothing more."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.errors import InputError
from kofn.matrices.frames import dense, is_not_measured, stored, to_frame, to_matrix, total
from kofn.preprocess.design import batch_names
from kofn.preprocess.detection import could_be_counts
from kofn.preprocess.kinds import UNLOGGED, WITH_DETECTION_LIMIT, detected_logs
from kofn.preprocess.state import Library, LogScale, NormaliserState
from kofn.runtime.wording import few

_ENOUGH_REFERENCE_GENES = 500
# Subtracting a blank leaves a few amounts below zero.
_MOST_NEGATIVE = 0.1


class WrongKindError(InputError):
    """The values cannot be the kind of measurement that the training samples were."""


def normalised(state: NormaliserState | None, X: pd.DataFrame, batches: Any = None) -> pd.DataFrame:
    """`X` on the training samples' scale, without the dropped features. Absent features stay absent."""
    if state is None:
        return X
    kept = X.columns[~X.columns.isin(state.dropped)]
    parts = [_log_cpm(library, X) for library in state.libraries if X.columns.isin(library.genes).any()]
    parts += [_logged(scale, X) for scale in state.scales if X.columns.isin(scale.features).any()]
    X = _replaced(X, parts, kept)
    if batches is None or not state.offsets:
        return X
    offsets = pd.DataFrame.from_dict(state.offsets, "index", columns=state.corrected)
    shared = kept[kept.isin(offsets.columns)]
    values = corrected(to_matrix(X[shared]), offsets[shared], batches)
    return _replaced(X, [to_frame(values, X.index, shared)], kept)


def faults(state: NormaliserState, X: pd.DataFrame) -> np.ndarray:
    """Why each sample cannot be normalised well enough to be scored; "" where it can."""
    found = np.full(len(X), "", object)
    for library in state.libraries:
        depth = _depths(library, X)
        found[(depth <= 0) | (depth < library.least_depth)] = "too few reads"
    for part in state.parts:
        if part.average == "mean":
            logs = detected_logs(part.kind, dense(to_matrix(X[part.reference])))
            found[np.isnan(logs).any(axis=1)] = "a reference feature is missing or undetected"
    return found


def depths(counts: Any, log_means: np.ndarray | None, typical: float) -> np.ndarray:
    """Each sample's effective library size, from that sample alone. It is 0 where it cannot be measured.

    With `log_means`, it is `typical` times DESeq2's size factor: the median of the ratios to those means.
    """
    if log_means is None:
        return total(counts, axis=1)
    is_reference = np.isfinite(log_means)
    with np.errstate(divide="ignore"):
        ratios = np.log(dense(counts[:, is_reference])) - log_means[is_reference]
    return typical * np.exp(_pooled(ratios, "median", -np.inf))


def log_cpm(counts: Any, depth: np.ndarray, samples: Any = None, per: float = 1e6) -> Any:
    """Zeros stay zeros, so sparse counts stay sparse. `samples` names the rows in an error."""
    if not (depth > 0).all():
        first = int(np.argmin(depth > 0))
        raise InputError(
            f"The sample {first if samples is None else str(samples[first])!r} has too few counts to "
            "measure its depth: most of the genes that every training sample expresses are zero. Remove it."
        )
    return _log_of_scaled(counts, per / depth)


def corrected(values: np.ndarray, offsets: pd.DataFrame, batches: Any) -> np.ndarray:
    if batches is None:
        return values
    return values - offsets.reindex(batch_names(batches, len(values)), fill_value=0.0).to_numpy()


def levels(scale: LogScale, X: pd.DataFrame) -> np.ndarray:
    """How far each sample as a whole lies above the training samples, in log2 units."""
    if not scale.reference:
        return np.zeros(len(X))
    values, is_found = _reference_values(scale, X, 0.5)
    ratios = detected_logs(scale.kind, dense(values)) - np.array(scale.log_means)[is_found]
    return _pooled(ratios, scale.average, 0.0)


def _log_cpm(library: Library, X: pd.DataFrame) -> pd.DataFrame:
    genes = X.columns[X.columns.isin(library.genes)]
    logs = log_cpm(to_matrix(X[genes]), _depths(library, X), X.index, library.per)
    return to_frame(logs, X.index, genes)


def _depths(library: Library, X: pd.DataFrame) -> np.ndarray:
    # A median of ratios can be taken over any fair share of the genes. A sum needs nearly all of them.
    counts, is_found = _reference_values(library, X, 0.95 if library.log_means is None else 0.5)
    if (stored(counts) < 0).any() or (library.is_whole and not could_be_counts(counts)):
        raise WrongKindError(
            f"Raw counts were expected in {few(library.reference)}, but the values are negative, infinite or "
            "fractions. Give the counts as they were before any normalisation."
        )
    log_means = None if library.log_means is None else np.array(library.log_means)[is_found]
    if log_means is None or library.average == "median":
        return depths(counts, log_means, library.depth)
    ratios = detected_logs("counts", dense(counts)) * np.log(2) - log_means
    return library.depth * np.exp(_pooled(ratios, "mean", 0.0))


def _logged(scale: LogScale, X: pd.DataFrame) -> pd.DataFrame:
    names = X.columns[X.columns.isin(scale.features)]
    values, level = to_matrix(X[names]), levels(scale, X)
    if scale.kind in UNLOGGED and np.sum(stored(values) < 0) > _MOST_NEGATIVE * len(X) * len(names):
        raise WrongKindError(
            f"Unlogged {scale.kind} were expected in {few(names)}, but many values are negative."
        )
    if scale.keeps_zeros:
        return to_frame(_log_of_scaled((values + abs(values)) / 2, np.exp2(-level)), X.index, names)
    values = dense(values)
    if np.isinf(values).any():
        name = names[np.isinf(values).any(axis=0)][0]
        raise InputError(f"The column {name!r} holds an infinite value (inf). Replace it, or leave it empty.")
    logs = detected_logs(scale.kind, values) - level[:, None]
    is_undetected = np.isnan(logs) if scale.kind in WITH_DETECTION_LIMIT else values <= 0
    is_undetected &= ~is_not_measured(values)
    floors = np.array([scale.floors.get(name, np.nan) for name in names])
    return to_frame(np.where(is_undetected & np.isnan(logs), floors, logs), X.index, names)


def _reference_values(part: Library | LogScale, X: pd.DataFrame, share: float) -> tuple[Any, np.ndarray]:
    """The reference features that `X` has, which must be this `share` of them, and which those are."""
    reference = pd.Index(part.reference)
    is_found = reference.isin(X.columns)
    if part.average == "mean" and not is_found.all():
        raise InputError(f"The samples lack the reference feature {few(reference[~is_found])}.")
    needed = share * len(reference)
    if is_found.sum() < (needed if part.log_means is None else min(_ENOUGH_REFERENCE_GENES, needed)):
        raise InputError(
            f"Each sample is scaled by its depth or overall level, which is measured on {len(reference):,} "
            f"features. These samples have {is_found.sum():,} of them and lack {few(reference[~is_found])}. "
            "Give the whole table, not only the panel's features."
        )
    return to_matrix(X[reference[is_found]]), is_found


def _pooled(ratios: np.ndarray, average: str, otherwise: float) -> np.ndarray:
    """Each row's median or mean, without its gaps; `otherwise` for a row of gaps."""
    ratios = np.array(ratios, order="C")  # A row's sum then rounds alike in any company.
    counts = np.count_nonzero(ratios == ratios, axis=1)
    if average == "mean":
        pooled = np.nansum(ratios, axis=1) / np.maximum(counts, 1)
    else:
        ratios.sort(axis=1)  # Gaps go last. This is several times as fast as np.nanmedian.
        rows = np.arange(len(ratios))
        pooled = (ratios[rows, (counts - 1) // 2] + ratios[rows, counts // 2]) / 2
    return np.where(counts > 0, pooled, otherwise)


def _log_of_scaled(values: Any, factors: np.ndarray) -> Any:
    if not sparse.issparse(values):
        return np.log2(1 + values * factors[:, None])
    scaled = sparse.csr_array(values, copy=True)
    scaled.data = np.log2(1 + scaled.data * np.repeat(factors, np.diff(scaled.indptr)))
    return scaled


def _replaced(X: pd.DataFrame, parts: list[pd.DataFrame], order: pd.Index) -> pd.DataFrame:
    others = order[~order.isin([name for part in parts for name in part.columns])]
    if len(parts) == 1 and not len(others):
        return parts[0]
    return pd.concat([X[others], *parts], axis=1)[order]
