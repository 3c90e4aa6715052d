"""The filter, log-CPM and batch correction together, on the named columns of a DataFrame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kofn.errors import InputError
from kofn.matrices.frames import to_frame, to_matrix
from kofn.preprocess.batches import BatchCorrection, corrected
from kofn.preprocess.detection import could_be_counts
from kofn.preprocess.scaling import LogCPM, LowExpressionFilter, SizeFactors, depths, log_cpm
from kofn.preprocess.state import Library, NormaliserState
from kofn.runtime.wording import few, option

_MOST_LEVELS = 10  # Columns with so few values are codes, which an offset would spoil.
_ENOUGH_REFERENCE_GENES = 500


class Normaliser(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns raw counts into log-CPM, drops lowly expressed genes, and corrects batches.

    Columns go by name, and those that are not counts pass through. A sample's output depends on that sample,
    its batch's name and the training samples, and never on the samples that are transformed with it.

    Args:
        counts: {modality: its raw-count columns}. Each has its own size factors. None takes every column.
        size_factors: As for `LogCPM`.
        keep: Genes that the filter must not drop.
    """

    def __init__(
        self,
        counts: Mapping[str, Sequence[str]] | None = None,
        *,
        size_factors: SizeFactors = "auto",
        keep: Sequence[str] = (),
    ) -> None:
        self.counts = counts
        self.size_factors = size_factors
        self.keep = keep

    def fit(self, X: pd.DataFrame, y: Any = None, batches: Any = None) -> Self:
        """Learn from training samples. With `batches`, every measured column is also corrected for them."""
        _check_names(X)
        modalities = [X.columns] if self.counts is None else self.counts.values()
        present = [X.columns[X.columns.isin(genes)] for genes in modalities]
        libraries = [self._fit_library(X[genes]) for genes in present if len(genes)]
        self.state_ = NormaliserState(libraries=libraries, corrected=[], offsets={})
        if batches is not None:
            logs = self.transform(X)
            genes = {gene for library in libraries for gene in library.genes}
            self.state_.corrected = _measured(logs, genes)
            offsets = BatchCorrection().fit(to_matrix(logs[self.state_.corrected]), y, batches).offsets_
            self.state_.offsets = dict(zip(offsets.index, offsets.to_numpy().tolist(), strict=True))
        self.feature_names_in_ = X.columns.to_numpy(object)
        return self

    def transform(self, X: pd.DataFrame, batches: Any = None) -> pd.DataFrame:
        """`X` without the filtered genes. Genes that are absent from `X` stay absent."""
        check_is_fitted(self)
        _check_names(X)
        kept = X.columns[~X.columns.isin([g for library in self.state_.libraries for g in library.dropped])]
        logs = [
            _log_cpm(library, X) for library in self.state_.libraries if X.columns.isin(library.genes).any()
        ]
        X = _replaced(X, logs, kept)
        if batches is None or not self.state_.offsets:
            return X
        offsets = pd.DataFrame.from_dict(self.state_.offsets, "index", columns=self.state_.corrected)
        shared = kept[kept.isin(offsets.columns)]
        values = corrected(to_matrix(X[shared]), offsets[shared], batches)
        return _replaced(X, [to_frame(values, X.index, shared)], kept)

    def fit_transform(self, X: pd.DataFrame, y: Any = None, batches: Any = None) -> pd.DataFrame:
        return self.fit(X, y, batches).transform(X, batches)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = pd.Index(self.feature_names_in_ if input_features is None else input_features)
        dropped = [gene for library in self.state_.libraries for gene in library.dropped]
        return names[~names.isin(dropped)].to_numpy(object)

    def state(self, features: Iterable[str] | None = None) -> NormaliserState:
        """What was fitted. Given a panel's `features`, only what is needed to transform those."""
        check_is_fitted(self)
        if features is None:
            return self.state_.model_copy(deep=True)
        wanted = set(features)
        libraries = [
            library.model_copy(update={"genes": genes, "dropped": []})
            for library in self.state_.libraries
            if (genes := [gene for gene in library.genes if gene in wanted])
        ]
        places = [place for place, name in enumerate(self.state_.corrected) if name in wanted]
        return NormaliserState(
            libraries=libraries,
            corrected=[self.state_.corrected[place] for place in places],
            offsets={batch: [row[place] for place in places] for batch, row in self.state_.offsets.items()},
        )

    def _fit_library(self, X: pd.DataFrame) -> Library:
        counts = _counts(X)
        kept = LowExpressionFilter().fit(counts).get_support() | X.columns.isin(self.keep)
        if not kept.any():
            raise InputError(f"None of {X.shape[1]:,} genes passes the low-expression filter.")
        scaler = LogCPM(size_factors=self.size_factors).fit(counts[:, kept])
        genes, means = X.columns[kept], scaler.log_means_
        return Library(
            genes=genes.tolist(),
            dropped=X.columns[~kept].tolist(),
            reference=(genes if means is None else genes[np.isfinite(means)]).tolist(),
            log_means=None if means is None else means[np.isfinite(means)].tolist(),
            depth=scaler.depth_,
        )


