"""The selectors that kofn is compared with. They obey `include` and `exclude` as kofn does."""

import functools
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from kofn.errors import InputError
from kofn.evaluation.cox_baselines import cox_lasso_path, univariate_cox
from kofn.information.binned import BinnedInformation
from kofn.information.filters import Criteria, Criterion, greedy
from kofn.panel.encoding import Encoding
from kofn.runtime.threads import thread_count
from kofn.selection.search import PanelSearch
from kofn.targets.classes import Classes
from kofn.targets.continuous import Continuous
from kofn.targets.risk_sets import RiskSets
from kofn.targets.survival import Survival
from kofn.targets.target import Target

# The name of one of its target's `BASELINES`, or a scikit-learn selector.
Baseline = Any

KOFN = "kofn"
ALL_FEATURES = "all-features"
_UNCENSORED = ("mutual-information", "extra-trees", "mifs-nd", "mrmr", "jmi", "lasso")
_CENSORED = ("univariate-cox", "lasso-cox")
SWEPT = ("random", *_UNCENSORED, *_CENSORED)
BASELINES: dict[type[Target], tuple[str, ...]] = {
    Classes: (ALL_FEATURES, "random", *_UNCENSORED),
    Continuous: (ALL_FEATURES, "random", *_UNCENSORED),
    Survival: (ALL_FEATURES, "random", *_CENSORED),
}

_RANDOM_PANELS = 5
_LASSO_PENALTIES = np.geomspace(0.95, 0.005, 40)


def checked_baselines(given: Any, target: Target) -> dict[str, Baseline]:
    """From "all", "none", names with commas between them, {title: selector}, or a list of those."""
    known = BASELINES[type(target)]
    names: list[str] = []
    selectors: dict[str, Baseline] = {}
    for entry in given if isinstance(given, list | tuple | set) else [given]:
        if isinstance(entry, str):
            names += entry.replace(",", " ").lower().split()
        elif isinstance(entry, Mapping):
            selectors |= entry
        elif entry is not None:
            selectors[type(entry).__name__] = entry
    if unknown := [name for name in names if name not in (*known, "all", "none")]:
        raise InputError(
            f"There is no baseline {unknown[0]!r} for this target. Give all, none, or of {', '.join(known)}."
        )
    named: dict[str, Baseline] = {name: name for name in known if name in names or "all" in names}
    for title, selector in selectors.items():
        if not isinstance(title, str) or title == KOFN or title in named:
            raise InputError(f"The baseline {title!r} needs a title of its own, as text.")
        if selector not in known and not (hasattr(selector, "fit") and hasattr(selector, "get_support")):
            raise InputError(
                f"The baseline {title!r} must be a scikit-learn selector, with fit and get_support, or one "
                f"of {', '.join(known)}; got {selector!r}."
            )
    return named | selectors


