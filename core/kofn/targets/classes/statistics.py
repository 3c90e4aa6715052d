"""Odds ratios, and what else a report tells of classes."""

from typing import ClassVar

import numpy as np

from kofn.targets.classes.decision import Decision
from kofn.targets.classes.logistic import fit_logistic
from kofn.targets.classes.predictor import Classifier
from kofn.targets.statistics import UNPENALISED, Association, Risks, Statistics, least_squares

_MOST_STEPS = 100
_SMALL_STEP = 1e-5
_LONGEST_STEP = 2.0
_LEAST_RISK = 1e-9


class ClassStatistics(Statistics):
    effect: ClassVar[str] = "odds ratio"
    is_ratio: ClassVar[bool] = True
    model: ClassVar[str] = "Firth's logistic regression"

    def association(self, inputs: np.ndarray) -> Association:
        """One class against the rest: the positive one, the rarer of two, or where the column stands out."""
        labels = self.target.labels
        place = Decision.of(self.target).for_population(labels, self.positive, None).positive
        if place is None:
            place = self._rarer() if len(labels) == 2 else self._standing_out(inputs[:, 0])
        members = self.target.values == place
        side = f"{labels[place]} vs rest" if len(labels) > 2 else labels[place]
        directions = (f"lower in {side}", f"higher in {side}")
        if members.all() or not members.any():
            return Association(0.0, np.inf, np.zeros(len(inputs)), directions)
        sides = np.column_stack([members - members.mean(), inputs[:, 1:]])
        difference = least_squares(sides, inputs[:, 0], directions).coefficient
        return Association(*firth(inputs, members), directions, difference)

    def outcome_groups(self) -> dict[str, np.ndarray]:
        return {str(label): self.target.values == place for place, label in enumerate(self.target.labels)}

    def events(self) -> tuple[int, str]:
        counts = self.target.counts
        rarest = min(counts, key=counts.__getitem__)
        return counts[rarest], f"samples of the smallest class ({rarest})"

    def risks(self, predictor: Classifier, outputs: np.ndarray, recalibrate: bool = False) -> Risks | None:
        """Of the positive class, at the prevalence for which the probabilities hold."""
        from scipy import special  # Predicting need not wait for it.

        place = predictor.decision.positive
        members = self.target.values == place
        if place is None or not members.any():
            return None
        prevalence = predictor.decision.mix[place]
        stated = outputs[:, place]
        if recalibrate:
            inputs = UNPENALISED * special.logit(stated.clip(_LEAST_RISK, 1 - _LEAST_RISK))[:, None]
            (weights,), (intercept,) = fit_logistic(inputs, members[None])
            stated = special.expit(inputs @ weights + intercept + special.logit(prevalence))

        def shares(is_treated: np.ndarray) -> tuple[float, float]:
            return prevalence * is_treated[members].mean(), (1 - prevalence) * is_treated[~members].mean()

        return Risks(str(predictor.positive), stated, shares)

    def _rarer(self) -> int:
        return int(np.bincount(self.target.values, minlength=2).argmin())

    def _standing_out(self, column: np.ndarray) -> int:
        sizes = np.bincount(self.target.values)
        spreads = np.sqrt(sizes * (len(column) - sizes)).clip(min=1)
        return int(np.argmax(abs(np.bincount(self.target.values, column)) / spreads))


def firth(inputs: np.ndarray, members: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The first column's log odds ratio, its standard error, and each sample's influence on it.

    Firth's (1993) penalty keeps it finite where a marker separates the classes, as chosen ones often do.
    """
    design = np.vstack([inputs.T, np.ones(len(inputs))])
    point = np.zeros(len(design))
    for _ in range(_MOST_STEPS):
        probabilities = (1 + np.tanh(point @ design / 2)) / 2
        weights = probabilities * (1 - probabilities)
        covariance = np.linalg.pinv((design * weights) @ design.T, hermitian=True)
        pulls = covariance @ design
        leverages = weights * (pulls * design).sum(axis=0)
        residuals = members - probabilities + leverages * (0.5 - probabilities)
        # The penalty adds its leverage to each sample's weight. Without that, steps can swing for ever.
        curvature = (design * (weights * (1 + leverages))) @ design.T
        step = np.linalg.lstsq(curvature, design @ residuals, rcond=None)[0]
        if abs(step).max() < _SMALL_STEP:
            break
        point += step / max(1.0, abs(step).max() / _LONGEST_STEP)
    return float(point[0]), float(np.sqrt(covariance[0, 0])), pulls[0] * residuals
