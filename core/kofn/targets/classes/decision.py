"""How a classifier's outputs become probabilities in a population, and calls."""

import math
from typing import Self

import numpy as np
from pydantic import Field

from kofn.errors import InputError
from kofn.runtime.checks import checked_share
from kofn.runtime.parts import Part
from kofn.runtime.wording import counted, few, option
from kofn.targets.classes.target import Classes, place_of
from kofn.targets.predictor import OperatingPoint
from kofn.targets.target import Label

# Words that by themselves say which of two classes is the positive one.
_NEGATIVE = {"0", "no", "negative", "neg", "control", "normal", "healthy", "benign"}
_POSITIVE = {"1", "yes", "positive", "pos", "case", "malignant"}
_ROUNDING = 1e-9  # It must not move the sample that sets the cut-off across it.


class Decision(Part):
    """A classifier's outputs treat all classes as equally common; this carries them to a population.

    Attributes:
        mix: Each class's share of the population for which probabilities hold.
        positive: The place of the class that a test is for, if one was named or is plain.
        threshold: The least `evidence` for that class at which it is called. Without one, the class with the
            largest output is called, so that a rare class is recalled as well as a common one.
    """

    mix: list[float]
    positive: int | None = Field(default=None, ge=0)
    threshold: float | None = Field(default=None, ge=0, le=1)

    @classmethod
    def of(cls, target: Classes) -> Self:
        """For the training samples' own mix."""
        mix = np.bincount(target.values, minlength=len(target.labels)) / len(target)
        return cls(mix=mix.tolist(), positive=plain_positive(target.labels))

    def require_positive(self, labels: list[Label], needed_by: str) -> int:
        if self.positive is None:
            raise InputError(
                f"{option(needed_by)} needs the class that the test is for. Name one of {few(labels, 10)}, "
                f"as in {option('positive', labels[0])}."
            )
        return self.positive

    def for_population(self, labels: list[Label], positive: Label | None, prevalence: float | None) -> Self:
        """With a prevalence, the other classes share the rest as they did."""
        decision = self
        if positive is not None and (place := place_of(positive, labels)) != self.positive:
            if place < 0:
                raise InputError(f"{option('positive', positive)} is none of the classes {few(labels, 10)}.")
            if self.threshold is not None:
                raise InputError(f"The panel's cut-off is for another class than {positive!r}.")
            decision = self.model_copy(update={"positive": place})
        if prevalence is None:
            return decision
        place = decision.require_positive(labels, "prevalence")
        share = checked_share("prevalence", prevalence)
        mix = np.array(self.mix) * (1 - share) / (1 - self.mix[place])
        mix[place] = share
        return decision.model_copy(update={"mix": mix.tolist()})

    def deciding_samples(self, point: OperatingPoint, target: Classes) -> np.ndarray:
        """The mask of the samples that set a cut-off: cases for sensitivity, and the rest for specificity."""
        is_positive = target.values == self.require_positive(target.labels, point.metric)
        members = is_positive if point.metric == "sensitivity" else ~is_positive
        needed = math.ceil(point.level / (1 - point.level) - _ROUNDING)
        if members.sum() < needed:
            raise InputError(
                f"A {point.metric} of {point.level:g} takes {counted(needed, 'sample')} of the class that it "
                f"is measured in, and there are {members.sum():,}. Lower {option(point.metric)}."
            )
        return members

    def with_cut_off(self, point: OperatingPoint, outputs: np.ndarray, target: Classes) -> Self:
        """A new sample takes any rank among n held-out ones alike, so the rank (n + 1) x level holds."""
        sign = 1 if point.metric == "specificity" else -1
        evidence = np.sort(sign * self.evidence(outputs)[self.deciding_samples(point, target)])
        rank = min(len(evidence), math.ceil((len(evidence) + 1) * point.level - _ROUNDING))
        threshold = np.clip(sign * (evidence[rank - 1] + _ROUNDING), 0, 1)
        return self.model_copy(update={"threshold": float(threshold)})

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        weighted = outputs * np.array(self.mix)
        return weighted / weighted.sum(axis=1, keepdims=True)

    def evidence(self, outputs: np.ndarray) -> np.ndarray:
        """The probability of the positive class if half of the population had it."""
        assert self.positive is not None
        mix = np.array(self.mix) / (1 - self.mix[self.positive])
        mix[self.positive] = 1
        return outputs[:, self.positive] / (outputs * mix).sum(axis=1)

    def calls(self, outputs: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return outputs.argmax(axis=1)
        assert self.positive is not None
        others = np.where(np.arange(outputs.shape[1]) == self.positive, -1, outputs)
        return np.where(self.evidence(outputs) >= self.threshold, self.positive, others.argmax(axis=1))

    @property
    def cut_off(self) -> float | None:
        """The least probability of the positive class at which it is called, where one number says that."""
        if self.positive is None or (self.threshold is None and len(self.mix) > 2):
            return None
        threshold = 0.5 if self.threshold is None else self.threshold
        share = self.mix[self.positive]
        return threshold * share / (threshold * share + (1 - threshold) * (1 - share))


def plain_positive(labels: list[Label]) -> int | None:
    if len(labels) != 2 or place_of("2", labels) >= 0:  # With 1 and 2, either may be the cases.
        return None
    votes = {place_of(word, labels) for word in _POSITIVE} | {
        1 - place_of(word, labels) for word in _NEGATIVE
    }
    votes &= {0, 1}
    return votes.pop() if len(votes) == 1 else None
