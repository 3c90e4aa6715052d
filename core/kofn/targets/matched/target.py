"""Two classes, in pairs or matched sets."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.errors import InputError
from kofn.runtime.wording import counted, few, option
from kofn.targets.classes.decision import Decision
from kofn.targets.classes.target import Classes
from kofn.targets.matched.conditional import ConditionalLikelihood, in_mixed_set
from kofn.targets.target import Label


@dataclass(frozen=True, eq=False)
class Matched(Classes):
    """A sample is compared only with those of the other class in its own set.

    Attributes:
        sets: Each sample's set, as a number from 0.
        column: The name of the column of sets.

    Example:
        >>> target = Matched.of(pd.Series(list("abbaa")), pd.Series([1, 1, 2, 2, 3]))
        >>> target.n_mixed_sets, target.within_sets(np.array([[1.0, 3, 8, 8, 5]])).tolist()
        (2, [[-1.0, 1.0, 0.0, 0.0, 0.0]])
    """

    kind = "matched"

    sets: np.ndarray
    column: str

    @classmethod
    def of(cls, y: pd.Series, sets: pd.Series | None = None) -> Self:
        if sets is None:
            raise InputError(f"A matched study needs each sample's set. Name them with {option('match')}.")
        classes = Classes.of(y)
        if len(classes.labels) != 2:
            raise InputError(
                f"{option('match')} compares two classes, and {y.name!r} has {few(classes.labels, 5)}. To "
                f"keep each set in one fold, give {option('group', sets.name)} in its place."
            )
        target = cls.within(classes, sets)
        if not target.n_mixed_sets:
            raise InputError(
                f"No set of {sets.name!r} holds both {few(classes.labels)}, so there is nothing to compare. "
                f"For repeated samples with one label, give {option('group', sets.name)} in its place."
            )
        return target

    @classmethod
    def within(cls, classes: Classes, sets: pd.Series) -> Self:
        return cls(classes.values, classes.labels, pd.factorize(sets)[0], str(sets.name))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], sets=pd.factorize(self.sets[rows])[0])

    def with_cases(self, positive: Label | None) -> Self:
        """With the cases as its second class: the `positive` one, or else the plain or the rarer one."""
        decision = Decision.of(self).for_population(self.labels, positive, None)
        place = np.argmin(decision.mix) if decision.positive is None else decision.positive
        return self if place == 1 else replace(self, values=1 - self.values, labels=self.labels[::-1])

    @functools.cached_property
    def likelihood(self) -> ConditionalLikelihood:
        return ConditionalLikelihood(self.values == 1, self.sets)

    @property
    def n_mixed_sets(self) -> int:
        """The sets that hold both classes."""
        return len(np.unique(self.sets[in_mixed_set(self.values == 1, self.sets)]))

    @property
    def n_differences(self) -> int:
        """The samples, less one for each set's mean."""
        return len(self) - int(self.sets.max()) - 1

    def within_sets(self, rows: np.ndarray) -> np.ndarray:
        return rows - (self._averaging @ rows.T).T[:, self.sets]

    def describe(self) -> str:
        return (
            f"The two classes are compared within {counted(self.n_mixed_sets, 'matched set')} of "
            f"{self.column!r}. The AUC counts only pairs from one set."
        )

    @functools.cached_property
    def _averaging(self) -> sparse.csr_array:
        shares = 1 / np.bincount(self.sets)[self.sets]
        return sparse.csr_array((shares, (self.sets, np.arange(len(self)))))
