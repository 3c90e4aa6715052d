"""A reference cohort that carries samples from another scale onto a panel's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement
from kofn.errors import InputError
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES, METHOD, Alignment
from kofn.panel.drift import Drift
from kofn.panel.encoding import Encoding
from kofn.panel.file import PanelFile
from kofn.panel.model import Model
from kofn.panel.own_scale import fit_own_scale
from kofn.panel.profile import Profile
from kofn.preprocess.applying import normalised
from kofn.preprocess.kinds import checked_kind
from kofn.preprocess.state import NormaliserState
from kofn.runtime.wording import counted, option

_MOST_SHIFT = 0.15
_CLEAR_MIXING = 0.4
_ONE_CLASS = (
    "The reference cohort looks like one class: the panel's features do not rise and fall together in it as "
    "they do where classes are mixed. Calibrating on one class spreads its samples over all the classes."
)


@dataclass(frozen=True)
class Calibration:
    """`profile` and `encoding` describe the reference cohort's own scale, by its predicted classes."""

    state: NormaliserState
    alignment: Alignment
    profile: Profile
    encoding: Encoding

    @classmethod
    def fit(cls, panel: PanelFile, reference: pd.DataFrame, measurement: Measurement) -> "Calibration":
        model = Model.of(panel)
        state = fit_own_scale(panel, reference, measurement)
        values = model.encoding.numbers(normalised(state, reference))
        measured = (~np.isnan(values)).sum(axis=0)
        if measured.min() < FEWEST_REFERENCE_SAMPLES:
            raise InputError(
                f"A reference cohort needs {FEWEST_REFERENCE_SAMPLES} samples with a value for each feature; "
                f"it has {measured.min()} for {model.encoding.owners[measured.argmin()]!r}."
            )
        alignment = Alignment.fit(model, panel.preprocessing.profile, values)
        called = model.predictor.as_target(model.predict(alignment.apply(values)))
        own = Encoding.fit(pd.DataFrame(values).rename(columns=str))[0]
        encoding = model.encoding.model_copy(update={"fill": own.fill, "scale": own.scale})
        return cls(state, alignment, Profile.fit(values, called, own.fill), encoding)

    def account(self, panel: PanelFile, values: np.ndarray, is_mixed: bool) -> list[str]:
        """What was done for these samples.

        Raises:
            InputError: The reference looks like one class, and nobody has said that it `is_mixed`.
        """
        reference = self.alignment.reference
        notes = [f"Calibrated on {counted(len(reference), 'reference sample')}. {METHOD}"]
        if is_mixed or (mixing := panel.preprocessing.mixture.mixing(reference)) >= _CLEAR_MIXING:
            return notes
        scored = {row.tobytes() for row in values}
        is_the_batch = len(panel.classifier.classes) == 2 and all(
            row.tobytes() in scored for row in reference
        )
        if is_the_batch or (mixing < 0 and panel.preprocessing.controls is not None):
            raise InputError(
                f"{_ONE_CLASS} Give a cohort that has all the classes, or {option('mixed', True)} if you "
                "know that this one does."
            )
        return [*notes, f"Warning: {_ONE_CLASS} Another platform can also blur that pattern."]


def is_on_own_scale(panel: PanelFile, reference: pd.DataFrame, measurement: Measurement) -> bool:
    """Whether the reference cohort differs from the training one only in its mix of patients."""
    fitted, state = panel.preprocessing, panel.preprocessing.normaliser
    if (
        fitted.controls is None
        or len(reference) < FEWEST_REFERENCE_SAMPLES
        or is_other_kind(panel, measurement)
    ):
        return False
    try:
        reference = reference if state is None else normalised(state, reference)
    except InputError:
        return False
    values, shift = fitted.encoding.numbers(reference), fitted.controls.shift(reference)
    if shift is None and values.shape[1] <= len(fitted.profile.shares) + 1:
        return False  # Some mix of classes would explain any offset of so few features.
    if shift is not None and shift > _MOST_SHIFT + 1 / np.sqrt(len(values)):
        return False
    drift = Drift.fit(fitted.profile, panel.input.n_samples, values, not panel.classifier.classes)
    return drift is not None and drift.is_none and not drift.leaves_different(fitted.profile, values).any()


def is_other_kind(panel: PanelFile, measurement: Measurement) -> bool:
    """Whether a kind is stated that the panel does not take as it comes."""
    kinds = panel.preprocessing.normaliser.kinds if panel.preprocessing.normaliser else {}
    own = {kinds.get(name, "as-is") for name in panel.features}
    stated = [measurement] if isinstance(measurement, str) else (measurement or {}).values()
    return any(checked_kind(kind) not in own for kind in stated)
