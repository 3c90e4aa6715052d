"""The scores of each cohort, site or group, and the mean over the cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset, group_numbers
from kofn.dataset.names import ORIGINS, fold
from kofn.errors import InputError
from kofn.targets.kinds import KINDS, scorer_for
from kofn.targets.scorer import Estimate, Scorer, Scores
from kofn.targets.target import Target

_FEWEST_IN_SITE = 20
_MOST_SITES = 40


@dataclass(frozen=True)
class SubsetScores:
    """How the held-out samples of one cohort, site or group were predicted.

    Attributes:
        added: By metric, what the panel adds to the covariates there.
    """

    n_samples: int
    metrics: dict[str, Estimate]
    added: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class Subset:
    """Some of the scored samples, by position."""

    rows: np.ndarray
    scorer: Scorer

    def own(self, runs: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [run[self.rows] for run in runs]

    def scores(
        self, runs: Sequence[np.ndarray], covariates_alone: Sequence[np.ndarray] | None
    ) -> SubsetScores:
        draws = self.scorer.draws(self.own(runs))
        metrics = self.scorer.scores(self.own(runs), draws).metrics
        added = self.scorer.scores(self.own(covariates_alone), draws).lead if covariates_alone else {}
        return SubsetScores(len(self.rows), metrics, added)


class MeanOverCohorts(Scorer):
    """Each metric is the plain mean of the cohorts' own, so no cohort's share of cases can raise it.

    Attributes:
        pooled: Of all the samples together. Recall, the confusion matrix and risk groups come from it.
    """

    def __init__(self, pooled: Scorer, cohorts: dict[str, Subset]) -> None:
        vars(self).update(vars(pooled))
        self.pooled, self.cohorts = pooled, cohorts

    @property
    def chance(self) -> dict[str, float]:
        return self.pooled.chance

    def scores(self, runs: Sequence[np.ndarray], against: dict[str, np.ndarray] | None = None) -> Scores:
        mean = super().scores(runs, against)
        return mean if against else replace(self.pooled.scores(runs), metrics=mean.metrics)

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        each = [cohort.scorer._metric(name, run[cohort.rows]) for cohort in self.cohorts.values()]
        return np.mean([drawn[: min(map(len, each))] for drawn in each], axis=0)

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        return self.pooled._estimate(name, drawn)


def scorer_of(tested: Dataset, target: Target, folds: int | None, seed: int) -> Scorer:
    """`folds` is None unless the samples were held out in cross-validation."""
    pooled = scorer_for(target, _units(tested.groups), folds, seed)
    cohorts = {} if tested.cohorts is None else _subsets(tested.cohorts, tested, target, None, seed, 0)
    if folds is not None and tested.batches is not None and tested.sets is None:
        for subset in cohorts.values() or [Subset(np.arange(len(target)), pooled)]:
            subset.scorer._weights *= _balancing_weights(
                subset.scorer.target, tested.batches.iloc[subset.rows]
            )
    return pooled if tested.cohorts is None else MeanOverCohorts(pooled, cohorts)


def _balancing_weights(target: Target, batches: pd.Series) -> np.ndarray:
    """Weights under which every batch has the same mix of outcomes, so that knowing the batch is no help.

    A batch counts by how well it lets them be compared: the overlap weights of Li, Morgan and Zaslavsky
    (2018). One with a single outcome counts for next to nothing.
    """
    levels = pd.factorize(batches.to_numpy(str))[0]
    found = np.zeros((levels.max() + 1, target.n_codes))
    np.add.at(found, (levels, target.codes), 1)
    shares = found.sum(axis=0) / len(target)
    stretches = np.outer(found.sum(axis=1), shares) / found.clip(min=0.5)
    overlaps = np.where(np.count_nonzero(found, axis=1) > 1, 1 / (stretches @ shares).clip(min=1), 1e-6)
    return overlaps[levels] * stretches[levels, target.codes]


def sites_of(tested: Dataset, target: Target, folds: int | None, seed: int) -> dict[str, dict[str, Subset]]:
    """By column: the groups, batches and sites that are large enough to score, if it has two such."""
    frames = [frame for frame in (tested.sample_facts, tested.covariates) if frame is not None]
    columns = [frame[name] for frame in frames for name in frame.columns if fold(str(name)) in ORIGINS]
    columns += [column for column in (tested.batches, tested.groups) if column is not None]
    found = {
        str(each.name or "group"): _subsets(each, tested, target, folds, seed, _FEWEST_IN_SITE)
        for each in columns
    }
    largest = {
        name: dict(sorted(sites.items(), key=lambda site: -len(site[1].rows))[:_MOST_SITES])
        for name, sites in found.items()
    }
    cohorts = (
        set() if tested.cohorts is None else {rows.tobytes() for rows in _members(tested.cohorts).values()}
    )
    return {
        name: sites
        for name, sites in largest.items()
        if any(len(site.rows) < len(target) and site.rows.tobytes() not in cohorts for site in sites.values())
    }


def scores_by_name(
    subsets: dict[str, Subset], runs: Sequence[np.ndarray], covariates_alone: Sequence[np.ndarray] | None
) -> dict[str, SubsetScores]:
    found = {}
    for name, subset in subsets.items():
        try:
            found[name] = subset.scores(runs, covariates_alone)
        except InputError:  # Harrell's C finds no pair of its samples in one fold.
            continue
    return found


def _members(levels: pd.Series) -> dict[object, np.ndarray]:
    return levels.groupby(levels.to_numpy(), sort=False).indices


def _subsets(
    levels: pd.Series, tested: Dataset, target: Target, folds: int | None, seed: int, fewest: int
) -> dict[str, Subset]:
    found = {}
    for number, (name, rows) in enumerate(_members(levels).items(), 1):
        if len(rows) >= fewest and KINDS[target.kind].scorer.can_score(own := target.take(rows)):
            units = _units(None if tested.groups is None else tested.groups.iloc[rows])
            found[str(name)] = Subset(rows, scorer_for(own, units, folds, seed + number))
    return found


def _units(groups: pd.Series | None) -> np.ndarray | None:
    """What the bootstrap draws: groups, unless there is just one."""
    units = group_numbers(groups)
    return units if units is not None and units.any() else None
