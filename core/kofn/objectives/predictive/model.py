"""The model of a whole table, from which the signals and correlations of any of its columns are taken."""

import functools

import numpy as np

from kofn.matrices.blocks import map_blocks
from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.contrasts import ClassPairs, Contrasts, Moments, Slope, WithinSets
from kofn.objectives.predictive.hazard import Hazard
from kofn.objectives.predictive.inputs import Inputs
from kofn.objectives.predictive.shapes import find_shapes
from kofn.objectives.predictive.trust import CohortAgreement, trust_by_spread

_CONTRASTS: dict[str, type[Contrasts]] = {
    "classes": ClassPairs,
    "continuous": Slope,
    "survival": Hazard,
    "ordinal": Slope,
    "matched": WithinSets,
}

_LEAST_TYPICAL_NOISE = 0.01
# With this many features to pick chance correlations from, half of the full doubt applies.
_HALF_WIDE = 200
_LEAST_SHRINKAGE = 0.05
# Correlations are taken on no more cells than this.
_MOST_CELLS = 1 << 24
_RANK_FOR_SCALE = 20
_EFFECTS_A_BLOCK = 10_000  # Their pairs of classes stay in the cache.


class TableModel:
    """Every usable column's effects and noise, found in one pass.

    Attributes:
        shrinkage: The part of every correlation that is not believed.
        evidence: Each column's chi-square, over its degrees of freedom.
    """

    def __init__(self, table: FeatureTable) -> None:
        assert table.target is not None
        self.inputs = Inputs(table)
        varying = self.inputs.varying
        self.contrasts = _CONTRASTS[table.target.kind](table.target, self.inputs)
        self._agreement = (
            None if table.cohorts is None else CohortAgreement(table.target.design, table.cohorts)
        )
        moments, self._trust = self._measure(table)
        self._moments = self.contrasts.settled(moments, self._trust)
        self.evidence = moments.explained * table.independent_samples / self.contrasts.freedom
        typical = np.median(moments.noise[varying]) if len(varying) else 1.0
        self._floor = self.contrasts.typical_share * max(typical, _LEAST_TYPICAL_NOISE)
        # Each cohort has correlations of its own, so pooling several makes none of them surer.
        n_samples = table.columns.n_samples / (1 if table.cohorts is None else len(np.unique(table.cohorts)))
        doubt = self.contrasts.doubt(n_samples) * len(varying) / (len(varying) + _HALF_WIDE)
        self.shrinkage = (doubt + _LEAST_SHRINKAGE) / (doubt + 1)

    def signals(self, columns: np.ndarray) -> np.ndarray:
        """[contrast, column]: each effect that is believed, over its noise."""
        effects, variances = self.contrasts.differences(
            self._moments.effects[:, columns], self._moments.variances[:, columns]
        )
        own_share = 1 - self.contrasts.typical_share
        return self._trust[columns] * effects / np.sqrt(own_share * variances + self._floor)

    def correlation_root(self, columns: np.ndarray) -> np.ndarray:
        """A row for each column. The product of two rows is the shrunken correlation of their noise."""
        stride = -(-self.inputs.n_samples * len(columns) // _MOST_CELLS)
        root = np.empty((len(columns), -(-self.inputs.n_samples // stride)), np.float32)

        def of_block(rows: np.ndarray) -> None:
            residuals = self.contrasts.residuals(self.inputs.read(columns[rows]), stride)
            squares = np.einsum("ij,ij->i", residuals, residuals)
            root[rows] = residuals * np.sqrt((1 - self.shrinkage) / (squares + 1e-12))[:, None]

        map_blocks(of_block, np.arange(len(columns)), self.inputs.n_samples, "Correlating features")
        return root

    @functools.cached_property
    def merits(self) -> np.ndarray:
        """How each column alone does in its best contrast, against the leading columns there."""
        n_blocks = 1 + self._moments.effects.size // _EFFECTS_A_BLOCK
        blocks = np.array_split(np.arange(len(self._trust)), n_blocks)
        strengths = np.concatenate(
            [np.abs(self.signals(block), dtype=np.float32, order="C") for block in blocks], axis=1
        )
        rank = min(_RANK_FOR_SCALE, len(self._trust))
        strengths /= np.partition(strengths, -rank, axis=1)[:, [-rank]] + 1e-6
        return strengths.max(axis=0)

    def _measure(self, table: FeatureTable) -> tuple[Moments, np.ndarray]:
        """The moments of every column, and the trust in it. A constant or excluded one has zeros."""
        inputs, n_features = self.inputs, table.columns.n_features
        empty = self.contrasts.moments(np.zeros((0, table.columns.n_samples)))
        moments = Moments(*(np.zeros((*part.shape[:-1], n_features)) for part in empty))
        spreads, agreement = np.zeros(n_features), np.ones(n_features)
        is_measured = table.codes.levels > 2

        def record(columns: np.ndarray, measured: Moments) -> None:
            for whole, part in zip(moments, measured, strict=True):
                whole[..., columns] = part

        def of_block(block: np.ndarray) -> None:
            values = table.columns.read(block)
            if (has_two_bins := ~is_measured[block]).any():
                is_measured[block[has_two_bins]] = _has_over_two_values(values[has_two_bins])
            rows, spreads[block] = inputs.prepared(values)
            record(block, self.contrasts.moments(rows))
            if self._agreement is not None:
                agreement[block] = self._agreement.trust(rows)

        map_blocks(of_block, inputs.varying, table.columns.n_samples, "Measuring features")
        evidence = moments.explained * table.independent_samples / self.contrasts.freedom
        is_measured[list(table.columns.categories)] = False
        trust = agreement
        if self.contrasts.trusts_spread:
            trust = agreement * trust_by_spread(table, spreads, is_measured, evidence)
        for shape in list(find_shapes(table, inputs, self.contrasts, moments.explained)):
            column = np.array([shape.column])
            inputs.shapes[shape.column] = shape.scores
            record(column, shape.moments)
            trust[column] = shape.trust
            if self._agreement is not None:
                trust[column] *= self._agreement.trust(inputs.read(column))
        return moments, trust


def _has_over_two_values(rows: np.ndarray) -> np.ndarray:
    """Whether each row is more than a yes or a no, as a sparse gene is and a mutation is not."""
    return ((rows > rows.min(axis=1, keepdims=True)) & (rows < rows.max(axis=1, keepdims=True))).any(axis=1)
