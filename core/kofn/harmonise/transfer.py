"""From a reference cohort to the map that brings its scale to a panel's. No label of that cohort is used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement
from kofn.errors import InputError
from kofn.harmonise.drift import Drift
from kofn.harmonise.kinds import is_other_kind, own_normaliser
from kofn.harmonise.quantile_mapping import QuantileMapping
from kofn.harmonise.scale import Controls, TrainingScale, moments
from kofn.preprocess.applying import normalised
from kofn.preprocess.state import NormaliserState
from kofn.runtime.wording import counted, few

# Fewer give ranks in steps of more than 5%.
FEWEST_REFERENCE_SAMPLES = 20

# In standard deviations, beyond what chance gives: a smaller shift of the controls hardly moves a call.
_MOST_SHIFT = 0.15
# Undoing the log of amounts that vary twofold adds a skew of about 1.5, and chance a tenth of that.
_MOST_SKEW_CHANGE = 0.5


@dataclass(frozen=True)
class Transfer:
    """Changes no more than differs. It is fixed by the reference, so it treats each new sample alone.

    Attributes:
        normaliser: What preprocesses samples on the reference's scale.
        mapping: For the features that differ in a way of their own.
        drift: The offset and factor that the features share. None if each has its own scale.
    """

    scale: TrainingScale
    normaliser: NormaliserState | None
    mapping: QuantileMapping
    drift: Drift | None

    @classmethod
    def fit(
        cls,
        scale: TrainingScale,
        n_training: int,
        reference: pd.DataFrame,
        measurement: Measurement,
        classify: Callable[[np.ndarray], np.ndarray] | None,
    ) -> Self:
        """`classify` gives the class of each row of values on the panel's scale, if the target is classes."""
        drift = None
        if not is_other_kind(scale, measurement):
            drift = _shared_drift(scale, n_training, reference, is_ordered=classify is None)
        if drift is not None:
            return cls._with(scale, scale.normaliser, reference, drift.shares.clip(1e-3), drift)
        normaliser = own_normaliser(scale, reference, measurement)
        transfer = cls._with(scale, normaliser, reference, scale.profile.shares, None)
        if classify is None:
            return transfer
        return replace(transfer, mapping=transfer.mapping.with_estimated_mix(classify))

    def for_features(self, scale: TrainingScale, reference: pd.DataFrame, measurement: Measurement) -> Self:
        """The same treatment, for other features of the same training samples."""
        normaliser = scale.normaliser if self.drift else own_normaliser(scale, reference, measurement)
        return self._with(scale, normaliser, reference, self.mapping.shares, self.drift)

    @classmethod
    def _with(
        cls,
        scale: TrainingScale,
        normaliser: NormaliserState | None,
        reference: pd.DataFrame,
        shares: np.ndarray,
        drift: Drift | None,
    ) -> Self:
        values = scale.encoding.numbers(normalised(normaliser, reference))
        return cls(scale, normaliser, QuantileMapping(scale.profile, values, shares), drift)

    @property
    def is_mapped(self) -> np.ndarray:
        """Which columns have their ranks mapped."""
        if self.drift is None:
            return np.ones(self.mapping.reference.shape[1], bool)
        return self.drift.leaves_different(self.scale.profile, self.mapping.reference)

    @property
    def changes_nothing(self) -> bool:
        return self.drift is not None and self.drift.is_none and not self.is_mapped.any()

    def apply(self, values: np.ndarray) -> np.ndarray:
        """From the numbers that `normaliser` gives to the panel's scale."""
        if self.drift is None:
            return self.mapping.apply(values)
        undone = np.where(self.scale.profile.coded, values, self.drift.undone(values))
        is_mapped = self.is_mapped
        return np.where(is_mapped, self.mapping.apply(values), undone) if is_mapped.any() else undone

    def check_size(self) -> None:
        measured = (~np.isnan(self.mapping.reference)).sum(axis=0)
        if measured.min() < FEWEST_REFERENCE_SAMPLES:
            raise InputError(
                f"A reference cohort needs {FEWEST_REFERENCE_SAMPLES} samples with a value for each feature; "
                f"it has {measured.min()} for {self.scale.encoding.owners[measured.argmin()]!r}."
            )

    def check_mixing(self, slope: float) -> list[str]:
        """As `Mixture.check`. A reference of one class does harm only where all ranks are mapped."""
        if self.drift is not None:
            return []
        profile = self.scale.profile
        return self.scale.mixture.check(self.mapping.reference, profile.quantiles, profile.shares, slope)

    def describe(self) -> str:
        size = counted(len(self.mapping.reference), "reference sample")
        words = f"Calibrated on {size}, allowing for their mix of patients. No label of theirs was used."
        if self.drift is None:
            return f"{words} Each feature was aligned by mapping its ranks to the training values."
        if self.drift.is_none:
            words += " The cohort is on the panel's scale, and was left as it is."
        else:
            words += (
                f" Its values run as {self.drift.offset:.3g} + {self.drift.slope:.3g} times the training "
                "ones in all features alike, and were aligned by undoing that."
            )
        exceptions = np.array(self.scale.encoding.owners)[self.is_mapped]
        if len(exceptions):
            words += f" The exceptions are {few(exceptions)}, whose ranks were mapped to the training values."
        return words


