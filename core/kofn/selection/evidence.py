"""As many features as the evidence bears: each is tested alone, and then the redundant ones are dropped."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special
from scipy.linalg import orth

from kofn.matrices.blocks import map_blocks
from kofn.matrices.correlation import normal_scores, standardised
from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.greedy import GreedyPanel
from kofn.objectives.predictive.model import TableModel
from kofn.selection.copies import DistinctColumns

FALSE_DISCOVERY_RATE = 0.05

_MOST_FEATURES = 500
_MOST_COMPARED = 2000
_MOST_CELLS = 1 << 24
_LEAST_SKEW = 1e-3
_ALMOST_ONE = 0.9999


def supported(table: FeatureTable, tested: np.ndarray, given: Sequence[int]) -> tuple[np.ndarray, int]:
    """The columns of `tested` that a panel may hold, and how many of them it needs beside `given`.

    Each passes Benjamini and Hochberg's threshold for a list as short as the panel. So the rate also holds
    once the redundant ones are gone (self-consistency: Blanchard and Roquain 2008).
    """
    p_values = table.fitted(marginal_p_values)[tested]
    order = np.argsort(p_values, kind="stable")
    ranked, p_values = tested[order], p_values[order]
    step = FALSE_DISCOVERY_RATE / max(len(tested), 1)
    size = int(np.flatnonzero(p_values <= step * np.arange(1, len(tested) + 1)).max(initial=-1)) + 1
    while True:
        passed = ranked[p_values <= step * size]
        needed = min(size, _needed(table, passed[:_MOST_COMPARED], given)) if len(passed) else 0
        if np.count_nonzero(p_values <= step * needed) == len(passed) or not needed:
            return np.sort(passed if needed else passed[:0]), needed
        size = needed


def marginal_p_values(table: FeatureTable) -> np.ndarray:
    """For each column: that it is unrelated to the target, given the covariates and the cohorts."""
    model = table.fitted(TableModel)
    test = _RankTest(table)
    varying = np.flatnonzero(table.varies)
    p_values = np.ones(table.columns.n_features)
    blocks = map_blocks(
        lambda block: test(normal_scores(table.columns.read(block))),
        varying,
        table.columns.n_samples,
        "Testing features",
    )
    p_values[varying] = np.concatenate([[], *blocks])
    # Categories, and the markers that a line misjudges, are tested one bin at a time.
    for column in model.inputs.shapes:
        codes = table.codes.column(column)
        by_bin = test((codes == np.unique(codes)[:, None]).astype(float))
        p_values[column] = min(1, len(by_bin) * by_bin.min())
    return p_values


class _RankTest:
    """A score test whose tail matches the moments of its permutation distribution (Zhou and Wright 2015).

    A normal tail would be far too thin for a sparse feature and a rare class. Related samples count
    once between their groups, and as differences within them.
    """

    def __init__(self, table: FeatureTable) -> None:
        assert table.target is not None
        self._known = orth(table.known_causes())
        self._groups = None
        n_samples = len(table.target)
        self._freedoms = [n_samples - self._known.shape[1]]
        if table.groups is not None:
            self._groups = np.unique(table.groups, return_inverse=True)[1]
            sizes = np.bincount(self._groups)
            self._averaging = sparse.csr_array(
                (1 / sizes[self._groups], (self._groups, np.arange(n_samples)))
            )
            self._freedoms = [len(sizes) - self._known.shape[1], n_samples - len(sizes)]
        self._outcomes = self._parts(table.target.design.T.astype(float))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        scores = variances = thirds = fourths = np.zeros((len(rows), len(self._outcomes[0])))
        for own, outcomes, freedom in zip(self._parts(rows), self._outcomes, self._freedoms, strict=True):
            products = _cumulants(own)[:, :, None] * _cumulants(outcomes)[:, None] / max(freedom, 1)
            scores = scores + own @ outcomes.T
            variances = variances + products[0]
            thirds = thirds + products[1]
            fourths = fourths + products[2]
        spreads = np.sqrt(variances).clip(min=1e-12)
        # A gamma's kurtosis is 1.5 times its skewness squared. The tail is the heavier of the two matches.
        skews = np.maximum(np.sign(scores) * thirds / spreads**3, np.sqrt(fourths / 1.5) / spreads**2)
        skews = skews.clip(min=_LEAST_SKEW)
        tails = special.gammaincc(4 / skews**2, 4 / skews**2 + 2 * np.abs(scores) / spreads / skews)
        return np.minimum(1, 2 * tails.shape[1] * tails.min(axis=1))

    def _parts(self, rows: np.ndarray) -> list[np.ndarray]:
        rows = rows - rows @ self._known @ self._known.T
        if self._groups is None:
            return [rows]
        means = (self._averaging @ rows.T).T
        return [means - means.mean(axis=1, keepdims=True), rows - means[:, self._groups]]


def _cumulants(rows: np.ndarray) -> np.ndarray:
    """The second, the third and any excess in the fourth, summed over each centred row."""
    squares = rows * rows
    second = squares.sum(axis=1)
    fourth = np.einsum("ij,ij->i", squares, squares) - 3 * second**2 / rows.shape[1]
    return np.array([second, np.einsum("ij,ij->i", squares, rows), fourth.clip(min=0)])


def _needed(table: FeatureTable, passed: np.ndarray, given: Sequence[int]) -> int:
    """The steps of a forward selection among them, by the rule of Benjamini and Gavrilov (2009)."""
    assert table.target is not None
    columns = np.array([*given, *np.setdiff1d(passed, given)], int)
    stride = -(-table.columns.n_samples * len(columns) // _MOST_CELLS)
    inputs = table.fitted(TableModel).inputs
    blocks = map_blocks(lambda block: inputs.read(block)[:, ::stride], columns, inputs.n_samples, "Comparing")
    rows = standardised(np.concatenate(blocks))
    design = table.target.design - table.target.design.mean(axis=0)
    outcomes = orth(standardised(inputs.adjusted(design.T)[:, ::stride]).T, rcond=1e-8).T
    room = min(len(columns) - len(given), _MOST_FEATURES)
    root = (_ALMOST_ONE * rows).astype(np.float32)
    panel = GreedyPanel(
        _ALMOST_ONE * outcomes @ rows.T, root, lambda shares: -shares.sum(axis=0), len(columns)
    )
    for member in range(len(given)):
        panel.add(member)
    distinct = DistinctColumns(table, given, room)
    freedom = min(table.independent_samples, rows.shape[1]) - table.known_causes().shape[1]
    for step in range(1, room + 1):
        losses = panel.losses()
        ranked = np.argsort(losses, kind="stable")[: len(columns) - len(panel.members)]
        pick = next((int(place) for place in ranked if distinct.admit(int(columns[place]))), None)
        if pick is None:
            return step - 1
        explained = panel.distances.sum()
        left = max(1 - explained / len(outcomes), 1e-9)
        statistic = max(0, (-losses[pick] - explained) / left * (freedom - len(panel.members)))
        level = step * FALSE_DISCOVERY_RATE / (len(passed) + 1 - step * (1 - FALSE_DISCOVERY_RATE))
        # The first has passed its own test, which knows more about related samples than this one.
        if panel.members and special.chdtrc(len(outcomes), statistic) > level:
            return step - 1
        panel.add(pick)
    return room
