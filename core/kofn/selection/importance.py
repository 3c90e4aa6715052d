"""Each feature's share of the outcome's variance, discounted by how easily noise would have matched it.

A linear model of the target's design has a term for each feature and interaction. It has one for a category,
or for a feature's distance from its median, where that beats chance. docs/methods.md gives the formulas.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from kofn.matrices.blocks import map_blocks, one_blas_thread
from kofn.matrices.correlation import standardise, standardised
from kofn.objectives.candidates import FeatureTable
from kofn.selection.interactions import FALSE_ALARM_RATE
from kofn.targets.association import KnownCauses, design_effect
from kofn.targets.target import Target

# Values are clipped at this many standard deviations, so that one outlier cannot decide a share.
_REACH = 3


class _Terms(NamedTuple):
    owners: list[Sequence[int]]
    rows: np.ndarray


def importances(
    table: FeatureTable, target: Target, panel: Sequence[int], interactions: Sequence[Sequence[int]]
) -> np.ndarray:
    """For each column of `panel`. The members of an interaction split its share."""
    with one_blas_thread():
        model = LinearModel(table, target, panel, interactions)
        shares = model.relative_weights() * np.exp(-model.as_strong_by_chance())
    found = dict.fromkeys(panel, 0.0)
    for owners, share in zip(model.owners, shares, strict=True):
        for column in owners:
            found[column] += share / len(owners)
    return np.array([found[column] for column in panel])


class LinearModel:
    """The model on these columns. What covariates and cohorts explain is taken out first.

    Attributes:
        owners: For each term, the columns that it needs.
    """

    def __init__(
        self,
        table: FeatureTable,
        target: Target,
        panel: Sequence[int],
        interactions: Sequence[Sequence[int]] = (),
    ) -> None:
        self._known = KnownCauses(table.known_causes(), target)
        self._outcomes = orth(self._known.residuals(target.design - target.design.mean(axis=0)))
        self._n_outcomes = max(1, self._outcomes.shape[1])
        self._design_effect = design_effect(self._outcomes, table.groups)
        self._n_tried = int(table.usable.sum())
        categories = [column for column in panel if column in table.columns.categories]
        numbers = np.array([column for column in panel if column not in categories], int)
        parts = map_blocks(
            lambda block: self._lines_and_bends(block, table.columns.read(block)),
            numbers,
            len(target),
            "Weighing features",
        )
        parts += [self._levels(column, table.columns.read([column])[0]) for column in categories]
        for columns in interactions:
            parity = table.halves(columns).sum(axis=0, keepdims=True) % 2
            parts.append(_Terms([columns], self._prepared(parity)))
        self.owners = [owners for part in parts for owners in part.owners]
        rows = np.concatenate([part.rows for part in parts])
        self._with_outcomes = rows @ self._outcomes
        # A ridge of one sample's weight lets copies, and more terms than samples, be inverted.
        self._correlations = rows @ rows.T + np.eye(len(rows)) / len(target)

    def explained(self) -> float:
        """The adjusted R²."""
        left = 1 - self.relative_weights().sum()
        return 1 - left * self._known.freedom / max(1, self._known.freedom - len(self.owners))

    def relative_weights(self) -> np.ndarray:
        """The terms' shares of R², after Johnson (2000). None is negative, and copies share alike."""
        variances, axes = np.linalg.eigh(self._correlations)
        root = (axes * np.sqrt(variances)) @ axes.T
        of_whitened = np.square(np.linalg.solve(root, self._with_outcomes)).sum(axis=1) / self._n_outcomes
        return root**2 @ of_whitened / self._correlations.diagonal()

    def as_strong_by_chance(self) -> np.ndarray:
        """For each term, how many features of noise would look as strong, alone or beside the sure terms.

        Noise that was chosen together flatters itself. So terms are dropped, the weakest first, until all
        that remain are sure.
        """
        inverse = np.linalg.inv(self._correlations)
        weights = inverse @ self._with_outcomes
        sure = np.arange(len(self.owners))
        while True:
            left = self._n_outcomes - np.sum(weights * self._with_outcomes[sure])
            losses = np.square(weights).sum(axis=1) / inverse.diagonal()
            of_sure = self._by_chance(losses / (left + losses), len(sure))
            if (of_sure <= FALSE_ALARM_RATE).all():
                break
            weakest = losses.argmin()
            others = np.arange(len(sure)) != weakest
            undone = inverse[others, weakest] / inverse[weakest, weakest]
            weights = weights[others] - np.outer(undone, weights[weakest])
            inverse = inverse[np.ix_(others, others)] - np.outer(undone, inverse[weakest, others])
            sure = sure[others]
        links = self._correlations[:, sure]
        unshared = self._correlations.diagonal() - np.sum(links @ inverse * links, axis=1)
        unshared[sure] = np.inf
        gains = np.square(self._with_outcomes - links @ weights).sum(axis=1) / unshared
        beside = self._by_chance(gains / left, len(sure) + 1)
        beside[sure] = of_sure
        return 2 * np.minimum(self._alone(self._with_outcomes), beside)

    def _levels(self, column: int, values: np.ndarray) -> _Terms:
        levels = self._prepared(values == np.unique(values)[:, None])
        kept = levels[self._alone(levels @ self._outcomes) <= self._n_tried / len(levels)]
        return _Terms([[column]] * len(kept), kept)

    def _lines_and_bends(self, columns: np.ndarray, values: np.ndarray) -> _Terms:
        standardise(values)
        clipped = values.clip(-_REACH, _REACH)
        lines = self._prepared(clipped)
        bends = self._prepared(np.abs(clipped - np.median(clipped, axis=1, keepdims=True)))
        bends -= np.einsum("ij,ij->i", bends, lines)[:, None] * lines
        is_bent = self._alone(bends @ self._outcomes) <= FALSE_ALARM_RATE
        owners = np.concatenate([columns, columns[is_bent]])
        return _Terms(owners[:, None].tolist(), np.concatenate([lines, standardised(bends[is_bent])]))

    def _prepared(self, rows: np.ndarray) -> np.ndarray:
        """Of length 1, less the known causes. A row that those explain wholly becomes zeros."""
        return standardised(self._known.residuals(standardised(rows).T).T.round(12))

    def _alone(self, with_outcomes: np.ndarray) -> np.ndarray:
        return self._by_chance(np.square(with_outcomes).sum(axis=1) / self._n_outcomes, 1)

    def _by_chance(self, shares: np.ndarray, n_terms: int) -> np.ndarray:
        """How many of the features tried would explain such shares as noise, by the likelihood-ratio test."""
        samples = max(0, self._known.freedom / self._design_effect - n_terms)
        statistics = -samples * self._n_outcomes * np.log1p(-shares.clip(0, np.nextafter(1, 0)))
        return self._n_tried * chdtrc(self._n_outcomes, statistics)
