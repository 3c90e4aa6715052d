"""The low-expression filter and log-CPM, as scikit-learn transformers."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.errors import InputError
from kofn.matrices.frames import total
from kofn.runtime.wording import option

SizeFactors = Literal["auto", "deseq2", "total"]

FEWEST_REFERENCE_GENES = 20


class _OnCounts(BaseEstimator):
    def _checked(self, X: Any, *, reset: bool) -> Any:
        return validate_data(
            self, X, reset=reset, dtype=float, accept_sparse="csr", ensure_all_finite="allow-nan"
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class LowExpressionFilter(SelectorMixin, _OnCounts):
    """Keeps the genes that are expressed in enough of the training samples. It never sees the label.

    Args:
        min_count: The count at which a gene is expressed. By default 10, or 1 where the median sample has
            fewer counts than there are genes times ten, as single cells do.
        min_share: The share of samples that must express it; two samples at the least.
    """

    def __init__(self, *, min_count: float | None = None, min_share: float = 0.05) -> None:
        self.min_count = min_count
        self.min_share = min_share

    def fit(self, X: Any, y: Any = None) -> Self:
        counts = self._checked(X, reset=True)
        n_samples, n_genes = counts.shape
        is_shallow = np.median(total(counts, axis=1)) < 10 * n_genes
        min_count = (1 if is_shallow else 10) if self.min_count is None else self.min_count
        needed = max(min(2, n_samples), self.min_share * n_samples)
        self.support_ = total(counts >= min_count, axis=0) >= needed
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class LogCPM(OneToOneFeatureMixin, TransformerMixin, _OnCounts):
    """log2(1 + counts per million), with each sample's depth measured against the training samples.

    Args:
        size_factors: "deseq2" is DESeq2's median of ratios, and "total" the sum of a sample's counts.
            "auto" is the first where enough genes have no zero.

    Attributes:
        log_means_: For "deseq2", each gene's mean log count; not finite for genes outside the reference.
        depth_: The geometric mean of the training samples' totals.
    """

    def __init__(self, *, size_factors: SizeFactors = "auto") -> None:
        self.size_factors = size_factors

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.size_factors not in ("auto", "deseq2", "total"):
            raise InputError(f"size_factors must be auto, deseq2 or total; got {self.size_factors!r}.")
        counts = self._checked(X, reset=True)
        totals = total(counts, axis=1)
        self.depth_ = float(np.exp(np.log(totals[totals > 0]).mean())) if totals.any() else 1.0
        self.log_means_ = None
        reference = total(counts > 0, axis=0) == counts.shape[0]
        if self.size_factors == "deseq2" and reference.sum() < FEWEST_REFERENCE_GENES:
            raise InputError(
                f"DESeq2's size factors need {FEWEST_REFERENCE_GENES} genes with no zero count, and there "
                f"are {reference.sum()}. Scale by total counts instead: {option('counts', 'total')}."
            )
        if self.size_factors == "deseq2" or (self.size_factors == "auto" and suits_deseq2(counts)):
            self.log_means_ = np.full(counts.shape[1], -np.inf)
            self.log_means_[reference] = np.log(_dense(counts[:, reference])).mean(axis=0)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        counts = self._checked(X, reset=False)
        return log_cpm(counts, depths(counts, self.log_means_, self.depth_))


def suits_deseq2(counts: Any) -> bool:
    """In single cells, the few genes that have no zero are unlike the rest, and measure depth poorly."""
    seen, n_samples = total(counts > 0, axis=0), counts.shape[0]
    n_common = np.count_nonzero(seen >= 0.05 * n_samples)
    return bool(np.count_nonzero(seen == n_samples) >= max(FEWEST_REFERENCE_GENES, 0.05 * n_common))


def depths(counts: Any, log_means: np.ndarray | None, typical: float) -> np.ndarray:
    """Each sample's effective library size, from that sample alone. It is 0 where it cannot be measured."""
    if log_means is None:
        return total(counts, axis=1)
    reference = np.isfinite(log_means)
    with np.errstate(divide="ignore"):
        ratios = np.log(_dense(counts[:, reference])) - log_means[reference]
    ratios[np.isnan(ratios).all(axis=1)] = -np.inf
    return typical * np.exp(np.nanmedian(ratios, axis=1))


def log_cpm(counts: Any, depth: np.ndarray, samples: Any = None) -> Any:
    """Zeros stay zeros, so sparse counts stay sparse. `samples` names the rows in an error."""
    if not (depth > 0).all():
        first = int(np.argmin(depth > 0))
        raise InputError(
            f"The sample {first if samples is None else str(samples[first])!r} has too few counts to "
            "measure its depth: most of the genes that every training sample expresses are zero. Remove it."
        )
    if not sparse.issparse(counts):
        return np.log2(1 + counts * (1e6 / depth)[:, None])
    scaled = sparse.csr_array(counts, copy=True)
    scaled.data = np.log2(1 + scaled.data * np.repeat(1e6 / depth, np.diff(scaled.indptr)))
    return scaled


def _dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else values
