"""One training set against one test set: every fitted step, for kofn and for each baseline."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from kofn.dataset.dataset import Dataset
from kofn.evaluation.baselines import KOFN, Baseline, Baselines
from kofn.evaluation.cohorts import as_predict_would
from kofn.evaluation.folds import Folds
from kofn.evaluation.sizes import options_in_fold
from kofn.panel.encoding import LEAST_SPARSE_WIDTH, Encoding
from kofn.panel.fitting import panel_from
from kofn.panel.model import Model
from kofn.panel.predictors.predictor import ModelKind
from kofn.runtime.cluster import map_tasks
from kofn.selection.search import PanelSearch
from kofn.selection.selector import SelectKofN
from kofn.targets.target import Target

OTHER_CLASSIFIER = "other classifier"
COVARIATES_ALONE = "covariates alone"

# {(method, k): the outputs on the test samples, for each of the method's panels}
Outputs = dict[tuple[str, int], list[np.ndarray]]
# {(method, k): the method's panels}
Contenders = dict[tuple[str, int], list[list[str]]]


@dataclass(frozen=True)
class Plan:
    """What each trial does. `sizes` holds the selector's k and the rest of the sweep."""

    selector: SelectKofN
    seed: int
    sizes: tuple[int, ...]
    kind: ModelKind
    other_kind: ModelKind | None
    baselines: dict[str, Baseline]


@dataclass(frozen=True)
class Fold:
    """With `shuffle`, each sample takes the label and the covariates of that row.

    The samples that are `barred` are neither tested nor learnt from.
    """

    number: int
    held_out: np.ndarray
    shuffle: np.ndarray | None = None
    barred: np.ndarray | None = None


def each_fold(folds: Folds, shuffle: np.ndarray | None = None) -> list[Fold]:
    masks = itertools.zip_longest(folds.held_out(), folds.barred)
    return [Fold(number, held_out, shuffle, barred) for number, (held_out, barred) in enumerate(masks)]


@dataclass(frozen=True)
class Trial:
    chosen: list[str]
    outputs: Outputs


def contenders(
    search: PanelSearch, target: Target, panels: dict[int, list[str]], plan: Plan, seed: int
) -> Contenders:
    """kofn's `panels`, and those that the baselines choose on the same samples."""
    k, names = plan.selector.k, search.X.columns.to_numpy()
    found = {(KOFN, size): [panel] for size, panel in panels.items()}
    if plan.other_kind:
        found[OTHER_CLASSIFIER, k] = [panels[k]]
    if search.table.covariates is not None:
        found[COVARIATES_ALONE, k] = [[]]
    baselines = Baselines(search, target, seed)
    with threadpool_limits(1):  # Sums in BLAS depend on its threads.
        for title, baseline in plan.baselines.items():
            for size, choices in baselines.panels(baseline, list(panels), k).items():
                found[title, size] = [names[columns].tolist() for columns in choices]
    return found


def compare(panels: Contenders, plan: Plan, test: Callable[[list[str], ModelKind], np.ndarray]) -> Outputs:
    """Put every panel to `test`, which fits a model to its sorted features and gives its outputs."""
    tested = functools.cache(lambda features, kind: test(list(features), kind))  # Small panels often agree.
    outputs: Outputs = {}
    with threadpool_limits(1):
        for (title, size), choices in panels.items():
            kind = plan.other_kind if title == OTHER_CLASSIFIER else plan.kind
            outputs[title, size] = [tested(tuple(sorted(features)), kind) for features in choices]
    return outputs


def _run_fold(dataset: Dataset, target: Target, plan: Plan, fold: Fold) -> Trial:
    if fold.shuffle is not None:
        dataset, target = shuffled_labels(dataset, fold.shuffle), target.take(fold.shuffle)
    is_unseen = fold.held_out if fold.barred is None else fold.held_out | fold.barred
    train, test = np.flatnonzero(~is_unseen), np.flatnonzero(fold.held_out)
    selector = plan.selector.with_params(target_type=target.kind)  # A subset might be read another way.
    training, tested = dataset.take(train), dataset.take(test)
    search = selector.search(training)
    selections = {
        size: search.with_params(**options_in_fold(selector, size)).run(list_copies=False)
        for size in sorted(plan.sizes, reverse=True)
    }
    panels, known = {size: selection.names for size, selection in selections.items()}, target.take(train)
    chosen = contenders(search, known, panels, plan, (plan.seed + 1 + fold.number) % 2**32)
    if dataset.cohorts is None:
        test_panel = _test_as_measured(search.X, known, training, selector.preprocess(tested), tested, chosen)
        return Trial(panels[selector.k], compare(chosen, plan, test_panel))
    selector.selection_ = replace(selections[selector.k], target=known)
    panel = panel_from(replace(training, files=()), selector, plan.kind, None, None)
    values_for = as_predict_would(panel, search.X, tested)

    def test_calibrated(features: list[str], kind: ModelKind) -> np.ndarray:
        model = Model.fit(search.X[features], known, kind, training)
        return model.predict(values_for(model), tested.covariates)

    return Trial(panels[selector.k], compare(chosen, plan, test_calibrated))


def _test_as_measured(
    X: pd.DataFrame,
    target: Target,
    training: Dataset,
    unseen: pd.DataFrame,
    tested: Dataset,
    panels: Contenders,
) -> Callable[[list[str], ModelKind], np.ndarray]:
    """The small panels' features are encoded once, as pandas takes longer to cut one out than a fit takes."""
    small = [panel for choices in panels.values() for panel in choices if len(panel) < LEAST_SPARSE_WIDTH]
    shared, values = Encoding.fit(X[sorted(set().union(*small))])
    unseen_values = shared.numbers(unseen)

    def test(features: list[str], kind: ModelKind) -> np.ndarray:
        if len(features) >= LEAST_SPARSE_WIDTH:
            model = Model.fit(X[features], target, kind, training, may_be_sparse=True)
            return model.predict(model.encoding.numbers(unseen, may_be_sparse=True), tested.covariates)
        encoding, columns = shared.narrowed(features)
        model = Model.fit_encoded(encoding, values[:, columns], target, kind, training)
        return model.predict(unseen_values[:, columns], tested.covariates)

    return test


def shuffled_labels(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """The covariates go with the labels, so that the null keeps what they predict."""
    y, covariates = (
        None if part is None else part.iloc[rows].set_axis(part.index)
        for part in (dataset.y, dataset.covariates)
    )
    return replace(dataset, y=y, covariates=covariates)


def run_folds(dataset: Dataset, target: Target, plan: Plan, folds: Sequence[Fold], label: str) -> list[Trial]:
    """Here, or on the cluster inside `kofn.use_scheduler`. A fold's result depends on its arguments alone."""
    return map_tasks(_run_fold, folds, label, shared=(dataset, target, plan))


def pooled(trials: Sequence[Trial], folds: Folds) -> Outputs:
    """The outputs for the scored samples, in their own order: a run for each repeat and panel."""
    runs: Outputs = {key: [] for key in trials[0].outputs}
    for repeat, numbers in enumerate(folds.numbers):
        order = np.argsort(np.argsort(numbers, kind="stable"))[folds.scored] - np.sum(numbers < 0)
        for key, found in runs.items():
            by_fold = [trial.outputs[key] for trial in trials[repeat * folds.count :][: folds.count]]
            found += [np.concatenate(parts)[order] for parts in zip(*by_fold, strict=True)]
    return runs
