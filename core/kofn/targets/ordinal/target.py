"""A target of ordered levels."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.wording import few, listed, option
from kofn.targets.classes.target import Classes, place_of
from kofn.targets.ordinal.cumulative_logit import CumulativeLogit
from kofn.targets.target import Label


@dataclass(frozen=True, eq=False)
class Ordinal(Classes):
    """`labels` run from the lowest level to the highest.

    Example:
        >>> target = Ordinal.of(pd.Series(["mild", "none", "severe", "mild"]), ["none", "mild", "severe"])
        >>> target.counts, target.design.ravel().tolist()
        ({'none': 1, 'mild': 2, 'severe': 1}, [0.0, -0.75, 0.75, 0.0])
    """

    kind = "ordinal"
    ends = ("low levels", "high levels")

    @classmethod
    def of(cls, y: pd.Series, order: Sequence[Label] | None = None) -> Self:
        """Without an `order`, the labels must have their own, as numbers and ordered categories do."""
        classes = Classes.of(y)
        if order is None and getattr(y.dtype, "ordered", False):
            order = y.cat.categories.tolist()
        if order is None:
            if y.dtype.kind not in "biuf":
                raise InputError(
                    f"List {few(classes.labels, 10)} from low to high with {option('order')} when you load "
                    "them, or give them as an ordered pandas Categorical."
                )
            return cls(classes.values, classes.labels)
        places = np.array([place_of(label, list(order)) for label in classes.labels])
        if (places < 0).any():
            unlisted = [label for label, place in zip(classes.labels, places, strict=True) if place < 0]
            raise InputError(
                f"{y.name!r} holds {few(unlisted, 10)}, and {option('order')} lists only {few(order, 10)}. "
                "List every level, from low to high, or empty the cells that are none."
            )
        present, ranks = np.unique(places, return_inverse=True)
        return cls(ranks[classes.values], [order[place] for place in present])

    @functools.cached_property
    def likelihood(self) -> CumulativeLogit:
        return CumulativeLogit(self.values)

    @property
    def design(self) -> np.ndarray:
        """The null model's residual: the share of the samples below each one, less the share above."""
        shares = np.bincount(self.values) / len(self)
        return (2 * shares.cumsum() - shares - 1)[self.values, None]

    @property
    def counts(self) -> dict[str, int]:
        sizes = np.bincount(self.values).tolist()
        return {str(self.labels[place]): size for place, size in enumerate(sizes) if size}

    def outcome_in_words(self, row: int) -> str:
        return str(self.labels[self.values[row]])

    def describe(self) -> str:
        return f"The target is ordinal, from low to high: {listed(list(self.counts), 12)}."
