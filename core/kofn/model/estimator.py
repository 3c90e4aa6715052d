"""The interface of an estimator of information."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

if TYPE_CHECKING:
    from kofn.model.objective import Candidates


class Information(Protocol):
    """Estimates in bits, with one entry for each row of `kofn.all_subsets(n, order)`."""

    def about_label(self, order: int) -> np.ndarray:
        """I(f_S; y) for every subset S of 1, 2 or 3 candidates."""

    def between_pairs(self) -> np.ndarray:
        """I(f_i; f_j) for every pair of candidates."""


class Estimator(ABC):
    """Estimates information for the objectives that read `Candidates.information`.

    A plugin offers one through `register_estimators`, and users name it as `estimator`.

    Attributes:
        scans_interactions: Whether a selection with it scans for interactions, unless `scan_work` says.

    Example:
        >>> kofn.available("estimator")
        ['binned', 'blend']
    """

    name: ClassVar[str]
    scans_interactions: ClassVar[bool] = True

    @abstractmethod
    def estimate(self, candidates: "Candidates") -> Information:
        """Return the estimates for these candidates. They may not depend on `candidates.k`."""
