"""The textbook statistics that a report gives of a target. A kind of target overrides what differs for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from kofn.targets.scorer import Estimate
from kofn.targets.target import Label

# A predictor's ridge penalty counts for nothing on an input that is this many times as large.
UNPENALISED = 100


@dataclass(frozen=True)
class Association:
    """How one column goes with the outcome.

    Attributes:
        coefficient: For a rise of 1: a slope, or the log of a ratio.
        error: Its standard error; infinite where the samples allow no estimate.
        influence: How far each sample moves it, which gives the error where samples are related.
        directions: In words, for a negative and for a positive coefficient.
        difference: The column's mean on the outcome's upper side less that on its lower, if it has two sides.
    """

    coefficient: float
    error: float
    influence: np.ndarray
    directions: tuple[str, str]
    difference: float | None = None

    def estimate(self, groups: np.ndarray | None) -> Estimate:
        """With the error of whole groups, if that is the larger."""
        error = self.error
        if groups is not None:
            error = max(error, float(np.linalg.norm(np.bincount(groups, self.influence))))
        return Estimate.normal(self.coefficient, error)


@dataclass(frozen=True)
class Risks:
    """Each sample's stated risk of an `event`, for a decision curve.

    Attributes:
        shares: From the mask of the samples that are treated to the shares of the population that are
            treated and have the event, and that are treated and do not.
    """

    event: str
    stated: np.ndarray
    shares: Callable[[np.ndarray], tuple[float, float]]


@dataclass(frozen=True)
class Statistics:
    """As they are for a measured number. `positive` is the class that a test is for, if one was named.

    Attributes:
        effect: What `association` estimates.
        is_ratio: Whether that is the exponential of its coefficient.
        model: The model behind it, for captions and the methods.
    """

    effect: ClassVar[str] = "slope"
    is_ratio: ClassVar[bool] = False
    model: ClassVar[str] = "linear regression"

    target: Any
    positive: Label | None = None

    @property
    def remark(self) -> str:
        """What a reader of the markers' effects must know of this kind of target, if anything."""
        return ""

    def association(self, inputs: np.ndarray) -> Association:
        """Of the first column, beside the others. The columns are centred, and none is constant."""
        return least_squares(inputs, self.target.values, ("falls as outcome rises", "rises with outcome"))

    def outcome_groups(self) -> dict[str, np.ndarray]:
        """{a column of the table of the cohort: the mask of its samples}."""
        values = self.target.values
        median = np.median(values)
        return {
            f"outcome up to {median:.4g}": values <= median,
            f"outcome above {median:.4g}": values > median,
        }

    def events(self) -> tuple[int, str]:
        """The count that limits how many terms a model can have, and what is counted."""
        return len(self.target), "samples"

    def risks(self, predictor: Any, outputs: np.ndarray, recalibrate: bool = False) -> Risks | None:
        """What the predictor's `outputs` state for these samples; None if that is no risk to act on.

        To `recalibrate` is to fit their level and their slope to these very samples.
        """
        return None


def least_squares(inputs: np.ndarray, values: np.ndarray, directions: tuple[str, str]) -> Association:
    """The slope of `values` on the first of the centred `inputs`, beside the others."""
    others = np.column_stack([np.ones(len(inputs)), inputs[:, 1:]])
    both = np.column_stack([inputs[:, 0], values])
    weights, _, rank, _ = np.linalg.lstsq(others, both, rcond=None)
    column, outcome = (both - others @ weights).T
    spread = column @ column
    freedom = len(column) - rank - 1
    if freedom < 1 or np.isclose(spread / (inputs[:, 0] @ inputs[:, 0]), 0):
        return Association(0.0, np.inf, np.zeros(len(column)), directions)
    slope = column @ outcome / spread
    residuals = outcome - slope * column
    error = np.sqrt(residuals @ residuals / freedom / spread)
    return Association(float(slope), float(error), column * residuals / spread, directions)
