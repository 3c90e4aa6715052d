"""The objective itself: it screens greedily, and writes the loss on the pool as one quadratic."""

from collections.abc import Iterator

import numpy as np

from kofn.matrices.blocks import one_blas_thread
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Candidates, Objective, Screening
from kofn.model.terms import check_dense_size
from kofn.objectives.predictive.expansion import expand_about
from kofn.objectives.predictive.greedy import GreedyPanel
from kofn.objectives.predictive.model import TableModel

# Up to k = 10, a simulated circuit then gets the same problem as any other solver.
_LEAST_POOL = 16
_SPARE_CANDIDATES = 6
# A feature that only cancels the noise of others can be told from chance only with many samples.
_SHORTLIST_A_SAMPLE = 3
_SHORTLIST_RANGE = (500, 2000)
_SHORTLIST_A_PLACE = 4


class Predictive(Objective):
    """How well a shrunken linear model of the whole panel tells the outcomes apart.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> sorted(kofn.SelectKofN(3, objective="predictive").fit(X, y).selection_.names)
        ['color_intensity', 'flavanoids', 'proline']
    """

    name = "predictive"
    takes_censoring = True
    takes_covariates = True
    energy_is = "a quadratic approximation of the model's loss on these samples"

    def default_pool_size(self, places: int) -> int:
        return max(_LEAST_POOL, places + _SPARE_CANDIDATES)

    def screen(self, screening: Screening) -> Iterator[int]:
        model, columns = screening.table.fitted(TableModel), np.asarray(screening.indices, int)
        included, room = list(screening.included), len(screening.included) + screening.size
        merits = model.merits[columns]
        merits[included] = np.inf
        ranked = np.argsort(-merits, kind="stable")
        length = shortlist_length(screening.table.columns.n_samples, room)
        shortlist = np.sort(ranked[:length])
        if len(shortlist):
            listed = columns[shortlist]
            panel = GreedyPanel(
                model.signals(listed), model.correlation_root(listed), model.contrasts.loss, room
            )
            for feature in np.searchsorted(shortlist, included).tolist():
                panel.add(feature)
            yield from _picks(panel, shortlist, screening)
        yield from ranked[length:].tolist()

    def build(self, candidates: Candidates) -> Hamiltonian:
        check_dense_size(candidates.n, 2)
        with one_blas_thread():
            model, columns = candidates.table.fitted(TableModel), np.asarray(candidates.indices)
            signals, root = model.signals(columns), model.correlation_root(columns)
            panel = GreedyPanel(signals, root, model.contrasts.loss, candidates.k)
            for feature in candidates.included:
                panel.add(feature)
            while len(panel.members) < candidates.k:
                panel.add(int(panel.losses().argmin()))
            root = root.astype(float)
            correlations = root @ root.T
            np.fill_diagonal(correlations, 1)
            return expand_about(panel.members, signals, correlations, model.contrasts.loss)


def shortlist_length(n_samples: int, room: int) -> int:
    """How many of the leading features are looked at for a pool of this size."""
    return max(int(np.clip(_SHORTLIST_A_SAMPLE * n_samples, *_SHORTLIST_RANGE)), _SHORTLIST_A_PLACE * room)


def _picks(panel: GreedyPanel, shortlist: np.ndarray, screening: Screening) -> Iterator[int]:
    """The greedy order. A pick that the pool refuses, as a copy, does not join the panel."""
    losses = panel.losses()
    refused: list[int] = []
    for _ in range(len(shortlist) - len(panel.members)):
        losses[refused] = np.inf
        feature = int(losses.argmin())
        yield int(shortlist[feature])
        if screening.is_pooled(int(shortlist[feature])):
            panel.add(feature)
            losses = panel.losses()
        else:
            refused.append(feature)
