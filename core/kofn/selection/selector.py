"""The scikit-learn selector."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.dataset.dataset import Dataset
from kofn.errors import InputError
from kofn.runtime.threads import use_threads
from kofn.selection.selecting import Selector
from kofn.targets.continuous import Continuous


class SelectKofN(SelectorMixin, BaseEstimator, Selector):
    """Keep the k features that together say most about the label.

    Args:
        k: How many features to keep, included ones among them; under a budget, the most. "auto" keeps as
            many as pass a test at a false-discovery rate of 5% and are not redundant, which may be none.
        objective: What makes a panel good; `kofn plugins` lists the names. None is "predictive", or
            "entropy-cubo" where an `estimator` or `objective_options` are given.
        solver: What searches for the best panel.
        sparsifier: What thins the problem before it is solved, if anything.
        include: Names or indices of features that must be in the panel.
        exclude: Names or indices of features that must not.
        only: The features to choose from, besides included ones: names, indices, or a file of names.
        costs: Each feature's price: a file or a DataFrame with the columns feature and cost, and optionally
            assay and setup, which is paid once for each assay used; {feature: cost}; or one for each column.
        budget: The most that the panel may cost, with its set-ups and references.
        quota: How many features come from an assay, as {"protein": (1, None)} or ["protein=1:"]. A feature
            with no assay in `costs` counts under its modality.
        alternatives: How many of the next best panels to list. Each feature then gets a stand-in too.
        references: How many stable features to pick besides the k, which are normalised against them.
        estimator: For the objectives that read information: "blend" (None), or "binned" as in the papers.
        bins: The number of quantile bins: one, or one for each column.
        target_type: "classes", "continuous" or "ordinal" (ordered numbers), to overrule the guess.
        strategy: For more features than `pool_size`: "pool" has the objective screen them, and
            "groups" solves random groups and passes the winners on.
        pool_size: The most features in one problem. With "predictive" the default is k + 6 and at least
            16; with others, k + 30 and at least 90. A solver may ask for fewer.
        scan_work: The budget of the scan for pairs and triples that only matter together; 0 is no scan.
            The default is 1e9, or 0 with "binned".
        objective_options: The objective's own options.
        sparsifier_options: The sparsifier's own options.
        solver_options: The solver's own options, and `time_limit` in seconds for each problem.
        n_jobs: Threads. None uses every core, or a joblib worker's share. The panel does not depend on it.
        random_state: The seed.

    Attributes:
        selection_: The `kofn.Selection`: each feature's relevance, importance and copies, and the proof.
        normaliser_: The fitted preprocessing of a Dataset that has any, or None.
        findings_: What the audit of a Dataset found. Arrays and frames are not audited.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> kofn.SelectKofN(k=2, include=["hue"]).fit(X, y).transform(X).shape
        (178, 2)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the panel.

        Args:
            X: Samples x features as an array, a sparse matrix or a DataFrame; or a `kofn.Dataset`, which
                brings its labels, preprocessing, groups and covariates.
            y: One label for each sample, unless `X` is a Dataset.

        Raises:
            InputError: The data or an option is not what it must be.
            LimitError: The problem is past a stated limit.
        """
        with use_threads(self.n_jobs):
            search = self.search(X, y)
            self.selection_ = self.described(search.run(), search, X)
        target = search.table.target
        is_guessed = self.target_type == "auto" and not isinstance(X, Dataset)
        if is_guessed and isinstance(target, Continuous):
            warnings.warn(
                f"{target.describe()} Otherwise, target_type={target.kind!r} confirms it.", stacklevel=2
            )
        return self

    def preprocess(self, X: Dataset | pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self, "normaliser_")
        return super().preprocess(X)

    def transform(self, X: Any) -> Any:
        """The panel's columns of `X`, after the preprocessing of the Dataset that was fitted, if any."""
        check_is_fitted(self, "selection_")
        if isinstance(X, Dataset) or self.normaliser_ is not None:
            return self.preprocess(X)[self.get_feature_names_out()]
        return super().transform(X)

    def _validated(self, X: Any) -> Any:
        try:
            # A DataFrame may mix types, and converting it would copy all of it.
            checked = validate_data(
                self,
                X,
                skip_check_array=isinstance(X, pd.DataFrame),
                accept_sparse="csc",
                ensure_all_finite=False,
            )
        except (ValueError, TypeError) as error:
            if isinstance(error, TypeError) and not isinstance(X, pd.DataFrame):
                raise  # scikit-learn's convention for cells that are not numbers or text
            raise InputError(str(error)) from error
        return X if hasattr(X, "columns") or np.ma.isMaskedArray(X) else checked

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "selection_")
        return np.isin(
            np.arange(self.n_features_in_), [feature.index for feature in self.selection_.features]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
