"""Interactions that the selection found, as further inputs of a linear model."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field

from kofn.matrices.encoding import Encoding
from kofn.runtime.parts import Part
from kofn.targets.formula import number, signed
from kofn.targets.target import Target

# A product of values is flat beyond this many standard deviations, so that one outlier cannot decide it.
_PRODUCT_REACH = 3


class Factor(Part):
    """(value - cut) / width, held between -1 and 1. The value is the sum of `columns` of the encoding."""

    columns: list[int] = Field(min_length=1)
    cut: float
    width: float = Field(gt=0)

    def values(self, filled: np.ndarray) -> np.ndarray:
        return ((filled[:, self.columns].sum(axis=1) - self.cut) / self.width).clip(-1, 1)


class InteractionTerm(Part):
    """The product of a factor for each of `features`. The model takes it less `centre`, over `scale`."""

    features: list[str]
    factors: list[Factor] = Field(min_length=2)
    centre: float
    scale: float = Field(gt=0)

    @classmethod
    def fit(cls, features: Sequence[str], encoding: Encoding, filled: np.ndarray, target: Target) -> Self:
        """The product of the features' sides of their medians, or of their values if that fits better."""
        sides = [_side_of_median(name, encoding, filled) for name in features]
        slopes = [
            Factor(columns=side.columns, cut=side.cut, width=_PRODUCT_REACH * _spread(side, filled))
            for side in sides
        ]
        design = target.design - target.design.mean(axis=0)
        terms = [cls._standardised(features, factors, filled) for factors in (sides, slopes)]
        return max(terms, key=lambda term: np.square(term.inputs(filled) @ design).sum())

    @classmethod
    def _standardised(cls, features: Sequence[str], factors: list[Factor], filled: np.ndarray) -> Self:
        product = _product(factors, filled)
        return cls(
            features=list(features), factors=factors, centre=product.mean(), scale=product.std() or 1.0
        )

    def inputs(self, filled: np.ndarray) -> np.ndarray:
        return (_product(self.factors, filled) - self.centre) / self.scale

    def expression(self, cells: Sequence[str]) -> str:
        """The product in a spreadsheet's syntax, given a cell for each column of the encoding."""
        factors = []
        for factor in self.factors:
            value = " + ".join(cells[column] for column in factor.columns)
            factors.append(f"MAX(-1, MIN(1, ({value}{signed(-factor.cut)}) / {number(factor.width)}))")
        return " * ".join(factors)


def _product(factors: list[Factor], filled: np.ndarray) -> np.ndarray:
    return np.prod([factor.values(filled) for factor in factors], axis=0)


def _spread(factor: Factor, filled: np.ndarray) -> float:
    return float(filled[:, factor.columns].sum(axis=1).std()) or 1.0


def _side_of_median(feature: str, encoding: Encoding, filled: np.ndarray) -> Factor:
    """-1 and 1 for the two most even parts of the training samples, as the scan for interactions cut them."""
    columns = [place for place, owner in enumerate(encoding.owners) if owner == feature]
    is_category = feature in encoding.categories
    values = filled[:, columns].argmax(axis=1) if is_category else filled[:, columns[0]]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return Factor(columns=columns, cut=0.0, width=1.0)
    last_low = np.argmin(abs(counts.cumsum()[:-1] - len(values) / 2))
    low, high = distinct[last_low : last_low + 2].tolist()
    if is_category:
        return Factor(columns=columns[high:], cut=0.5, width=0.5)
    return Factor(columns=columns, cut=(low + high) / 2, width=(high - low) / 2)
