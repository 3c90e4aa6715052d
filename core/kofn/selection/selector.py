"""The scikit-learn selector."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.errors import InputError
from kofn.information.target import TargetType
from kofn.model.objective import Objective
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.runtime.checks import checked_seed
from kofn.runtime.threads import use_threads
from kofn.selection.search import PanelSearch
from kofn.selection.settings import Settings, Strategy


class SelectKofN(SelectorMixin, BaseEstimator):
    """Keep the k features that together say most about the label.

    Args:
        k: How many features to keep, included ones among them.
        objective: What makes a panel good; `kofn plugins` lists the names.
        solver: What searches for the best panel.
        sparsifier: What thins the problem before it is solved, if anything.
        include: Names or indices of features that must be in the panel.
        exclude: Names or indices of features that must not.
        estimator: "blend", or "binned" for the papers' plug-in estimate.
        bins: The number of quantile bins: one, or one for each column.
        target_type: "classes" or "continuous", to overrule the guess.
        strategy: For more features than `pool_size`: "pool" screens them with greedy filters, and
            "groups" solves random groups and passes the winners on.
        pool_size: The most features in one problem. The default is 90, or k + 30 if that is more,
            unless the solver asks for fewer.
        scan_work: The budget of the scan for pairs and triples that only matter together; 0 is no scan.
            The default is 1e9 with "blend" and 0 with "binned".
        objective_options: The objective's own options.
        sparsifier_options: The sparsifier's own options.
        solver_options: The solver's own options, and `time_limit` in seconds for each problem.
        n_jobs: Threads. None uses every core, or a joblib worker's share. The panel does not depend on it.
        random_state: The seed.

    Attributes:
        selection_: The `kofn.Selection`: each feature's relevance, share and copies, and what was proved.
    """

    def __init__(
        self,
        k: int = Settings.k,
        *,
        objective: str | Objective = Settings.objective,
        solver: str | Solver = Settings.solver,
        sparsifier: str | Sparsifier | None = None,
        include: Any = (),
        exclude: Any = (),
        estimator: str = Settings.estimator,
        bins: Any = Settings.bins,
        target_type: TargetType = Settings.target_type,
        strategy: Strategy = Settings.strategy,
        pool_size: int | None = None,
        scan_work: float | None = None,
        objective_options: Mapping[str, Any] | None = None,
        sparsifier_options: Mapping[str, Any] | None = None,
        solver_options: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.k = k
        self.objective = objective
        self.solver = solver
        self.sparsifier = sparsifier
        self.include = include
        self.exclude = exclude
        self.estimator = estimator
        self.bins = bins
        self.target_type = target_type
        self.strategy = strategy
        self.pool_size = pool_size
        self.scan_work = scan_work
        self.objective_options = objective_options
        self.sparsifier_options = sparsifier_options
        self.solver_options = solver_options
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "SelectKofN":
        """Select from X, an array, sparse matrix or DataFrame of samples x features."""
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
        parameters = self.get_params(deep=False)
        with use_threads(parameters.pop("n_jobs")):
            settings = Settings(seed=checked_seed(parameters.pop("random_state")), **parameters)
            self.selection_ = PanelSearch(
                X if hasattr(X, "columns") or np.ma.isMaskedArray(X) else checked, y, settings
            ).run()
        if self.target_type == "auto" and (target := self.selection_.target) and target.continuous:
            warnings.warn(
                f"y looks continuous, so it was cut at quantiles into {target.n_classes} bins. Set "
                "target_type to 'continuous' to confirm that, or to 'classes' if its values name classes.",
                stacklevel=2,
            )
        return self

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