def shift_warning(scale: TrainingScale, logs: pd.DataFrame) -> str:
    """What to say of a batch whose means have moved; "" if they have not."""
    if len(logs) < FEWEST_REFERENCE_SAMPLES:
        return ""
    shift = scale.controls.shift(logs) if scale.controls else None
    if shift is not None:
        words = (
            f"Warning: this batch is shifted. Features that do not follow the outcome lie {shift:.1f} "
            "standard deviations from their training means, which biases the calls."
        )
    else:
        inputs = scale.encoding.standardised(scale.encoding.numbers(logs))
        shift = float(np.median(abs(inputs.mean(axis=0))))
        words = (
            f"The panel's features lie {shift:.1f} standard deviations from their training means. Either the "
            "patients differ, or this batch is shifted, which would bias the calls. Only features outside "
            "the panel could tell which."
        )
    return words if _matters(shift, len(logs)) else ""


def _matters(shift: float | None, n_samples: int) -> bool:
    return shift is not None and bool(shift > _MOST_SHIFT + 1 / np.sqrt(n_samples))


def _shared_drift(
    scale: TrainingScale, n_training: int, reference: pd.DataFrame, is_ordered: bool
) -> Drift | None:
    """The one offset and factor, if there is one, between the reference and the training samples."""
    if scale.controls is None:
        return None
    try:
        logs = normalised(scale.normaliser, reference)
    except InputError:  # It is not the kind of measurement that the training samples were.
        return None
    are_few = len(scale.encoding.owners) <= len(scale.profile.shares) + 1
    if are_few and scale.controls.shift(logs) is None:
        return None  # Some mix of classes would explain any offset of so few features.
    drift = Drift.fit(scale, n_training, logs, is_ordered)
    if drift is None or (drift.is_none and _matters(scale.controls.shift(logs), len(logs))):
        return None
    if scale.controls.moments is None:  # Version 2 maps all ranks if anything differs.
        differs = drift.leaves_different(scale.profile, scale.encoding.numbers(logs)).any()
        return None if differs or not drift.is_none else drift
    if not drift.is_none and _is_bent(scale.controls, logs):
        return None
    return drift if is_ordered or _is_believable(drift.shares, scale, logs) else None


def _is_bent(controls: Controls, logs: pd.DataFrame) -> bool:
    """Whether the controls' skew has changed, as it does between logs and amounts and on no straight line."""
    assert controls.moments is not None
    changes = pd.Series(moments(controls.values(logs))[2] - controls.moments[2])
    return bool(abs(changes.mean()) > _MOST_SKEW_CHANGE)


def _is_believable(shares: np.ndarray, scale: TrainingScale, logs: pd.DataFrame) -> bool:
    """A shift of the markers looks like one class. Where no control vouches for it, correlations decide."""
    controls = scale.controls
    assert controls is not None
    # Controls around zero stay as they are when the values are centred or negated.
    if controls.shift(logs) is not None and np.median(abs(controls.centre) / controls.scale) > _MOST_SHIFT:
        return True
    values = scale.encoding.numbers(logs)
    profile = scale.profile
    is_one_class = 1 - shares @ shares < (1 - profile.shares @ profile.shares) / 2
    return not (is_one_class and scale.mixture.is_plainly_mixed(values, profile.quantiles, profile.shares))
