"""The selectors that kofn is compared with. The named ones keep to kofn's features, budget and quotas.

Each imports what it needs, as `kofn select` runs only the random one.
"""

import functools
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from kofn.errors import InputError
from kofn.information.binned import BinnedInformation
from kofn.information.filters import Criteria, Criterion, greedy
from kofn.matrices.encoding import Encoding
from kofn.panel.training import Training, chosen_by, is_selector
from kofn.runtime.threads import thread_count
from kofn.selection.limits import Limits
from kofn.selection.search import PanelSearch
from kofn.targets.classes.target import Classes
from kofn.targets.kinds import KINDS
from kofn.targets.target import Target

# The name of one of `baselines_for` its target, or a scikit-learn selector.
Baseline = Any

KOFN = "kofn"
ALL_FEATURES = "all-features"
_GENERAL = ("mutual-information", "extra-trees", "mifs-nd", "mrmr", "jmi", "lasso")
_RANDOM_PANELS = 5
_LASSO_PENALTIES = np.geomspace(0.95, 0.005, 40)


def baselines_for(target: Target) -> tuple[str, ...]:
    general = () if target.is_censored else _GENERAL
    return (ALL_FEATURES, "random", *general, *KINDS[target.kind].baselines)


def checked_baselines(given: Any, target: Target) -> dict[str, Baseline]:
    """From "all", "none", names with commas between them, {title: selector}, or a list of those."""
    known = baselines_for(target)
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
        if selector not in known and not is_selector(selector):
            raise InputError(
                f"The baseline {title!r} must be a scikit-learn selector, with fit and get_support, or one "
                f"of {', '.join(known)}; got {selector!r}."
            )
    return named | selectors


def judged_fairly(baselines: dict[str, Baseline], training: Training) -> dict[str, Baseline]:
    """A budget may leave so little choice that random panels are mostly kofn's. No verdict rests on those."""
    search = training.search
    chosen = len(training.selection.names) - len(search.included)
    if training.selector.budget is None or search.scope.n_affordable >= 2 * chosen:
        return baselines
    return {
        "random, within the budget" if title == "random" else title: each for title, each in baselines.items()
    }


class Baselines:
    """Every baseline's choices on one training set, as column numbers."""

    def __init__(self, search: PanelSearch, target: Target, seed: int) -> None:
        self._search = search
        self._X = search.X
        self._table = search.table
        self._target = target
        self._seed = seed
        self._included = search.included
        self._free = search.free
        self._usable = np.flatnonzero(search.table.usable)

    def panels(self, baseline: Baseline, sizes: Sequence[int], k: int) -> dict[int, list[list[int]]]:
        """{size: the baseline's panels}. "random" has several, and one with its own size stands at `k`."""
        if not isinstance(baseline, str):
            return {k: [chosen_by(baseline, self._search)]}
        if baseline == ALL_FEATURES:
            return {k: [self._usable.tolist()]}
        limits = self._search.scope.limits
        if limits and limits.money < np.inf and baseline != "random" and max(sizes) < limits.places:
            return {k: self.panels(baseline, [limits.places], k)[limits.places]}  # It may spend it all too.
        if baseline == "lasso":
            return self._along(self._lasso_path(), sizes)
        if path := KINDS[self._target.kind].baselines.get(baseline):
            weights = (self._by_feature(abs(point)) for point in path(self._inputs, self._target))
            return self._along(weights, sizes)
        if limits:
            criteria = self._criteria_of(baseline)
            return {size: [self._greedy(criterion, size) for criterion in criteria] for size in sizes}
        rankings = [self._greedy(criterion, max(sizes)) for criterion in self._criteria_of(baseline)]
        return {size: [ranking[:size] for ranking in rankings] for size in sizes}

    def _criteria_of(self, name: str) -> list[Criterion]:
        if name == "random":
            draws = np.random.default_rng(self._seed).random((_RANDOM_PANELS, self._X.shape[1]))
            return [_fixed(drawn) for drawn in draws]
        if name == "extra-trees":
            from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

            forest = ExtraTreesClassifier if isinstance(self._target, Classes) else ExtraTreesRegressor
            fitted = forest(max_features="sqrt", random_state=self._seed, n_jobs=thread_count()).fit(
                self._inputs, self._target.values
            )
            return [_fixed(self._by_feature(fitted.feature_importances_))]
        criteria = self._criteria
        named = {"mifs-nd": self._mifs_nd, "mrmr": criteria.mrmr, "jmi": criteria.jmi}
        return [named.get(name, criteria.relevance)]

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
        if limits := self._search.scope.limits:
            return self._within(replace(limits, is_free=self._table.varies, places=size), criterion)
        varies = self._table.varies[self._by_relevance]
        picks = greedy(criterion, self._by_relevance[varies], self._included)
        ranking = itertools.chain(self._included, picks, self._by_relevance[~varies].tolist())
        return list(itertools.islice(ranking, size))

    def _within(self, limits: Limits, criterion: Criterion) -> list[int]:
        """At each step, the best feature that the limits still allow."""
        picks = list(self._included)
        while len(fitting := self._by_relevance[limits.after(picks).fitting()[self._by_relevance]]):
            picks.append(int(fitting[criterion(picks)[fitting].argmax()]))
        return picks

    def _mifs_nd(self, picks: Sequence[int]) -> np.ndarray:
        """How many of the rest a feature beats in relevance, less how many it exceeds in redundancy."""
        from scipy import stats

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
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import Lasso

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


def _fixed(scores: np.ndarray) -> Criterion:
    return lambda picks: scores
