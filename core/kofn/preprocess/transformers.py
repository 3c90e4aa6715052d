"""The low-expression filter, log-CPM and batch correction, as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.preprocess.applying import corrected, depths, log_cpm
from kofn.preprocess.batches import batch_offsets
from kofn.preprocess.libraries import MIN_SHARE, SizeFactors, expressed_genes, fit_depth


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

    Example:
        >>> from kofn.data import LowExpressionFilter
        >>> LowExpressionFilter().fit([[90, 0], [70, 1]]).get_support().tolist()
        [True, False]
    """

    def __init__(self, *, min_count: float | None = None, min_share: float = MIN_SHARE) -> None:
        self.min_count = min_count
        self.min_share = min_share

    def fit(self, X: Any, y: Any = None) -> Self:
        self.support_ = expressed_genes(self._checked(X, reset=True), self.min_share, self.min_count)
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

    Example:
        >>> from kofn.data import LogCPM
        >>> LogCPM(size_factors="total").fit_transform([[1, 3], [10, 30]]).round(2).tolist()
        [[17.93, 19.52], [17.93, 19.52]]
    """

    def __init__(self, *, size_factors: SizeFactors = "auto") -> None:
        self.size_factors = size_factors

    def fit(self, X: Any, y: Any = None) -> Self:
        self.log_means_, self.depth_ = fit_depth(self._checked(X, reset=True), self.size_factors)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        counts = self._checked(X, reset=False)
        return log_cpm(counts, depths(counts, self.log_means_, self.depth_))


class BatchCorrection(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Subtracts each batch's offset from each column.

    Where a column plainly follows the label within the batches, its offsets are fitted beside the label, so a
    batch that is rich in one class keeps that class's signal. Any other column gets equal means: a chance
    effect of the label, if it were kept, would let the batch predict the label. Offsets average zero over
    the training samples. A batch that was not seen in training, or had under three samples there, counts as
    an average one and is left as it is.

    Attributes:
        offsets_: Batches x columns.

    Example:
        >>> from kofn.data import BatchCorrection
        >>> BatchCorrection().fit_transform([[1]] * 3 + [[3]] * 3, batches=list("aaabbb")).ravel().round(9)
        array([2., 2., 2., 2., 2., 2.])
    """

    def fit(self, X: Any, y: Any = None, batches: Any = None) -> Self:
        values = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        self.offsets_ = batch_offsets(values, y, batches)
        return self

    def transform(self, X: Any, batches: Any = None) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return corrected(values, self.offsets_, batches)

    def fit_transform(self, X: Any, y: Any = None, batches: Any = None) -> np.ndarray:
        return self.fit(X, y, batches).transform(X, batches)
