"""The interface of an objective, and what it is given.

A part is a small class with a `name`. Its typed constructor arguments are its options, and the first
line of its docstring is its description in `kofn plugins`.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol

import numpy as np

from kofn.model.estimator import Information
from kofn.model.hamiltonian import Hamiltonian


class Candidates(Protocol):
    """What an `Objective` gets. All but `n` and `k` is computed when first read."""

    @property
    def n(self) -> int:
        """The number of candidate features."""

    @property
    def k(self) -> int:
        """How many will be chosen."""

    @property
    def values(self) -> np.ndarray:
        """Samples x candidates, as floats, with missing cells filled."""

    @property
    def codes(self) -> np.ndarray:
        """Samples x candidates, as bin numbers."""

    @property
    def y(self) -> np.ndarray:
        """Each sample's class number. Only for an objective that `needs_labels`."""

    @property
    def information(self) -> Information:
        """The estimates of the estimator that the user chose."""


class Objective(ABC):
    """Writes the worth of every choice of candidates as an energy; lower is better."""

    name: ClassVar[str]
    needs_labels: ClassVar[bool] = True

    @abstractmethod
    def build(self, candidates: Candidates) -> Hamiltonian:
        """Return a Hamiltonian with one variable for each candidate, in order."""
