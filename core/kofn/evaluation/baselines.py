"""The selectors that kofn is compared with. They obey `include` and `exclude` as kofn does."""

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from kofn.data.join.features import locate
from kofn.errors import InputError
from kofn.panel.classifier import Labels
from kofn.panel.encoding import Encoding
from kofn.runtime.threads import thread_count
from kofn.selection.inputs import Prepared

ALL_FEATURES = "all-features"
BASELINES = (ALL_FEATURES, "random", "mutual-information", "extra-trees", "mifs-nd", "mrmr", "jmi", "lasso")

_RANDOM_PANELS = 5
_LASSO_PENALTIES = np.geomspace(0.95, 0.005, 40)


def checked_baselines(names: Any) -> tuple[str, ...]:
    """From "all", "none", names with commas between them, or a list of names."""
    wanted = names.replace(",", " ").lower().split() if isinstance(names, str) else list(names or ())
    if wanted in (["all"], ["none"]):
        return BASELINES if wanted == ["all"] else ()
    if unknown := [name for name in wanted if name not in BASELINES]:
        raise InputError(
            f"There is no baseline {unknown[0]!r}. Give all, none, or of {', '.join(BASELINES)}."
        )
    return tuple(name for name in BASELINES if name in wanted)


class Baselines:
    """Every baseline's choices on one training set, as column numbers."""

    def __init__(self, prepared: Prepared, labels: Labels, seed: int) -> None:
        search = prepared.search
        self._X, self._labels, self._seed = prepared.X, labels, seed
        self._included, self._information = list(search.included), search.table.binned
        self._against = functools.cache(self._information.against)
        self._varies = search.table.codes.levels > 1
        excluded = locate(search.table.columns.names, search.settings.exclude, "exclude")
        self.usable = np.setdiff1d(np.arange(self._X.shape[1]), excluded)
        self._free = np.setdiff1d(self.usable, self._included)

    def panels(self, name: str, sizes: Sequence[int]) -> dict[int, list[list[int]]]:
        """{k: the baseline's panels of that size}. Only "random" has more than one."""
        if name == "lasso":
            return self._lasso(sizes)
        width, relevance, most = self._X.shape[1], self._information.relevance, max(sizes)
        if name == "random":
            draws = np.random.default_rng(self._seed).random((_RANDOM_PANELS, width))
            rankings = [self._ranked(drawn, most) for drawn in draws]
        elif name == "mutual-information":
            rankings = [self._ranked(relevance, most)]
        elif name == "extra-trees":
            forest = ExtraTreesClassifier if self._labels.classes else ExtraTreesRegressor
            fitted = forest(max_features="sqrt", random_state=self._seed, n_jobs=thread_count()).fit(
                self._inputs, self._labels.values
            )
            rankings = [self._ranked(self._by_feature(fitted.feature_importances_), most)]
        else:
            rule = {"mifs-nd": self._mifs_nd, "mrmr": self._mrmr, "jmi": self._jmi}[name]
            rankings = [self._greedy(rule, most)]
        return {k: [ranking[:k] for ranking in rankings] for k in sizes}

    @functools.cached_property
    def _by_relevance(self) -> np.ndarray:
        return self._free[np.argsort(-self._information.relevance[self._free], kind="stable")]

    def _ranked(self, scores: np.ndarray, size: int, picks: list[int] | None = None) -> list[int]:
        """`picks`, and then the best of the rest up to `size`. Relevance breaks ties; constants come last."""
        picks = self._included if picks is None else picks
        rest = self._by_relevance[~np.isin(self._by_relevance, picks)]
        costs, wanted = np.where(self._varies, -scores, np.inf)[rest], size - len(picks)
        if not wanted:
            return picks
        near = costs <= np.partition(costs, wanted - 1)[wanted - 1]
        return picks + rest[near][np.argsort(costs[near], kind="stable")[:wanted]].tolist()

    def _greedy(self, rule: Callable[[list[int]], np.ndarray], k: int) -> list[int]:
        picks = self._included
        while len(picks) < k:
            picks = self._ranked(rule(picks) if picks else self._information.relevance, len(picks) + 1, picks)
        return picks

    def _redundancy(self, picks: list[int]) -> np.ndarray:
        return np.mean([self._against(pick)[0] for pick in picks], axis=0)

    def _mrmr(self, picks: list[int]) -> np.ndarray:
        return self._information.relevance - self._redundancy(picks)

    def _jmi(self, picks: list[int]) -> np.ndarray:
        return np.sum([self._against(pick)[1] for pick in picks], axis=0)

    def _mifs_nd(self, picks: list[int]) -> np.ndarray:
        """How many of the rest a feature beats in relevance, less how many it exceeds in redundancy."""
        rest = self._free[self._varies[self._free] & ~np.isin(self._free, picks)]
        beats, exceeds = (
            stats.rankdata(bits[rest].round(12), "min")
            for bits in (self._information.relevance, self._redundancy(picks))
        )
        scores = np.zeros(self._X.shape[1])
        scores[rest] = beats - exceeds
        return scores

    @functools.cached_property
    def _encoded(self) -> tuple[Any, np.ndarray]:
        encoding, values = Encoding.fit(self._X.iloc[:, self.usable], may_be_sparse=True)
        inputs = encoding.standardised(values)
        by_column = inputs.tocsc() if sparse.issparse(inputs) else np.asfortranarray(inputs)
        return by_column, self._X.columns.get_indexer(encoding.owners)

    @property
    def _inputs(self) -> Any:
        return self._encoded[0]

    def _by_feature(self, scores: np.ndarray) -> np.ndarray:
        return np.bincount(self._encoded[1], scores, self._X.shape[1])

    def _lasso(self, sizes: Sequence[int]) -> dict[int, list[list[int]]]:
        """For each k, the largest coefficients at the strongest penalty that lets k features in."""
        panels: dict[int, list[list[int]]] = {}
        for coefficients in self._lasso_path():
            ranking = self._ranked(coefficients, max(sizes))
            entered = len(self._included) + np.count_nonzero(coefficients[self._free])
            panels = {k: [ranking[:k]] for k in sizes if k <= entered} | panels
            if len(panels) == len(sizes):
                break
        return {k: [ranking[:k]] for k in sizes} | panels

    def _lasso_path(self) -> Iterator[np.ndarray]:
        """Least squares on each class's indicator, with penalties relative to that class's strongest."""
        inputs = self._inputs
        targets = self._labels.against_rest() if self._labels.classes else [self._labels.values]
        targets = [(target - target.mean()) / (target.std() or 1) for target in targets]
        strongest = [max(abs(inputs.T @ target).max() / len(target), 1e-12) for target in targets]
        # Dense inputs are centred already, and an intercept would copy them at every step.
        fits = [Lasso(warm_start=True, copy_X=False, fit_intercept=sparse.issparse(inputs)) for _ in targets]
        for share in _LASSO_PENALTIES:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                for fit, target, penalty in zip(fits, targets, strongest, strict=True):
                    fit.set_params(alpha=share * penalty, tol=1e-3).fit(inputs, target)
            yield self._by_feature(np.max([abs(fit.coef_) for fit in fits], axis=0))
