"""One training set against one test set: every fitted step, for kofn and for each baseline."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from kofn.data.dataset import Dataset
from kofn.evaluation.baselines import ALL_FEATURES, Baselines
from kofn.evaluation.folds import Folds
from kofn.evaluation.sweeping import with_short_proofs
from kofn.panel.classifier import Kind, Labels
from kofn.panel.model import Model
from kofn.runtime.cluster import map_tasks
from kofn.selection.inputs import Prepared, prepare
from kofn.selection.settings import Settings

KOFN = "kofn"
OTHER_CLASSIFIER = "other classifier"

# {(method, k): the outputs on the test samples, for each of the method's panels}
Outputs = dict[tuple[str, int], list[np.ndarray]]


@dataclass(frozen=True)
class Plan:
    """What each trial does. `sizes` holds `settings.k` and the rest of the sweep."""

    settings: Settings
    sizes: tuple[int, ...]
    kind: Kind
    other_kind: Kind | None
    baselines: tuple[str, ...]


@dataclass(frozen=True)
class Fold:
    """With `shuffle`, each sample takes the label of that row."""

    number: int
    held_out: np.ndarray
    shuffle: np.ndarray | None = None


@dataclass(frozen=True)
class Trial:
    chosen: list[str]
    outputs: Outputs


def compare(
    prepared: Prepared,
    labels: Labels,
    panels: dict[int, list[str]],
    plan: Plan,
    seed: int,
    test: Callable[[list[str], Kind], np.ndarray],
) -> Outputs:
    """Put kofn's `panels` and the baselines' to `test`, which fits a classifier and gives its outputs."""
    k, names = plan.settings.k, prepared.X.columns
    known = functools.cache(lambda features, kind: test(list(features), kind))

    def tested(features: Iterable[str], kind: Kind = plan.kind) -> np.ndarray:
        return known(tuple(sorted(features)), kind)  # Small panels often agree.

    with threadpool_limits(1):  # Sums in BLAS depend on its threads.
        outputs = {(KOFN, size): [tested(panel)] for size, panel in panels.items()}
        if plan.other_kind:
            outputs[OTHER_CLASSIFIER, k] = [tested(panels[k], plan.other_kind)]
        baselines = Baselines(prepared, labels, seed)
        for name in plan.baselines:
            chosen = {k: [baselines.usable]} if name == ALL_FEATURES else baselines.panels(name, list(panels))
            for size, choices in chosen.items():
                outputs[name, size] = [tested(names[columns].tolist()) for columns in choices]
    return outputs


def _run_fold(dataset: Dataset, labels: Labels, plan: Plan, fold: Fold) -> Trial:
    if fold.shuffle is not None:
        dataset = replace(dataset, y=dataset.y.iloc[fold.shuffle].set_axis(dataset.y.index))
        labels = labels.take(fold.shuffle)
    train, test = np.flatnonzero(~fold.held_out), np.flatnonzero(fold.held_out)
    prepared = prepare(dataset.take(train), replace(with_short_proofs(plan.settings), k=max(plan.sizes)))
    panels = {k: prepared.select(k, list_copies=False).names for k in sorted(plan.sizes, reverse=True)}
    unseen: pd.DataFrame = prepared.transform(dataset.take(test))
    known = labels.take(train)

    def outputs_of(features: list[str], kind: Kind) -> np.ndarray:
        model = Model.fit(prepared.X[features], known, kind, may_be_sparse=True)
        return model.predict(model.encoding.numbers(unseen, may_be_sparse=True))

    seed = (plan.settings.seed + 1 + fold.number) % 2**32
    return Trial(panels[plan.settings.k], compare(prepared, known, panels, plan, seed, outputs_of))


def run_folds(dataset: Dataset, labels: Labels, plan: Plan, folds: Sequence[Fold], label: str) -> list[Trial]:
    """Here, or on the cluster inside `kofn.use_scheduler`. A fold's result depends on its arguments alone."""
    return map_tasks(_run_fold, folds, label, shared=(dataset, labels, plan))


def pooled(trials: Sequence[Trial], folds: Folds) -> Outputs:
    """The outputs for the scored samples, in their own order: a run for each repeat and panel."""
    runs: Outputs = {key: [] for key in trials[0].outputs}
    for repeat, numbers in enumerate(folds.numbers):
        order = np.argsort(np.argsort(numbers, kind="stable"))[folds.scored]
        for key, found in runs.items():
            by_fold = [trial.outputs[key] for trial in trials[repeat * folds.count :][: folds.count]]
            found += [np.concatenate(parts)[order] for parts in zip(*by_fold, strict=True)]
    return runs
