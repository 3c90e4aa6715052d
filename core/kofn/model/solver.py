"""The interface of a solver."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kofn.model.problem import Answer, Problem


class Solver(ABC):
    """Turns a problem into a selection. Call it through `kofn.solve`.

    Attributes:
        max_order: The highest order that it takes, or None for any. Higher terms arrive reduced.
        keeps_k: Whether it holds the count itself. If not, k arrives as a penalty.
    """

    name: ClassVar[str]
    max_order: int | None = None
    keeps_k: bool = True

    def default_pool_size(self) -> int | None:
        """The variables to screen a table down to, if the usual 90 of third order are too many for it."""
        return None

    def prepare(self, problem: Problem) -> None:  # noqa: B027
        """Import the SDK or compile what `problem` needs. This runs before the clock starts."""

    @abstractmethod
    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        """Return the best selection found within `time_limit` seconds, or raise `SolverError`."""
