"""Every kind's preprocessing and the batch correction together, on the named columns of a DataFrame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.matrices.frames import distinct_counts, to_matrix
from kofn.preprocess.applying import normalised
from kofn.preprocess.batches import batch_offsets
from kofn.preprocess.design import class_numbers
from kofn.preprocess.kinds import Assay
from kofn.preprocess.libraries import MIN_SHARE, SizeFactors, fit_library, measured_against_references
from kofn.preprocess.logs import fit_log_scale
from kofn.preprocess.state import NormaliserState
from kofn.runtime.parameters import Parameters
from kofn.runtime.wording import few, option

_MOST_LEVELS = 10  # Columns with so few values are codes, which an offset would spoil.


class Normaliser(Parameters):
    """Puts counts and other assays on a log scale, drops what is seldom seen, and corrects batches.

    Columns go by name, and the others pass through. A sample's output depends on that sample, its batch's
    name and the training samples, and never on the samples that are transformed with it.

    Args:
        counts: {modality: its raw-count columns}. Each has its own size factors. None takes every column.
        size_factors: As for `LogCPM`.
        keep: Features that must not be dropped.
        min_coverage: The coverage screen that the samples passed, as for `load_dataset`.
        assays: The features that are no counts but need a log, a floor or references.
        references: The number of stable features, in each modality, that the others are measured against.
        not_references: Features that cannot be those.
        is_thinned: Whether the training counts were thinned. New samples are then deeper, so the log's 1 is
            made worth two reads or more, which keeps their fewer zeros from counting as expression.

    Example:
        >>> import pandas as pd
        >>> from kofn.data import Normaliser
        >>> counts = pd.DataFrame({"a": [10, 100], "b": [30, 300], "rare": [0, 1]})
        >>> Normaliser().fit_transform(counts).round(2)
               a      b
        0  17.93  19.52
        1  17.93  19.52
    """

    def __init__(
        self,
        counts: Mapping[str, Sequence[str]] | None = None,
        *,
        size_factors: SizeFactors = "auto",
        keep: Sequence[str] = (),
        min_coverage: int | None = None,
        assays: Sequence[Assay] = (),
        references: int = 0,
        not_references: Sequence[str] = (),
        is_thinned: bool = False,
    ) -> None:
        self.counts = counts
        self.size_factors = size_factors
        self.keep = keep
        self.min_coverage = min_coverage
        self.assays = assays
        self.references = references
        self.not_references = not_references
        self.is_thinned = is_thinned

    def fit(self, X: pd.DataFrame, y: Any = None, batches: Any = None) -> Self:
        """Learn from training samples. With `batches`, every measured column is also corrected for them."""
        _check_names(X)
        # The markers of a rare class are seen in few samples. Only the classes' sizes are used.
        smallest = len(X) if y is None else np.bincount(class_numbers(y)).min()
        min_share, barred = min(MIN_SHARE, smallest / 2 / len(X)), [*self.keep, *self.not_references]
        state = self.state_ = NormaliserState(libraries=[], corrected=[], offsets={})
        for genes in [X.columns] if self.counts is None else self.counts.values():
            if not (counts := _columns(X, genes)).empty:
                library = fit_library(counts, self.size_factors, min_share, self.keep, self.min_coverage)
                if self.is_thinned:
                    library.per = min(library.per, float(np.ceil(library.depth / 2)))
                if self.references:
                    library = measured_against_references(library, counts, self.references, barred)
                state.libraries.append(library)
        least_detected = max(2, min_share * len(X))
        for assay in self.assays:
            if not (values := _columns(X, assay.features)).empty:
                count = self.references if assay.takes_references else 0
                state.scales.append(fit_log_scale(assay, values, least_detected, self.keep, count, barred))
        if batches is not None:
            logs = normalised(state, X)
            state.corrected = _measured(logs, list(state.kinds))
            offsets = batch_offsets(to_matrix(logs[state.corrected]), y, batches)
            state.offsets = dict(zip(offsets.index, offsets.to_numpy().tolist(), strict=True))
        self.feature_names_in_ = X.columns.to_numpy(object)
        return self

    def transform(self, X: pd.DataFrame, batches: Any = None) -> pd.DataFrame:
        """`X` without the dropped features. Features that are absent from `X` stay absent."""
        self._check_fitted()
        _check_names(X)
        return normalised(self.state_, X, batches)

    def fit_transform(self, X: pd.DataFrame, y: Any = None, batches: Any = None) -> pd.DataFrame:
        return self.fit(X, y, batches).transform(X, batches)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._check_fitted()
        names = pd.Index(self.feature_names_in_ if input_features is None else input_features)
        return names[~names.isin(self.state_.dropped)].to_numpy(object)

    def account(self, features: Iterable[str]) -> list[str]:
        """What a panel of these `features` should say about the columns that were dropped."""
        n_seldom, notes = len(self.state_.dropped) - len(self.state_.references), []
        if n_seldom:
            notes.append(f"{n_seldom:,} features were too seldom detected to be chosen.")
        if references := self.state_.restricted(features).references:
            notes.append(f"The panel is measured against the reference features {few(references, 20)}.")
        return notes

    def state(self, features: Iterable[str] | None = None) -> NormaliserState:
        """What was fitted. Given a panel's `features`, only what is needed to transform those."""
        self._check_fitted()
        return self.state_.model_copy(deep=True) if features is None else self.state_.restricted(features)

    # What scikit-learn's pipelines ask of a step. Inheriting it would make every table of counts wait for it.

    def set_params(self, **params: Any) -> Self:
        vars(self).update(vars(self.with_params(**params)))
        return self

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(type(self).__name__)
        for method in (request.fit, request.transform):
            method.add_request(param="batches", alias=True)
        return request

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags())

    def _check_fitted(self) -> None:
        if not hasattr(self, "state_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This Normaliser is not fitted yet. Call fit first.")


def _columns(X: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    is_named = X.columns.isin(names)
    return X if is_named.all() else X.loc[:, is_named]


def _measured(X: pd.DataFrame, logged: list[str]) -> list[str]:
    if any(isinstance(X[name].dtype, pd.SparseDtype) for name in logged[:1]):
        raise InputError(f"Batch correction would make sparse values dense. Leave out {option('batch')}.")
    numeric = X.columns[[isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in X.dtypes]]
    levels = distinct_counts(to_matrix(X[numeric]))
    measured = numeric[(levels > _MOST_LEVELS) | numeric.isin(logged)].tolist()
    if not measured:
        raise InputError(
            f"Batch correction needs dense columns with more than {_MOST_LEVELS} distinct values, and there "
            f"are none. Leave out {option('batch')}."
        )
    return measured


def _check_names(X: Any) -> None:
    if not isinstance(X, pd.DataFrame) or X.columns.has_duplicates or X.columns.inferred_type != "string":
        raise InputError("Normaliser takes a DataFrame whose columns have distinct names, as text.")
