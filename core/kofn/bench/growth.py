"""How a solver's time grows with the size of the problem, within one family."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

_LEAST_SECONDS = 1e-6
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Fit:
    """seconds = scale * exp(rate * n) + floor, fitted to the logarithms of the mean times at `sizes`.

    Attributes:
        rate_error: The standard error of `rate`.
        rate_interval: Its 95% interval, by Student's t.
        scatter: The factor by which a size's mean time typically lies off the curve.

    Example:
        >>> doubling = Fit(0.5, np.log(2), 1.0, (1, 2, 3), 0.0, (0.69, 0.7), 1.0)
        >>> doubling.seconds(np.array([3])).round(6).tolist()
        [5.0]
    """

    scale: float
    rate: float
    floor: float
    sizes: tuple[int, ...]
    rate_error: float
    rate_interval: tuple[float, float]
    scatter: float

    def seconds(self, n: np.ndarray) -> np.ndarray:
        """The curve at these sizes."""
        return self.scale * np.exp(self.rate * n) + self.floor


def is_one_family(runs: pd.DataFrame) -> bool:
    """As the spec declares, or else whether the instances' names differ only in their numbers."""
    if (declared := runs["one_family"].dropna()).size:
        return bool(declared.all())
    return len({re.sub(r"\d+", "", name) for name in runs["instance"].unique()}) == 1


def fit_growth(points: pd.DataFrame) -> Fit | None:
    """A size counts if every run there ended by itself, and with a proof if the solver gives proofs."""
    from scipy.optimize import least_squares
    from scipy.special import stdtrit

    whole = (points["answered"] == points["runs"]) & (points["cut_short"] == 0)
    if points["proved"].any() or points["bounded"].any():
        whole &= points["proved"] == 1
    sizes = points["n"][whole].to_numpy(float)
    if len(sizes) < 3:
        return None
    logs = np.log(points["time"][whole].to_numpy(float).clip(_LEAST_SECONDS))
    rate, log_scale = np.polyfit(sizes, logs, 1)
    floor = 0.0
    # Without the floor, a solver's fixed costs would make its growth look slower than it is. It is fitted
    # only if two sizes rise clearly above it, since one would leave the rate undetermined.
    if len(sizes) > 3 and logs[-2:].min() > logs[:2].mean() + np.log(2):
        fitted = least_squares(
            lambda x: np.logaddexp(x[0] + x[1] * sizes, x[2]) - logs, [log_scale, rate, logs.min() - 1]
        )
        log_scale, rate, log_floor = fitted.x
        floor = np.exp(log_floor) if log_floor > logs.min() + np.log(_NEGLIGIBLE) else 0.0

    growing = np.exp(log_scale + rate * sizes)
    share = growing / (growing + floor)
    jacobian = np.column_stack([share, share * sizes, 1 - share] if floor else [share, share * sizes])
    freedom = len(sizes) - jacobian.shape[1]
    deviation = np.sqrt(np.square(np.log(growing + floor) - logs).sum() / freedom)
    error = float(deviation * np.linalg.norm(np.linalg.pinv(jacobian)[1]))
    reach = stdtrit(freedom, 0.975) * error
    interval = float(rate - reach), float(rate + reach)
    return Fit(
        float(np.exp(log_scale)), float(rate), float(floor), tuple(map(int, sizes)), error, interval,
        float(np.exp(deviation)),
    )  # fmt: skip
