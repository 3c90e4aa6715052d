"""Folds that keep the classes balanced and each group whole."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset, group_numbers
from kofn.errors import InputError
from kofn.runtime.wording import counted, few
from kofn.targets.classes.target import Classes
from kofn.targets.kinds import KINDS
from kofn.targets.target import Target

DEFAULT_FOLDS = 5

_ATTEMPTS = 20
_GROUPS_PLACED = 4000  # Over all attempts; with many groups, one attempt balances well.
_PASSES = 10


@dataclass(frozen=True)
class Fold:
    """The positions of the samples that one fit learns from, and of those that it is tested on."""

    number: int
    training: np.ndarray
    tested: np.ndarray


@dataclass(frozen=True)
class Folds:
    """How the samples are dealt.

    Attributes:
        numbers: Repeats x samples: the fold in which each sample is held out, or -1 if it never is.
        scored: The samples whose class is in the training set when they are held out.
        barred: For each fold, if any has such: a mask of the samples that are neither tested nor learnt from.
    """

    numbers: np.ndarray
    scored: np.ndarray
    notes: tuple[str, ...]
    barred: tuple[np.ndarray, ...] = ()

    @property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    def each(self) -> list[Fold]:
        """Every fold of the first repeat, then of the second, and so on."""
        folds: list[Fold] = []
        for repeat, number in itertools.product(self.numbers, range(self.count)):
            is_tested = repeat == number
            is_unseen = is_tested | self.barred[number] if self.barred else is_tested
            folds.append(Fold(len(folds), np.flatnonzero(~is_unseen), np.flatnonzero(is_tested)))
        return folds

    def enough_for(self, n_samples: int) -> int:
        """How many of the first folds hold out so many samples. Cohorts differ, so all of those count."""
        if self.barred:
            return self.count
        held_out = np.bincount(self.numbers[0]).cumsum()
        return min(self.count, 1 + int(np.searchsorted(held_out, n_samples)))

    def pooled(self, by_fold: Sequence[np.ndarray], repeat: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The scored samples of a repeat's first folds in order, and their rows of those folds' results."""
        numbers = self.numbers[repeat]
        rows = np.concatenate([np.flatnonzero(numbers == number) for number in range(len(by_fold))])
        order = np.argsort(rows)
        order = order[np.isin(rows[order], self.scored)]
        return rows[order], np.concatenate(by_fold)[order]


def deal(dataset: Dataset, target: Target, count: int, repeats: int, seed: int) -> Folds:
    """A fold for each cohort if there are several, and else `count` folds in each of `repeats`."""
    if dataset.cohorts is not None:
        return _cohort_folds(dataset, target)
    return make_folds(target, group_numbers(dataset.groups), count, repeats, seed, dataset.adjustments())


def make_folds(
    target: Target,
    groups: np.ndarray | None,
    count: int,
    repeats: int,
    seed: int,
    covariates: np.ndarray | None = None,
) -> Folds:
    """Without groups, the folds also get like shares of each category among the `covariates`."""
    strata = target.strata
    # A class must be in the training set to be predicted. Other strata only balance the folds.
    classes = np.array(target.labels if isinstance(target, Classes) else [], object)
    units, unit = (np.arange(len(strata)), "sample") if groups is None else (groups, "group")
    table = np.zeros((units.max() + 1, strata.max() + 1))
    np.add.at(table, (units, strata), 1)
    holders = (table > 0).sum(axis=0)
    notes = []
    testable = holders >= 2 if len(classes) else np.ones(len(holders), bool)
    if not testable.all():
        lone = f"Only one {unit} has the class {few(classes[~testable])}, too few to both learn and test it"
        if testable.sum() < 2:
            raise InputError(
                f"{lone}. Cross-validation needs two classes with 2 {unit}s or more, and better {count}. "
                + ("Add samples, or merge classes." if groups is None else "Leave out the groups.")
            )
        notes.append(
            f"{lone}. The scores are for the other {testable.sum()} classes, and leave out "
            f"{counted(table[:, ~testable].sum(), 'sample')}."
        )
    most = int(holders.max()) if groups is None else len(table)
    if most < 2:
        raise InputError(f"There are too few {unit}s to make two folds: {len(table)}.")
    if most < count:
        notes.append(f"There are too few {unit}s for {count} folds, so {most} are used.")
        count = most
    if len(classes) and (scarce := testable & (holders < count)).any():
        notes.append(
            f"Fewer than {count} {unit}s have the class {few(classes[scarce])}, so some folds test none. "
            "Scores are pooled over the folds, and the recall of such a class is very uncertain."
        )
    scored = np.flatnonzero(testable[strata])
    if groups is None and covariates is not None:
        return Folds(_matched(strata, covariates, count, repeats, seed), scored, tuple(notes))
    if groups is None:
        return Folds(_stratified(strata, count, repeats, seed), scored, tuple(notes))
    generator = np.random.default_rng(seed)
    placings = [_balanced(table, count, generator) for _ in range(repeats)]
    for placing in placings:
        if len(classes) and (confined := _confined(table, placing, count) & testable).any():
            raise InputError(
                f"Whole groups cannot be put into {count} folds so that every training set has the class "
                f"{few(classes[confined])}. Use more folds, or drop or merge that class."
            )
    return Folds(np.array(placings)[:, groups], scored, tuple(notes))


