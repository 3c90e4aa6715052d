"""The scikit-learn selector."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kofn.audit.checks import audited
from kofn.dataset.cohorts import cohort_normaliser
from kofn.dataset.dataset import Dataset, group_numbers
from kofn.dataset.feature_names import locate
from kofn.dataset.finding import Finding
from kofn.dataset.measurements import normaliser_with_references
from kofn.dataset.memory import as_dataset, as_frame
from kofn.dataset.sample_ids import aligned
from kofn.errors import InputError
from kofn.information.binning import bins_by_column
from kofn.matrices.adjusted import AdjustedColumns
from kofn.matrices.columns import Columns
from kofn.model.objective import Estimator, Objective
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.objectives.candidates import FeatureTable
from kofn.plugins.registry import make_part
from kofn.preprocess.marking import refuse_raw_counts
from kofn.runtime.checks import whole_number
from kofn.runtime.threads import use_threads
from kofn.selection.importance import importances
from kofn.selection.limits import checked_budget
from kofn.selection.outcome import Selection
from kofn.selection.prices import Prices, listed_columns
from kofn.selection.search import PanelSearch, Strategy
from kofn.targets.continuous import Continuous
from kofn.targets.reading import as_target

# References that would take more of the budget are passed over for cheaper ones.
_SHARE_FOR_REFERENCES = 0.25


class SelectKofN(SelectorMixin, BaseEstimator):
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

    def __init__(
        self,
        k: int | Literal["auto"] = 10,
        *,
        objective: str | Objective | None = None,
        solver: str | Solver = "auto",
        sparsifier: str | Sparsifier | None = None,
        include: Any = (),
        exclude: Any = (),
        only: Any = None,
        costs: Any = None,
        budget: float | None = None,
        quota: Any = None,
        alternatives: int = 0,
        references: int = 0,
        estimator: str | Estimator | None = None,
        bins: Any = 5,
        target_type: str = "auto",
        strategy: Strategy = "pool",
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
        self.only = only
        self.costs = costs
        self.budget = budget
        self.quota = quota
        self.alternatives = alternatives
        self.references = references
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

    def with_params(self, **params: Any) -> Self:
        """An unfitted selector with these options changed. Unlike `clone`, it copies no solver or device."""
        own = self.get_params(deep=False)
        if unknown := [name for name in params if name not in own]:
            raise InputError(f"There is no option {unknown[0]!r}. The selector's are: {', '.join(own)}.")
        return type(self)(**own | params)

    def resolved_parts(self) -> dict[str, Any]:
        """The `objective` and the `estimator` that will run, also where they were left as None.

        Example:
            >>> kofn.SelectKofN(estimator="binned").resolved_parts()
            {'objective': 'entropy-cubo', 'estimator': 'binned'}
        """
        # The predictive objective has no use for an estimator, and no options.
        default = "predictive" if self.estimator is None and not self.objective_options else "entropy-cubo"
        return {"objective": self.objective or default, "estimator": self.estimator or "blend"}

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

    def described(self, selection: Selection, search: PanelSearch, X: Any) -> Selection:
        """What `search` found in `X`, with importances, gene symbols, and the column numbers of `X`."""
        selection = self._numbered_as_given(_with_importance(selection, search), search.table.columns.names)
        return _with_symbols(selection, X) if isinstance(X, Dataset) else selection

    def audit(self, dataset: Dataset) -> Dataset:
        """Check `dataset` for leaks, as `fit` does, and return it with its `findings` and their remedies.

        Raises:
            InputError: A finding has no safe remedy. The message names the options that settle it.
        """
        if dataset.findings is not None:
            return dataset
        target = dataset.target(self.target_type)
        return audited(
            dataset,
            target,
            locate(dataset.feature_facts, self.include, "include"),
            self._ruled_out(dataset.feature_facts),
        )

    def excluded(self, dataset: Dataset) -> pd.Index:
        """The features of an audited dataset that cannot be chosen."""
        names = dataset.X.columns
        set_aside = pd.Index(dataset.set_aside).difference(
            names[locate(dataset.feature_facts, self.include, "include")]
        )
        return names[self._ruled_out(dataset.feature_facts)].union(set_aside)

    def _ruled_out(self, facts: pd.DataFrame) -> list[int]:
        """The columns that `exclude` names, or that `only` and `include` do not."""
        excluded = locate(facts, self.exclude, "exclude")
        if self.only is None:
            return excluded
        allowed = [*listed_columns(self.only, facts), *locate(facts, self.include, "include")]
        return np.union1d(np.setdiff1d(np.arange(len(facts)), allowed), excluded).astype(int).tolist()

    def search(self, X: Any, y: Any = None) -> PanelSearch:
        """Fit the preprocessing, and return the search that `fit` runs. Tools use it to try several sizes."""
        self.normaliser_ = None
        if whole_number("references", self.references, 0) and not isinstance(X, Dataset):
            X, y = as_dataset(X, y), None
        self.findings_: tuple[Finding, ...] = ()
        if not isinstance(X, Dataset):
            return self._search(self._validated(X), aligned(X, y, "y"), self.include, None, self.bins)
        if y is not None:
            raise InputError("A Dataset brings its own labels; leave out y.")
        dataset, read = self.audit(X), self._validated(X.X).columns
        self.findings_ = dataset.findings or ()
        include = read[locate(dataset.feature_facts, self.include, "include")]
        exclude = self.excluded(dataset)
        bins = dataset.bins if dataset.bins is not None and np.ndim(self.bins) == 0 else self.bins
        covariates = [] if dataset.covariates is None else dataset.covariates.columns
        not_features = [*dataset.sample_facts.columns, *covariates, *dataset.unshared]
        prices = Prices(self.costs, dataset.feature_facts, not_features)
        prices.require(read.get_indexer(exclude))
        barred = exclude
        if self.references and self.costs is not None and (budget := checked_budget(self.budget)) is not None:
            share = _SHARE_FOR_REFERENCES * budget / self.references
            barred = exclude.union(prices.too_dear_for_references(share, self.references, exclude))
        values = dataset.X
        normaliser: Any = dataset.normaliser
        if dataset.cohorts is not None:
            normaliser = cohort_normaliser(dataset, self.references, barred.tolist())
        elif self.references:
            normaliser = normaliser_with_references(dataset, self.references, barred.tolist())
        if normaliser is not None:
            self.normaliser_ = clone(normaliser).set_params(keep=[*normaliser.keep, *include])
            values = self.normaliser_.fit_transform(dataset.X, dataset.y, dataset.origins)
        kept, cohorts = read.get_indexer(values.columns), group_numbers(dataset.cohorts)
        prices.normaliser = self.normaliser_
        prices.kept = kept
        return self._search(
            values,
            dataset.target(self.target_type),
            values.columns.get_indexer(include),
            np.flatnonzero(values.columns.isin(exclude)),
            bins_by_column(Columns(dataset.X), bins)[kept] if np.ndim(bins) else bins,
            prices,
            modalities=dataset.feature_facts["modality"].iloc[kept].tolist(),
            groups=group_numbers(dataset.groups),
            cohorts=cohorts if cohorts is not None and cohorts.any() else None,
            covariates=dataset.adjustments(),
        )

    def preprocess(self, X: Dataset | pd.DataFrame) -> pd.DataFrame:
        """Every feature of these samples, treated as the training samples were before the choice."""
        check_is_fitted(self, "normaliser_")
        frame, batches = (X.X, X.origins) if isinstance(X, Dataset) else (X, None)
        return frame if self.normaliser_ is None else self.normaliser_.transform(as_frame(frame), batches)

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

    def _search(
        self,
        X: Any,
        y: Any,
        include: Any,
        exclude: Any,
        bins: Any,
        prices: Prices | None = None,
        **facts: Any,
    ) -> PanelSearch:
        """An array or a frame comes without `prices` and `exclude`, as its columns have no names yet."""
        parts = self.resolved_parts()
        objective = make_part("objective", parts["objective"], self.objective_options)
        refuse_raw_counts(X)
        columns, target = Columns(X), None
        if y is not None or objective.needs_labels:
            target = as_target(y, columns.n_samples, self.target_type)
        objective.check_target(target)
        causes = facts.get("covariates"), facts.get("cohorts")
        if not objective.takes_covariates and any(cause is not None for cause in causes):
            columns = AdjustedColumns(columns, *causes)
        if prices is None:
            prices = Prices(self.costs, pd.DataFrame({"modality": "data"}, columns.names))
            exclude = self._ruled_out(prices.facts)
            prices.require(exclude)
        included, excluded = (
            locate(columns.names, include, "include"),
            locate(columns.names, exclude, "exclude"),
        )
        if both := [columns.names[column] for column in included if column in excluded]:
            raise InputError(f"These features are in both include and exclude: {', '.join(both)}.")
        usable = ~np.isin(np.arange(columns.n_features), excluded)
        table = FeatureTable(
            columns,
            target if objective.needs_labels else None,
            bins_by_column(columns, bins, usable),
            make_part("estimator", parts["estimator"]),
            usable,
            **facts,
        )
        return PanelSearch(self, objective, X, table, target, included, prices)

    def _numbered_as_given(self, selection: Selection, kept: list[str]) -> Selection:
        """With the column numbers from before preprocessing dropped any."""
        if len(kept) == self.n_features_in_:
            return selection
        assert self.normaliser_ is not None
        places = pd.Index(self.feature_names_in_).get_indexer(kept).tolist()
        return replace(
            selection,
            features=tuple(replace(feature, index=places[feature.index]) for feature in selection.features),
            candidates=tuple(places[column] for column in selection.candidates),
            n_features=self.n_features_in_,
            notes=(*selection.notes, *self.normaliser_.account(selection.names)),
        )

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


def _with_importance(selection: Selection, search: PanelSearch) -> Selection:
    if search.target is None or not selection.features:
        return selection
    columns = {feature.name: feature.index for feature in selection.features}
    whole = [[columns[name] for name in names] for names in selection.interactions_in_panel]
    losses = importances(
        search.table, search.target, [feature.index for feature in selection.features], whole
    )
    features = zip(selection.features, losses.tolist(), strict=True)
    return replace(selection, features=tuple(replace(feature, importance=loss) for feature, loss in features))


def _with_symbols(selection: Selection, dataset: Dataset) -> Selection:
    features = (replace(feature, symbol=dataset.symbol_of(feature.name)) for feature in selection.features)
    return replace(selection, features=tuple(features))
