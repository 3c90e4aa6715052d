"""Cox's partial likelihood, with Efron's handling of tied times."""

import numpy as np

from kofn.targets.likelihood import Likelihood

# Of the highest hazard. A sum over those at risk is a difference of two sums, and is mere rounding below it.
_LEAST_TOTAL_WITH_ENTRY = 1e-10


class RiskSets(Likelihood):
    """Who is followed at each event: after their `entry`, and up to their `time` (Andersen and Gill 1982).

    `risk` is always the log of each sample's relative hazard.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, entry: np.ndarray) -> None:
        self.n_events = int(event.sum())
        self._event = event
        self._order = np.lexsort((~event, time))  # At one time, the events come first.
        self.times, tied = np.unique(time[event], return_counts=True)
        self._starts = np.searchsorted(time[self._order], self.times)
        self._ends = self._starts + tied
        # For each event: its time, and how much of the tied events is taken to have left before it.
        self._group = np.repeat(np.arange(len(tied)), tied)
        self._gone = (np.arange(tied.sum()) - np.repeat(tied.cumsum() - tied, tied)) / tied[self._group]
        self._times_reached = np.searchsorted(self.times, time, "right")
        self._times_missed = np.searchsorted(self.times, entry, "right")
        late = np.flatnonzero(self._times_missed)
        self._late = late[np.argsort(entry[late], kind="stable")]
        self._first_waiting = np.searchsorted(entry[self._late], self.times)
        self._least_total = _LEAST_TOTAL_WITH_ENTRY if len(late) else 1e-300

    def loss(self, risk: np.ndarray) -> float:
        """The negative log partial likelihood."""
        risk = risk - risk.max()
        return float(np.log(self._totals(risk)).sum() - risk[self._event].sum())

    def residuals(self, risk: np.ndarray) -> np.ndarray:
        """Events less those expected: the gradient of the log partial likelihood in `risk`."""
        risk = risk - risk.max()
        return self._event - np.exp(risk) * self._while_at_risk(1 / self._totals(risk))

    def gradient_by_sample(self, risk: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Samples x columns: each sample's part in the gradient in the coefficients (score residuals)."""
        risk = risk - risk.max()
        totals, tied = self._totals(risk), self._by_time(np.ones(len(self._group)))
        parts = inputs * self.residuals(risk)[:, None]
        for part, means in zip(parts.T, self._moments(risk, inputs)[1].T, strict=True):
            part -= self._event * np.append(0, self._by_time(means) / tied)[self._times_reached]
            part += np.exp(risk) * self._while_at_risk(means / totals)
        return parts

    def information(self, risk: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """The Hessian of `loss` in the coefficients of the columns of `inputs`."""
        expected, means = self._moments(risk, inputs)
        return (inputs.T * expected) @ inputs - means.T @ means

    def score_statistics(self, inputs: np.ndarray) -> np.ndarray:
        """The z of each column's score test, in a model of that column alone. A constant has 0."""
        null, inputs = np.zeros(len(inputs)), inputs - inputs.mean(axis=0)
        expected, means = self._moments(null, inputs)
        variances = expected @ inputs**2 - (means**2).sum(axis=0)
        return (self._event - expected) @ inputs / np.sqrt(np.where(variances > 1e-12, variances, np.inf))

    def cumulative_hazard(self, risk: np.ndarray) -> np.ndarray:
        """At each of `times`, for a sample whose risk is 0."""
        return self._by_time(1 / self._totals(risk - risk.max())).cumsum() * np.exp(-risk.max())

    def _moments(self, risk: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's expected events, and the columns' means among those at risk at each event."""
        risk = risk - risk.max()
        means = self._sums(inputs * np.exp(risk)[:, None]) / self._totals(risk)[:, None]
        return self._event - self.residuals(risk), means

    def _totals(self, risk: np.ndarray) -> np.ndarray:
        return self._sums(np.exp(risk)[:, None])[:, 0].clip(min=self._least_total)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """Events x columns: the sums over those at risk."""
        tails = _tail_sums(values[self._order])
        gone = self._gone[:, None]
        sums = (1 - gone) * tails[self._starts[self._group]] + gone * tails[self._ends[self._group]]
        if len(self._late):
            sums -= _tail_sums(values[self._late])[self._first_waiting[self._group]]
        return sums

    def _while_at_risk(self, of_events: np.ndarray) -> np.ndarray:
        """For each sample, the sum over the events at which it was at risk."""
        whole, spared = (np.append(0, self._by_time(each)) for each in (of_events, of_events * self._gone))
        up_to = whole.cumsum()
        return (
            up_to[self._times_reached] - up_to[self._times_missed] - self._event * spared[self._times_reached]
        )

    def _by_time(self, of_events: np.ndarray) -> np.ndarray:
        return np.bincount(self._group, of_events, len(self.times))


def _tail_sums(values: np.ndarray) -> np.ndarray:
    """The sum from each row to the last, and then a row of zeros."""
    tails = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values[::-1], axis=0, out=tails[-2::-1])
    return tails
