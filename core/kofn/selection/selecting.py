"""From a selector's options and a table to a search. `SelectKofN` adds scikit-learn's interface."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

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
from kofn.runtime.parameters import Parameters
from kofn.runtime.wording import few, option
from kofn.selection.importance import importances
from kofn.selection.limits import checked_budget
from kofn.selection.outcome import Selection
from kofn.selection.prices import Prices, listed_columns
from kofn.selection.search import PanelSearch, Strategy
from kofn.targets.reading import as_target

# References that would take more of the budget are passed over for cheaper ones.
_SHARE_FOR_REFERENCES = 0.25


class Selector(Parameters):
    """`SelectKofN` documents the options."""

    selection_: Selection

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

    def resolved_parts(self) -> dict[str, Any]:
        """The `objective` and the `estimator` that will run, also where they were left as None.

        Example:
            >>> kofn.SelectKofN(estimator="binned").resolved_parts()
            {'objective': 'entropy-cubo', 'estimator': 'binned'}
        """
        # The predictive objective has no use for an estimator, and no options.
        default = "predictive" if self.estimator is None and not self.objective_options else "entropy-cubo"
        return {"objective": self.objective or default, "estimator": self.estimator or "blend"}

    def described(self, selection: Selection, search: PanelSearch, X: Any) -> Selection:
        """What `search` found in `X`, with importances, gene symbols, and the column numbers of `X`."""
        selection = self._numbered_as_given(_with_importance(selection, search), search.table.columns.names)
        return _with_symbols(selection, X) if isinstance(X, Dataset) else selection

    def audit(self, dataset: Dataset, *, is_refit: bool = False) -> Dataset:
        """Check `dataset` for leaks, as `fit` does, and return it with its `findings` and their remedies.

        Args:
            is_refit: Whether the panel's features are settled, so that other columns raise no question.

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
            is_refit=is_refit,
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
            self.normaliser_ = normaliser.with_params(keep=[*normaliser.keep, *include])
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
        frame, batches = (X.X, X.origins) if isinstance(X, Dataset) else (X, None)
        return frame if self.normaliser_ is None else self.normaliser_.transform(as_frame(frame), batches)

    def _validated(self, X: Any) -> Any:
        if X.columns.has_duplicates or X.columns.hasnans or X.columns.inferred_type.startswith("mixed"):
            raise InputError("The columns of a Dataset need distinct names, as text.")
        self.n_features_in_ = X.shape[1]
        self.feature_names_in_ = X.columns.to_numpy(object)
        return X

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
            raise InputError(f"Both {option('include')} and {option('exclude')} name {few(both, 10)}.")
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
