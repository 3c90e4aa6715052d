"""A target of unordered classes."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from kofn.errors import LimitError
from kofn.targets.target import Label, Target

MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """`values` has each sample's place in `labels`, which a subset of the samples keeps whole."""

    kind = "classes"

    values: np.ndarray
    labels: list[Label]

    @classmethod
    def of(cls, y: pd.Series) -> Self:
        places, distinct = pd.factorize(y.to_numpy(object), sort=True)
        if len(distinct) > MAX_CLASSES:
            raise LimitError(f"The target has {len(distinct):,} classes; the limit is {MAX_CLASSES:,}.")
        plain = [label.item() if isinstance(label, np.generic) else label for label in distinct]
        return cls(places, [label if isinstance(label, Label) else str(label) for label in plain])

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def strata(self) -> np.ndarray:
        return self.values

    @functools.cached_property
    def codes(self) -> np.ndarray:
        """Numbered by first appearance, so that the labels' spelling changes nothing."""
        return pd.factorize(self.values)[0]

    @property
    def design(self) -> np.ndarray:
        """Each class against the others. Two classes make one such column, for the second."""
        first = 1 if len(self.labels) == 2 else 0
        return (self.values[:, None] == np.arange(first, len(self.labels))).astype(float)

    @property
    def counts(self) -> dict[str, int]:
        sizes = zip(pd.unique(self.values), np.bincount(self.codes).tolist(), strict=True)
        return {str(self.labels[place]): size for place, size in sorted(sizes, key=lambda pair: -pair[1])}

    @property
    def outcomes(self) -> np.ndarray:
        return pd.Series(np.array(self.labels, object)[self.values]).infer_objects().to_numpy()

    def describe(self) -> str:
        return f"The target has {self.n_codes} classes."


def place_of(label: Label, labels: list[Label]) -> int:
    """Its place among `labels` as it is written, or else in another letter case; -1 if it has none."""
    if label in labels:
        return labels.index(label)
    return next((place for place, known in enumerate(labels) if _folded(known) == _folded(label)), -1)


def _folded(label: object) -> str:
    """Two studies may write one class as TRUE and as 1."""
    text = str(label).strip().casefold()
    return {"true": "1", "false": "0"}.get(text, text)
