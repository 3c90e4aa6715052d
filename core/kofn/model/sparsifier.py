"""The interface of a sparsifier."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kofn.model.problem import Problem


class Sparsifier(ABC):
    """Drops or reweights terms of order 2 and above."""

    name: ClassVar[str]

    @abstractmethod
    def sparsify(self, problem: Problem, *, seed: int) -> Problem:
        """Return a standalone problem with the same n, k, offset and linear terms."""
