"""A reference cohort that carries samples from another scale onto a panel's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.matrices.frames import to_matrix
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES, METHOD, Alignment, Profile
from kofn.panel.encoding import Encoding
from kofn.panel.file import PanelFile
from kofn.panel.model import Model
from kofn.preprocess.detection import countable_columns, judge, sampled
from kofn.preprocess.normaliser import Normaliser
from kofn.runtime.wording import counted

_ONE_CLASS = (
    "The reference cohort looks like one class: the panel's features do not rise and fall together in it as "
    "they do where classes are mixed. Calibrating on one class spreads its samples over all the classes."
)


@dataclass(frozen=True)
class Calibration:
    """`profile` and `encoding` describe the reference cohort's own scale, by its predicted classes."""

    normaliser: Normaliser | None
    alignment: Alignment
    profile: Profile
    encoding: Encoding

    @classmethod
    def fit(cls, panel: PanelFile, reference: pd.DataFrame) -> "Calibration":
        model = Model(panel.preprocessing.encoding, panel.classifier)
        normaliser = _normaliser_for(reference, panel.features)
        values = model.encoding.numbers(reference if normaliser is None else normaliser.transform(reference))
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
        return cls(normaliser, alignment, Profile.fit(values, called, own.fill), encoding)

    def account(self, panel: PanelFile, values: np.ndarray) -> list[str]:
        """What was done for these samples. A batch of one class that is its own reference is refused."""
        reference = self.alignment.reference
        notes = [f"Calibrated on {counted(len(reference), 'reference sample')}. {METHOD}"]
        if panel.preprocessing.mixture.looks_like_one_class(reference):
            scored = {row.tobytes() for row in values}
            if len(panel.classifier.classes) == 2 and all(row.tobytes() in scored for row in reference):
                raise InputError(f"{_ONE_CLASS} Give a cohort that has both classes, not the batch itself.")
            notes.append(f"Warning: {_ONE_CLASS} Trust these results only if you know that it is mixed.")
        return notes


def _normaliser_for(reference: pd.DataFrame, features: list[str]) -> Normaliser | None:
    """A normaliser fitted to the reference cohort, if that holds raw counts."""
    numeric = reference.loc[:, [kind.kind in "iuf" for kind in reference.dtypes]]
    if numeric.empty or judge(rows := sampled(to_matrix(numeric))) != "counts":
        return None
    genes = numeric.columns[countable_columns(rows)].tolist()
    return Normaliser({"counts": genes}, keep=features).fit(reference)