def _cohort_folds(dataset: Dataset, target: Target) -> Folds:
    """A fold for each cohort that can be scored. Its samples' relatives stay out of its training set."""
    assert dataset.cohorts is not None
    groups = group_numbers(dataset.groups)
    can_score = KINDS[target.kind].scorer.can_score
    numbers, is_scored = np.full(len(target), -1), np.zeros(len(target), bool)
    barred: list[np.ndarray] = []
    untested, n_unlearnt = [], 0
    for name in dataset.cohorts.unique():
        is_held = (dataset.cohorts == name).to_numpy()
        is_related = np.zeros_like(is_held) if groups is None else np.isin(groups, groups[is_held]) & ~is_held
        training = target.take(np.flatnonzero(~is_held & ~is_related))
        is_known = is_held & (
            np.isin(target.values, training.values) if isinstance(target, Classes) else True
        )
        if not (
            len(training)
            and can_score(training)
            and is_known.any()
            and can_score(target.take(np.flatnonzero(is_known)))
        ):
            untested.append(name)
            continue
        numbers[is_held] = len(barred)
        n_unlearnt += int(np.sum(is_held & ~is_known))
        is_scored |= is_known
        barred.append(is_related)
    n_related = int(np.any(barred, axis=0).sum())
    if not barred:
        raise InputError(
            f"None of the cohorts {few(untested, 5)} can be left out and tested: each, or what remains "
            "without it and its patients, has too few samples with different outcomes. If they are one "
            "study, give them as one table."
        )
    notes = []
    if untested:
        notes.append(f"Used for training only, as leaving them out allows no test: {few(untested, 10)}.")
    if n_unlearnt:
        notes.append(f"The scores leave out {counted(n_unlearnt, 'sample')} whose class no other cohort has.")
    if n_related:
        notes.append(
            f"{counted(n_related, 'sample')} are repeated in another cohort, or share a group with one "
            "there. They stay out of the training set when that cohort is tested."
        )
    if dataset.cohorts.nunique() == 2:
        notes.append("With two cohorts, each test learns from one alone. The panel from both may do better.")
    return Folds(numbers[None], np.flatnonzero(is_scored), tuple(notes), tuple(barred))


def _stratified(strata: np.ndarray, count: int, repeats: int, seed: int) -> np.ndarray:
    """The folds of scikit-learn's `RepeatedStratifiedKFold`, whose import is slower than fitting them."""
    generator = np.random.RandomState(seed)
    numbers = np.empty((repeats, len(strata)), int)
    for repeat in numbers:
        n_dealt = 0
        for stratum in pd.unique(strata):
            members = np.flatnonzero(strata == stratum)
            turns = np.arange(n_dealt, n_dealt + len(members))
            repeat[members] = generator.permutation(np.sort(turns % count))
            n_dealt += len(members)
    return numbers


def _matched(strata: np.ndarray, covariates: np.ndarray, count: int, repeats: int, seed: int) -> np.ndarray:
    """A fold with too many of a batch's cases trains on too few. That would flatter any noise beside it."""
    generator, numbers = np.random.default_rng(seed), np.empty((repeats, len(strata)), int)
    categories = [column for column in covariates.T if len(np.unique(column)) <= 2]
    for repeat in numbers:
        order = np.lexsort([generator.random(len(strata)), *categories[::-1], strata])
        repeat[order] = np.arange(len(strata)) % count
    return numbers


def _balanced(table: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Each group's fold, such that the folds' shares of every class have a small sum of squares."""
    # The last column stands for all samples. It keeps folds alike in size, and none empty.
    shares = np.column_stack([table / table.sum(axis=0), table.sum(axis=1) / table.sum()])

    def attempt() -> tuple[int, float, np.ndarray]:
        placing, held = np.full(len(shares), -1), np.zeros((count, shares.shape[1]))
        large_first = np.argsort(-shares.max(axis=1) * generator.uniform(0.5, 1, len(shares)))
        for _ in range(_PASSES):
            before = placing.copy()
            for group in large_first:
                held[placing[group]] -= shares[group] * (placing[group] >= 0)
                placing[group] = (held * shares[group]).sum(axis=1).argmin()
                held[placing[group]] += shares[group]
            if (before == placing).all():
                break
        return _confined(table, placing, count).sum(), (held**2).sum(), placing

    attempts = [attempt() for _ in range(np.clip(_GROUPS_PLACED // len(table), 1, _ATTEMPTS))]
    return min(attempts, key=lambda tried: tried[:2])[2]


def _confined(table: np.ndarray, placing: np.ndarray, count: int) -> np.ndarray:
    """Which classes lie in one fold only."""
    return np.count_nonzero([table[placing == fold].any(axis=0) for fold in range(count)], axis=0) < 2
