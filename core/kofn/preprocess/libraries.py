"""Fits the filter and the depth of a modality of counts."""

from collections.abc import Collection
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.matrices.frames import dense, stored, to_matrix, total
from kofn.preprocess.applying import WrongKindError, depths
from kofn.preprocess.coverage import COVERED_ABOVE, screen_coverage
from kofn.preprocess.detection import could_be_counts
from kofn.preprocess.references import stable_features
from kofn.preprocess.state import Library
from kofn.runtime.wording import few, option

SizeFactors = Literal["auto", "deseq2", "total"]

MIN_SHARE = 0.05
_FEWEST_REFERENCE_GENES = 20
_SUSPECTS = 50


def fit_library(
    X: pd.DataFrame,
    size_factors: SizeFactors,
    min_share: float,
    keep: Collection[str],
    min_coverage: int | None,
) -> Library:
    """Learn from the training samples' counts. The filter drops no gene in `keep`."""
    counts = to_matrix(X)
    if (stored(counts) < 0).any() or np.isinf(stored(counts)).any():
        raise WrongKindError(
            f"Raw counts were expected in {few(X.columns)}, but some are negative or infinite."
        )
    is_kept = expressed_genes(counts, min_share) | X.columns.isin(keep)
    if not is_kept.any():
        raise InputError(f"None of {X.shape[1]:,} genes passes the low-expression filter.")
    expressed, genes = counts[:, is_kept], X.columns[is_kept]
    means, typical = fit_depth(expressed, size_factors)
    is_reference = np.ones(len(genes), bool) if means is None else np.isfinite(means)
    return Library(
        genes=genes.tolist(),
        dropped=X.columns[~is_kept].tolist(),
        reference=genes[is_reference].tolist(),
        log_means=None if means is None else means[is_reference].tolist(),
        depth=typical,
        least_depth=_least_depth(expressed, means, typical, screen_coverage(counts, min_coverage)[1]),
        is_whole=could_be_counts(expressed[:, is_reference]),
    )


def measured_against_references(library: Library, X: pd.DataFrame, count: int, barred: Any) -> Library:
    """The library with its depth measured on `count` stable genes alone, none of them `barred`."""
    counts = to_matrix(X[library.genes])
    is_complete = total(counts > 0, axis=0) == len(X)
    logs, names = np.log(dense(counts[:, is_complete])), pd.Index(library.genes)[is_complete]
    places = stable_features(logs, count, ~names.isin(barred))
    reference = names[places].tolist()
    changes = {
        "genes": [gene for gene in library.genes if gene not in reference],
        "dropped": [*library.dropped, *reference],
        "reference": reference,
        "log_means": logs[:, places].mean(axis=0).tolist(),
        "average": "mean",
        "is_whole": False,  # Only ratios matter, and a handful of values cannot show what they are.
    }
    return library.model_copy(update=changes)


def expressed_genes(counts: Any, min_share: float, min_count: float | None = None) -> np.ndarray:
    """The mask of `LowExpressionFilter`."""
    n_samples, n_genes = counts.shape
    if min_count is None:
        min_count = 1 if np.median(total(counts, axis=1)) < 10 * n_genes else 10
    return total(counts >= min_count, axis=0) >= max(min(2, n_samples), min_share * n_samples)


def fit_depth(counts: Any, size_factors: SizeFactors) -> tuple[np.ndarray | None, float]:
    """`LogCPM.log_means_` and `.depth_`."""
    if size_factors not in get_args(SizeFactors):
        raise InputError(f"size_factors must be auto, deseq2 or total; got {size_factors!r}.")
    totals = total(counts, axis=1)
    typical = float(np.exp(np.log(totals[totals > 0]).mean())) if totals.any() else 1.0
    if size_factors == "total" or (size_factors == "auto" and not suits_deseq2(counts)):
        return None, typical
    is_reference = total(counts > 0, axis=0) == counts.shape[0]
    if is_reference.sum() < _FEWEST_REFERENCE_GENES:
        raise InputError(
            f"DESeq2's size factors need {_FEWEST_REFERENCE_GENES} genes with no zero count, and there are "
            f"{is_reference.sum()}. Scale by total counts instead: {option('counts', 'total')}."
        )
    log_means = np.full(counts.shape[1], -np.inf)
    log_means[is_reference] = np.log(dense(counts[:, is_reference])).mean(axis=0)
    return log_means, typical


def suits_deseq2(counts: Any) -> bool:
    """In single cells, the few genes that have no zero are unlike the rest, and measure depth poorly."""
    seen, n_samples = total(counts > 0, axis=0), counts.shape[0]
    n_common = np.count_nonzero(seen >= MIN_SHARE * n_samples)
    return bool(np.count_nonzero(seen == n_samples) >= max(_FEWEST_REFERENCE_GENES, 0.05 * n_common))


def _least_depth(counts: Any, log_means: np.ndarray | None, typical: float, min_coverage: int) -> float:
    """The depth at which a typical library would fail the coverage screen, and never above a training one's.

    Where there is no screen, it would cover half of the genes, and is far below any training library.
    """
    sums = np.sort(total(counts, axis=0))[::-1]
    shares = sums / max(sums.sum(), 1)
    last_covered = shares[min(min_coverage or len(shares) // 2, len(shares) - 1)]
    suspects = np.argsort(total(counts > COVERED_ABOVE, axis=1), kind="stable")[:_SUSPECTS]
    thinnest = depths(counts[suspects], log_means, typical).min() * (0.99 if min_coverage else 0.1)
    return float(min(thinnest, COVERED_ABOVE / last_covered) if last_covered > 0 else thinnest)
