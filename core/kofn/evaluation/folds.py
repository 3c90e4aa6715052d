"""Folds that keep the classes balanced and each group whole."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

from kofn.errors import InputError
from kofn.matrices.shuffles import permutation_within
from kofn.runtime.wording import counted, few
from kofn.targets.classes import Classes
from kofn.targets.target import Target

_ATTEMPTS = 20
_GROUPS_PLACED = 4000  # Over all attempts; with many groups, one attempt balances well.
_PASSES = 10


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

    def held_out(self) -> list[np.ndarray]:
        """A mask for each fold of each repeat."""
        return [repeat == fold for repeat in self.numbers for fold in range(self.count)]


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


def _stratified(strata: np.ndarray, count: int, repeats: int, seed: int) -> np.ndarray:
    numbers = np.empty((repeats, len(strata)), int)
    splitter = RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for split, (_, test) in enumerate(splitter.split(strata, strata)):
            numbers[split // count, test] = split % count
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


def permutation(values: np.ndarray, groups: np.ndarray | None, generator: np.random.Generator) -> np.ndarray:
    """Rows whose labels make a null sample: whole groups trade labels if each has just one, and otherwise
    labels move within their group."""
    if groups is None:
        return generator.permutation(len(values))
    firsts = np.unique(groups, return_index=True)[1]
    if (values == values[firsts][groups]).all():
        return generator.permutation(firsts)[groups]
    return permutation_within(groups, generator)