class Baselines:
    """Every baseline's choices on one training set, as column numbers."""

    def __init__(self, search: PanelSearch, target: Target, seed: int) -> None:
        self._X, self._table, self._target, self._seed = search.X, search.table, target, seed
        self._included, self._free = search.included, search.free
        self._usable = np.flatnonzero(search.table.usable)

    def panels(self, baseline: Baseline, sizes: Sequence[int], k: int) -> dict[int, list[list[int]]]:
        """{size: the baseline's panels}. "random" has several, and one with its own size stands at `k`."""
        if not isinstance(baseline, str):
            return {k: [self._selected_by(baseline)]}
        if baseline == ALL_FEATURES:
            return {k: [self._usable.tolist()]}
        paths = {"lasso": self._lasso_path, "lasso-cox": self._cox_lasso_path}
        if baseline in paths:
            return self._along(paths[baseline](), sizes)
        rankings = [self._greedy(criterion, max(sizes)) for criterion in self._criteria_of(baseline)]
        return {size: [ranking[:size] for ranking in rankings] for size in sizes}

    def _criteria_of(self, name: str) -> list[Criterion]:
        if name == "random":
            draws = np.random.default_rng(self._seed).random((_RANDOM_PANELS, self._X.shape[1]))
            return [_fixed(drawn) for drawn in draws]
        if name == "extra-trees":
            forest = ExtraTreesClassifier if isinstance(self._target, Classes) else ExtraTreesRegressor
            fitted = forest(max_features="sqrt", random_state=self._seed, n_jobs=thread_count()).fit(
                self._inputs, self._target.values
            )
            return [_fixed(self._by_feature(fitted.feature_importances_))]
        if name == "univariate-cox":
            return [_fixed(self._by_feature(univariate_cox(self._inputs, self._risk_sets) ** 2))]
        criteria = self._criteria
        named = {"mifs-nd": self._mifs_nd, "mrmr": criteria.mrmr, "jmi": criteria.jmi}
        return [named.get(name, criteria.relevance)]

    def _selected_by(self, selector: Any) -> list[int]:
        """A scikit-learn selector gets the preprocessed values, with gaps filled and categories as 0/1."""
        encoding, values = self._encoded
        fitted = clone(selector).fit(encoding.filled(values), self._target.outcomes)
        chosen = np.union1d(self._owners[fitted.get_support()], self._included).astype(int).tolist()
        if not chosen:
            raise InputError(f"The baseline {selector!r} chose no feature in one of the training sets.")
        return chosen

    @functools.cached_property
    def _criteria(self) -> Criteria:
        is_labelled = self._table.target is not None
        table = self._table
        return Criteria(table.binned if is_labelled else BinnedInformation(table.codes, self._target.codes))

    @functools.cached_property
    def _by_relevance(self) -> np.ndarray:
        return self._free[np.argsort(-self._criteria.relevance([])[self._free], kind="stable")]

    def _greedy(self, criterion: Criterion, size: int) -> list[int]:
        """The included features, then the best up to `size`. Relevance breaks ties; constants come last."""
        varies = self._table.varies[self._by_relevance]
        picks = greedy(criterion, self._by_relevance[varies], self._included)
        ranking = itertools.chain(self._included, picks, self._by_relevance[~varies].tolist())
        return list(itertools.islice(ranking, size))

    def _mifs_nd(self, picks: Sequence[int]) -> np.ndarray:
        """How many of the rest a feature beats in relevance, less how many it exceeds in redundancy."""
        rest = self._free[self._table.varies[self._free] & ~np.isin(self._free, picks)]
        beats, exceeds = (
            stats.rankdata(bits[rest].round(12), "min")
            for bits in (self._criteria.relevance(picks), self._criteria.redundancy(picks))
        )
        scores = np.zeros(self._X.shape[1])
        scores[rest] = beats - exceeds
        return scores

    @functools.cached_property
    def _encoded(self) -> tuple[Encoding, Any]:
        return Encoding.fit(self._X.iloc[:, self._usable], may_be_sparse=True)

    @functools.cached_property
    def _inputs(self) -> Any:
        encoding, values = self._encoded
        inputs = encoding.standardised(values)
        return inputs.tocsc() if sparse.issparse(inputs) else np.asfortranarray(inputs)

    @functools.cached_property
    def _owners(self) -> np.ndarray:
        return self._X.columns.get_indexer(self._encoded[0].owners)

    def _by_feature(self, scores: np.ndarray) -> np.ndarray:
        return np.bincount(self._owners, scores, self._X.shape[1])

    def _along(self, path: Iterator[np.ndarray], sizes: Sequence[int]) -> dict[int, list[list[int]]]:
        """For each k, the largest coefficients at the strongest penalty that lets k features in."""
        panels: dict[int, list[list[int]]] = {}
        for coefficients in path:
            entered = len(self._included) + np.count_nonzero(coefficients[self._free])
            for k in {k for k in sizes if k <= entered} - panels.keys():
                panels[k] = [self._greedy(_fixed(coefficients), k)]
            if len(panels) == len(sizes):
                break
        return {k: panels.get(k) or [self._greedy(_fixed(coefficients), k)] for k in sizes}

    def _lasso_path(self) -> Iterator[np.ndarray]:
        """Least squares on each column of the target's design, with penalties relative to its strongest."""
        inputs = self._inputs
        targets = [(column - column.mean()) / (column.std() or 1) for column in self._target.design.T]
        strongest = [max(abs(inputs.T @ target).max() / len(target), 1e-12) for target in targets]
        # Dense inputs are centred already, and an intercept would copy them at every step.
        fits = [
            Lasso(tol=1e-3, warm_start=True, copy_X=False, fit_intercept=sparse.issparse(inputs))
            for _ in targets
        ]
        for share in _LASSO_PENALTIES:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                for fit, target, penalty in zip(fits, targets, strongest, strict=True):
                    fit.alpha = share * penalty
                    fit.fit(inputs, target)
            yield self._by_feature(np.max([abs(fit.coef_) for fit in fits], axis=0))

    def _cox_lasso_path(self) -> Iterator[np.ndarray]:
        return (self._by_feature(abs(point)) for point in cox_lasso_path(self._inputs, self._risk_sets))

    @property
    def _risk_sets(self) -> RiskSets:
        return cast(Survival, self._target).risk_sets


def _fixed(scores: np.ndarray) -> Criterion:
    return lambda picks: scores
