"""A fitted panel that scores new samples."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kofn.data.join.features import matched_names
from kofn.data.memory import as_frame
from kofn.errors import InputError
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES
from kofn.panel.calibration import Calibration
from kofn.panel.encoding import category_codes
from kofn.panel.file import PanelFile
from kofn.panel.model import Model
from kofn.panel.predictions import Predictions
from kofn.panel.scale_check import mismatch, off_scale
from kofn.preprocess.detection import could_be_counts
from kofn.preprocess.normaliser import restore_normaliser
from kofn.runtime.documents import read_document, write_document
from kofn.runtime.wording import few
from kofn.targets.classes import Label

if TYPE_CHECKING:
    from kofn.panel.fitting import Training

_CALIBRATE = (
    f"If they were measured another way, give --calibrate (in Python, calibrate=) a reference cohort: "
    f"{FEWEST_REFERENCE_SAMPLES} or more unlabelled samples, of all classes, measured as these were."
)


@dataclass(frozen=True)
class Panel:
    """Features with their preprocessing and classifier. Make one with `fit_panel` or `load_panel`.

    Attributes:
        stored: What `save` writes.
        training: The samples behind it; None for a panel that was loaded.
    """

    stored: PanelFile = field(repr=False)
    training: "Training | None" = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"Panel(features={self.features}, classes={self.classes})"

    @property
    def features(self) -> list[str]:
        return list(self.stored.features)

    @property
    def classes(self) -> list[Label]:
        """Empty for a continuous target."""
        return list(self.stored.classifier.classes)

    @property
    def columns(self) -> list[str]:
        """All that `predict` reads: the features, and the genes that measure the depth of raw counts."""
        state = self.stored.preprocessing.normaliser
        genes = [gene for library in (state.libraries if state else ()) for gene in library.reference]
        return list(dict.fromkeys([*self.features, *genes]))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_document(self.stored, path)

    def predict(
        self, X: Any, *, calibrate: Any = None, batches: Any = None, times: Any = None
    ) -> Predictions:
        """Score each sample of `X`, whose columns go by name. No sample's result depends on the others.

        Args:
            calibrate: An unlabelled reference cohort on the scale of `X`, where that is not the panel's.
            batches: Each sample's batch, for a panel that corrects batches.
            times: For survival: when to give the chance of it, in the unit of the training data.

        Raises:
            InputError: A feature is absent, or the samples are on another scale.
        """
        X, encoding = self._named(X, "The samples"), self.stored.preprocessing.encoding
        if calibrate is None:
            normalised, notes = self._normalised(X, batches)
            values = inputs = encoding.numbers(normalised)
            scale = self.stored.preprocessing.profile, encoding
            if cause := mismatch(values, *scale):
                raise InputError(f"The samples are not on the panel's scale: {cause}. {_CALIBRATE}")
        else:
            calibration = Calibration.fit(self.stored, self._named(calibrate, "The reference samples"))
            values = encoding.numbers(calibration.normaliser.transform(X) if calibration.normaliser else X)
            scale = calibration.profile, calibration.encoding
            if cause := mismatch(values, *scale, known="reference"):
                raise InputError(
                    f"The samples are not on the reference cohort's scale: {cause}. Give a reference cohort "
                    "that was measured as these samples were."
                )
            inputs, notes = calibration.alignment.apply(values), calibration.account(self.stored, values)
        predictor = self.stored.classifier if times is None else self.stored.classifier.at_times(times)
        outputs = Model(encoding, predictor).predict(inputs)
        remarks, withheld = self._remarks(values, off_scale(values, *scale))
        outputs[withheld] = np.nan
        if withheld.any():
            notes.append(f"Not scored: {few(X.index[withheld])}. The remark beside each gives the reason.")
        return predictor.predictions(outputs, X.index, remarks, notes)

    def _named(self, X: Any, who: str) -> pd.DataFrame:
        is_named, width = isinstance(X, pd.Series | pd.DataFrame), self.stored.input.n_features
        X = as_frame(X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X)
        if not is_named and X.shape[1] != width:
            raise InputError(f"{who} have {X.shape[1]:,} unnamed columns; the training table had {width:,}.")
        if not len(X):
            raise InputError(f"{who} are an empty table.")
        X = X.rename(columns=matched_names(self.features, X.columns.tolist()))
        if absent := [name for name in self.features if name not in X.columns]:
            raise InputError(
                f"{who} lack {len(absent)} of the panel's {len(self.features)} features: {few(absent, 10)}. "
                "To choose a panel among the features that two cohorts share, use kofn evaluate with "
                "--external and --save, or leave these out with --exclude."
            )
        for name, categories in self.stored.preprocessing.encoding.categories.items():
            if len(unknown := X[name][X[name].notna() & (category_codes(X[name], categories) < 0)]):
                raise InputError(
                    f"{who} have {few(unknown, 1)} for {name!r}; the panel knows {few(categories, 10)}."
                )
        return X

    def _normalised(self, X: pd.DataFrame, batches: Any) -> tuple[pd.DataFrame, list[str]]:
        if (state := self.stored.preprocessing.normaliser) is None:
            return X, []
        if not all(could_be_counts(X.loc[:, X.columns.isin(each.reference)]) for each in state.libraries):
            raise InputError(f"The panel was fitted to raw counts, and these are not counts. {_CALIBRATE}")
        normalised, notes = restore_normaliser(state).transform(X, batches), []
        if state.offsets and batches is None:
            column = self.stored.preprocessing.batch_column
            notes.append(f"The samples name no batch ({column!r}), so they count as an average one.")
        elif state.offsets and (new := sorted(set(map(str, batches)) - set(state.offsets))):
            notes.append(
                f"The panel has no correction for the batch {few(new)}; it counts as an average one."
            )
        return normalised, notes

    def _remarks(self, values: np.ndarray, is_off: np.ndarray) -> tuple[list[str], np.ndarray]:
        firsts = np.unique(self.stored.preprocessing.encoding.owners, return_index=True)[1]
        gaps, k = np.isnan(values[:, firsts]).sum(axis=1), len(firsts)
        withheld = is_off | (2 * gaps > k)
        remarks = [
            "not scored: " * bool(is_withheld)
            + ("unlike any known sample" if off else f"{count} of {k} features missing" * bool(count))
            for is_withheld, off, count in zip(withheld, is_off, gaps, strict=True)
        ]
        return remarks, withheld


def load_panel(path: str | os.PathLike[str]) -> Panel:
    """Read a panel that `Panel.save` or `--save` wrote."""
    return Panel(read_document(PanelFile, path))
