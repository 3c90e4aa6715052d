"""The model's loss for any panel of a shortlist, whatever its size."""

from collections.abc import Sequence

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.terms import all_subsets
from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.expansion import expand_about
from kofn.objectives.predictive.greedy import GreedyPanel
from kofn.objectives.predictive.model import TableModel

# The variances of true effects that the prior mixes, in units of an estimate's own noise.
_EFFECT_VARIANCES = np.array([0, 1, 3, 10, 30, 100, 1000])
_EVIDENCE_LEVELS = np.linspace(0, 12, 121) ** 2
_PRIOR_STEPS = 50
_LEAST_DISTANCE = -1.0
_NEAREST = 10


class Worth:
    """Panels are lists of places in `columns`. Without labels, every feature is worth the same.

    Args:
        is_sceptical: Take off what chance gives, as panels of different sizes must be compared. Otherwise
            ten cheap features that are noise would beat one dear marker.
    """

    def __init__(self, table: FeatureTable, columns: np.ndarray, is_sceptical: bool) -> None:
        self.columns = columns
        self._signals = np.ones((1, len(columns)))
        self._root = np.zeros((len(columns), 1), np.float32)
        self._loss = lambda distances: -distances[0]
        self._chance = np.zeros((1, 1))
        if table.target is not None:
            model = table.fitted(TableModel)
            self._signals = model.signals(columns)
            self._root = model.correlation_root(columns)
            self._loss = model.contrasts.loss
            if is_sceptical:
                self._signals *= table.fitted(real_shares)[columns]
                self._chance = model.contrasts.chance_distances()[:, None] / table.independent_samples

    def grown_from(self, members: Sequence[int], room: int) -> GreedyPanel:
        panel = GreedyPanel(self._signals, self._root, self._loss, room)
        for member in members:
            panel.add(member)
        return panel

    def gains(self, panel: GreedyPanel) -> np.ndarray:
        """How much more each feature would lower the loss than one of noise would."""
        return self._loss(panel.distances + self._chance)[0] - panel.losses()

    def loss(self, panel: list[int]) -> float:
        return float(self._net_loss(self._distances(panel), len(panel))[0])

    def separation(self, panel: list[int]) -> float:
        """How far the panel lowers the loss, from that of no features."""
        return self.loss([]) - float(self._loss(self._distances(panel))[0])

    def expansion(self, pool: list[int], about: list[int]) -> Hamiltonian:
        """The loss as a quadratic with a variable for each of `pool`."""
        inside = [pool.index(member) for member in about]
        energy = expand_about(inside, self._signals[:, pool], self._correlations(pool), self._loss)
        distances = self._distances(about)
        charge = (self._loss(distances) - self._loss(distances + self._chance))[0]
        return energy + Hamiltonian(len(pool), [(all_subsets(len(pool), 1), np.full(len(pool), charge))])

    def swaps(self, panel: list[int]) -> np.ndarray:
        """[member, feature]: the loss with the one replaced by the other; infinite for two members."""
        inverse = np.linalg.inv(self._correlations(panel))
        shared = (self._root[panel] @ self._root.T).astype(float)
        regression = inverse @ shared
        weights = self._signals[:, panel] @ inverse
        slopes = self._signals - weights @ shared
        variances = 1 - (shared * regression).sum(axis=0)
        distances = self._distances(panel)
        losses = np.empty(shared.shape)
        for member, pivot in enumerate(inverse.diagonal()):
            weight, leaning = weights[:, [member]], regression[member]
            gained = (slopes + weight * leaning / pivot) ** 2 / (variances + leaning**2 / pivot)
            losses[member] = self._net_loss(distances - weight**2 / pivot + gained, len(panel))
        losses[:, panel] = np.inf
        return losses

    def nearest(self, feature: int, others: list[int]) -> list[int]:
        """The few of `others` that correlate most with it."""
        closeness = np.abs(self._root[others] @ self._root[feature])
        return [others[place] for place in np.argsort(-closeness, kind="stable")[:_NEAREST]]

    def _net_loss(self, distances: np.ndarray, size: int) -> np.ndarray:
        return self._loss(np.maximum(distances - size * self._chance, _LEAST_DISTANCE))

    def _distances(self, panel: list[int]) -> np.ndarray:
        signals = self._signals[:, panel]
        return (signals * np.linalg.solve(self._correlations(panel), signals.T).T).sum(axis=1, keepdims=True)

    def _correlations(self, features: list[int]) -> np.ndarray:
        root = self._root[features].astype(float)
        correlations = root @ root.T
        np.fill_diagonal(correlations, 1)
        return correlations


def real_shares(table: FeatureTable) -> np.ndarray:
    """The part of each column's effect that is expected to recur in new samples.

    It is empirical Bayes with a mixture of normal priors (Stephens 2017), fitted to all the columns.
    """
    model = table.fitted(TableModel)
    evidence = model.evidence
    levels = np.searchsorted(_EVIDENCE_LEVELS, evidence[table.varies]).clip(max=len(_EVIDENCE_LEVELS) - 1)
    counts = np.bincount(levels, minlength=len(_EVIDENCE_LEVELS))
    spreads = 1 + _EFFECT_VARIANCES
    logs = -model.contrasts.freedom / 2 * (_EVIDENCE_LEVELS[:, None] / spreads + np.log(spreads))
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    prior = np.ones(len(spreads))
    for _ in range(_PRIOR_STEPS):
        posterior = likelihoods * prior
        posterior /= posterior.sum(axis=1, keepdims=True)
        prior = counts @ posterior + 1 / len(spreads)
    return np.interp(evidence, _EVIDENCE_LEVELS, posterior @ (_EFFECT_VARIANCES / spreads))
