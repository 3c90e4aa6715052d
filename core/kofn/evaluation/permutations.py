"""The scores that the whole procedure reaches when the labels are shuffled."""

from dataclasses import dataclass, replace

import numpy as np

from kofn.dataset.dataset import Dataset, group_numbers
from kofn.dataset.folds import Fold, deal
from kofn.evaluation.subsets import scorer_of
from kofn.matrices.shuffles import permutation_within
from kofn.panel.procedure import Procedure, held_out_margins
from kofn.panel.training import Training
from kofn.runtime.cluster import map_tasks
from kofn.targets.target import Target


@dataclass(frozen=True)
class PermutationNull:
    """The headline score under each shuffle of the labels, and the chance of the real one among them."""

    scores: list[float]
    p_value: float


def permutation_null(
    model: Procedure, training: Training, score: float, n_folds: int, permutations: int, seed: int
) -> PermutationNull:
    """One round of cross-validation, selection included, for each shuffle. `model` is fitted."""
    dataset, target = training.dataset, training.target
    generator = np.random.default_rng([seed, 1])
    shuffles = [_shuffle(dataset, target, generator) for _ in range(permutations)]
    dealt = [deal(_relabelled(dataset, rows), target.take(rows), n_folds, 1, seed) for rows in shuffles]
    tasks = [(rows, fold) for rows, folds in zip(shuffles, dealt, strict=True) for fold in folds.each()]
    shared = model.for_fold(training), dataset, target
    found = iter(map_tasks(_shuffled_margins, tasks, "Folds with shuffled labels", shared=shared))
    scores = []
    for rows, folds in zip(shuffles, dealt, strict=True):
        scored, margins = folds.pooled([next(found) for _ in range(folds.count)])
        labels = target.take(rows[scored])
        predictor = model.panel_.predictor
        if model.operating_point:
            predictor = predictor.with_cut_off(model.operating_point, margins, labels)
        scorer = scorer_of(dataset.without_features().take(scored), labels, folds.count, seed)
        scores.append(scorer.headline([predictor.outputs(margins, folds.numbers[0, scored])]).value)
    as_good = sum(each >= score - 1e-12 for each in scores)
    return PermutationNull(scores, (1 + as_good) / (1 + len(scores)))


def _shuffled_margins(
    model: Procedure, dataset: Dataset, target: Target, task: tuple[np.ndarray, Fold]
) -> np.ndarray:
    rows, fold = task
    return held_out_margins(model, _relabelled(dataset, rows), target, fold)


def _relabelled(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """The covariates go with the labels, so that the null keeps what they predict."""
    moved = dataset.without_features().take(rows)
    covariates = None if moved.covariates is None else moved.covariates.set_axis(dataset.y.index)
    return replace(dataset, y=moved.y.set_axis(dataset.y.index), covariates=covariates)


def _shuffle(dataset: Dataset, target: Target, generator: np.random.Generator) -> np.ndarray:
    """As `permutation`, with each label staying in its matched set, or else its cohort and batch."""
    if dataset.sets is not None:
        return permutation_within(dataset.sets.factorize()[0], generator)
    rows = np.arange(len(target))
    blocks = dataset.blocks()
    for block in [None] if blocks is None else np.unique(blocks):
        members = np.arange(len(target)) if block is None else np.flatnonzero(blocks == block)
        groups = group_numbers(None if dataset.groups is None else dataset.groups.iloc[members])
        rows[members] = members[permutation(target.values[members], groups, generator)]
    return rows


def permutation(values: np.ndarray, groups: np.ndarray | None, generator: np.random.Generator) -> np.ndarray:
    """Rows whose labels make a null sample: whole groups trade labels if each has just one, and otherwise
    labels move within their group."""
    if groups is None:
        return generator.permutation(len(values))
    firsts = np.unique(groups, return_index=True)[1]
    if (values == values[firsts][groups]).all():
        return generator.permutation(firsts)[groups]
    return permutation_within(groups, generator)