def restore_normaliser(state: NormaliserState) -> Normaliser:
    """The fitted normaliser whose `state()` this is."""
    normaliser = Normaliser({str(number): library.genes for number, library in enumerate(state.libraries)})
    normaliser.state_ = state
    return normaliser


def _log_cpm(library: Library, X: pd.DataFrame) -> pd.DataFrame:
    reference = pd.Index(library.reference)
    found = reference.isin(X.columns)
    # A median of ratios can be taken over any fair share of the genes. A sum needs nearly all of them.
    needed = 0.95 * len(found) if library.log_means is None else min(_ENOUGH_REFERENCE_GENES, len(found) / 2)
    if found.sum() < needed:
        raise InputError(
            f"Raw counts are scaled by each sample's depth, which is measured on {len(found):,} genes. These "
            f"samples have {found.sum():,} of them and lack {few(reference[~found])}. Give the whole table "
            "of counts, not only the panel's genes."
        )
    log_means = None if library.log_means is None else np.array(library.log_means)[found]
    depth = depths(_counts(X[reference[found]]), log_means, library.depth)
    genes = X.columns[X.columns.isin(library.genes)]
    return to_frame(log_cpm(to_matrix(X[genes]), depth, X.index), X.index, genes)


def _counts(X: pd.DataFrame) -> Any:
    if not could_be_counts(counts := to_matrix(X)):
        raise InputError(
            f"Raw counts were expected in {few(X.columns)}, but the values are negative, infinite or mostly "
            "fractions. Give the counts as they were before any normalisation."
        )
    return counts


def _measured(X: pd.DataFrame, genes: set[str]) -> list[str]:
    if any(isinstance(X[gene].dtype, pd.SparseDtype) for gene in list(genes)[:1]):
        raise InputError(f"Batch correction would make sparse counts dense. Leave out {option('batch')}.")
    numeric = X.columns[[isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in X.dtypes]]
    levels = 1 + (np.diff(np.sort(to_matrix(X[numeric]), axis=0), axis=0) > 0).sum(axis=0)
    measured = numeric[(levels > _MOST_LEVELS) | numeric.isin(genes)].tolist()
    if not measured:
        raise InputError(
            f"Batch correction needs dense columns with more than {_MOST_LEVELS} distinct values, and there "
            f"are none. Leave out {option('batch')}."
        )
    return measured


def _replaced(X: pd.DataFrame, parts: list[pd.DataFrame], order: pd.Index) -> pd.DataFrame:
    others = order[~order.isin([name for part in parts for name in part.columns])]
    if len(parts) == 1 and not len(others):
        return parts[0]
    return pd.concat([X[others], *parts], axis=1)[order]


def _check_names(X: Any) -> None:
    if not isinstance(X, pd.DataFrame) or X.columns.has_duplicates or X.columns.inferred_type != "string":
        raise InputError("Normaliser takes a DataFrame whose columns have distinct names, as text.")
