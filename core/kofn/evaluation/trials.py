"""One training set against one test set: kofn's panel, and the panels that it is compared with."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kofn.dataset.dataset import Dataset
from kofn.dataset.folds import Fold, Folds
from kofn.dataset.measurements import stated_kinds
from kofn.errors import InputError
from kofn.evaluation.baselines import KOFN, Baseline, Baselines
from kofn.matrices.blocks import one_blas_thread
from kofn.matrices.encoding import LEAST_SPARSE_WIDTH, Encoding
from kofn.panel.covariates import covariates_to_score
from kofn.panel.fitting import training_scale
from kofn.panel.panel import Panel
from kofn.panel.procedure import Procedure, fit_fold, scoring_options
from kofn.panel.regression import Regression
from kofn.panel.training import Training
from kofn.preprocess.applying import normalised
from kofn.selection.outcome import Selection
from kofn.targets.predictor import ModelKind
from kofn.targets.target import Target

OTHER_CLASSIFIER = "other classifier"
COVARIATES_ALONE = "covariates alone"
BUDGET = "other budget"

# {(method, k or a budget): an array over the tested samples, for each of the method's panels}
Runs = dict[tuple[str, float], list[np.ndarray]]


@dataclass(frozen=True)
class Plan:
    """What a panel of `k` features is compared with.

    Attributes:
        sweep: {another size: the selector's options that choose a panel of it}.
        budgets: {another budget: what it buys with all the samples}.
        other_kind: The other model that the panel's features are tried with.
    """

    k: int
    seed: int
    sweep: dict[int, dict[str, Any]] = field(default_factory=dict)
    budgets: dict[float, Selection] = field(default_factory=dict)
    other_kind: ModelKind | None = None
    baselines: dict[str, Baseline] = field(default_factory=dict)

    @property
    def sizes(self) -> list[int]:
        return sorted([self.k, *self.sweep])


class Trial(NamedTuple):
    chosen: list[str]
    margins: Runs


class _Rival(NamedTuple):
    features: tuple[str, ...]
    kind: ModelKind
    interactions: tuple[tuple[str, ...], ...] = ()


def run_fold(model: Procedure, dataset: Dataset, target: Target, plan: Plan, fold: Fold) -> Trial:
    """A fold's result depends on its arguments alone, so it can run on a cluster."""
    panel, tested, own = fit_fold(model, dataset, fold)
    seed = (plan.seed + 1 + fold.number) % 2**32
    margins: Runs = {
        (KOFN, plan.k): [own],
        **rival_margins(panel, tested, scoring_options(tested), plan, seed),
    }
    laid_out = functools.partial(panel.predictor.margins_for, target=target)
    return Trial(panel.features, {key: list(map(laid_out, runs)) for key, runs in margins.items()})


def pooled(trials: list[Trial], folds: Folds) -> Runs:
    """The margins of the scored samples, in their own order: for each repeat, a run for each panel."""
    runs: Runs = {key: [] for key in trials[0].margins}
    for repeat in range(len(folds.numbers)):
        own = trials[repeat * folds.count :][: folds.count]
        for key, found in runs.items():
            for by_fold in zip(*(trial.margins[key] for trial in own), strict=True):
                found.append(folds.pooled(by_fold, repeat)[1])
    return runs


def rival_margins(panel: Panel, tested: Dataset, options: dict[str, Any], plan: Plan, seed: int) -> Runs:
    """The margins of the sweep and the baselines, for samples that `panel.predict` scored with `options`.

    They get the panel's preprocessing, its transfer and its kind of model. They are not made into panels,
    and the small ones are encoded together, as each would otherwise take longer to cut out than to fit.
    """
    training = panel.training
    assert training is not None
    rivals = _rivals(training, panel.predictor.kind, plan, seed)
    if not rivals:
        return {}
    covariates = covariates_to_score(panel.stored.covariates, tested, tested.X, None, check=False)
    small = [rival for each in rivals.values() for rival in each if len(rival.features) < LEAST_SPARSE_WIDTH]
    together = sorted({*panel.features, *(name for rival in small for name in rival.features)})
    tables = _Tables(panel, tested, options)
    shared, known, unseen = tables.of(together)

    @functools.cache  # Small panels often agree.
    def margins_of(rival: _Rival) -> np.ndarray:
        if len(rival.features) >= LEAST_SPARSE_WIDTH:
            encoding, values, new = tables.of(list(rival.features), may_be_sparse=True)
        else:
            encoding, columns = shared.narrowed(rival.features)
            values, new = known[:, columns], unseen[:, columns]
        model = Regression.fit(
            encoding, values, training.target, rival.kind, training.dataset, rival.interactions
        )
        return model.margins(new, covariates)

    with one_blas_thread():
        return {key: list(map(margins_of, each)) for key, each in rivals.items()}


def _rivals(
    training: Training, kind: ModelKind, plan: Plan, seed: int
) -> dict[tuple[str, float], list[_Rival]]:
    search = training.search

    def chosen_with(**options: Any) -> list[_Rival]:
        selection = search.with_params(**options).run(list_copies=False)
        return [_Rival(tuple(sorted(selection.names)), kind, tuple(selection.interactions_in_panel))]

    rivals: dict[tuple[str, float], list[_Rival]] = {}
    for size, options in plan.sweep.items():
        rivals[KOFN, size] = chosen_with(k=size, **options)
    for budget in plan.budgets:
        try:
            rivals[BUDGET, budget] = chosen_with(budget=budget)
        except InputError:  # This fold's references may cost more than those of all the samples.
            rivals[BUDGET, budget] = [_Rival((), kind)]
    if plan.other_kind:
        own = tuple(sorted(training.selection.names))
        rivals[OTHER_CLASSIFIER, plan.k] = [_Rival(own, plan.other_kind, tuple(training.interactions))]
    if training.dataset.covariates is not None:
        rivals[COVARIATES_ALONE, plan.k] = [_Rival((), kind)]
    names = search.X.columns.to_numpy()
    baselines = Baselines(search, training.target, seed)
    with one_blas_thread():
        for title, baseline in plan.baselines.items():
            for size, panels in baselines.panels(baseline, plan.sizes, plan.k).items():
                rivals[title, size] = [_Rival(tuple(sorted(names[columns])), kind) for columns in panels]
    return rivals


class _Tables:
    """Any features of the training and the tested samples, as numbers on the training scale."""

    def __init__(self, panel: Panel, tested: Dataset, options: dict[str, Any]) -> None:
        assert panel.training is not None
        self._training, self._tested = panel.training, tested
        self._transfer = None
        if "calibrate" in options:
            self._transfer = panel.transfer(options["calibrate"], options.get("measurement"), check=False)
            self._kinds = options.get("measurement", stated_kinds(tested.feature_facts, tested.X.columns))
        else:
            self._preprocessed = panel.training.selector.preprocess(tested)

    def of(self, features: list[str], may_be_sparse: bool = False) -> tuple[Encoding, Any, Any]:
        training, tested = self._training, self._tested
        if not features:
            encoding, known = Encoding.fit(training.search.X[features])
            return encoding, known, np.zeros((len(tested.X), 0))
        if self._transfer is None:
            encoding, known = Encoding.fit(training.search.X[features], may_be_sparse)
            return encoding, known, encoding.numbers(self._preprocessed, may_be_sparse)
        encoding, known = Encoding.fit(training.search.X[features])
        transfer = self._transfer.for_features(
            training_scale(training, encoding, known), tested.X, self._kinds
        )
        batches = tested.batches if self._transfer.changes_nothing else None
        unseen = encoding.numbers(normalised(transfer.normaliser, tested.X, batches))
        return encoding, known, transfer.apply(unseen)
