"""A fitted panel that scores new samples."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement
from kofn.dataset.memory import as_frame
from kofn.dataset.renaming import named_like
from kofn.errors import InputError
from kofn.panel.alignment import FEWEST_REFERENCE_SAMPLES
from kofn.panel.calibration import Calibration, is_on_own_scale, is_other_kind
from kofn.panel.cohorts import scale_to_use
from kofn.panel.covariates import covariates_to_score
from kofn.panel.encoding import category_codes
from kofn.panel.file import PanelFile
from kofn.panel.model import Model
from kofn.panel.predictions import Predictions
from kofn.panel.predictors.predictor import Predictor
from kofn.panel.scale_check import ScaleCheck, check_scale
from kofn.preprocess.applying import WrongKindError, faults, normalised
from kofn.preprocess.cohort_scale import CohortScale
from kofn.preprocess.design import batch_names
from kofn.preprocess.state import NormaliserState
from kofn.runtime.documents import read_document, write_document
from kofn.runtime.wording import few, option
from kofn.targets.classes import Label

if TYPE_CHECKING:
    from kofn.panel.fitting import Training

_ON_OWN_SCALE = "The reference cohort is on the panel's own scale, so nothing was calibrated."


class _Inputs(NamedTuple):
    """Why each sample cannot be scored, if so; and the others' values on the panel's scale, checked."""

    reasons: np.ndarray
    values: np.ndarray
    check: ScaleCheck
    notes: list[str]


@dataclass(frozen=True)
class Panel:
    """Features with their preprocessing and classifier. Make one with `fit_panel` or `load_panel`.

    Attributes:
        stored: What `save` writes.
        training: The samples behind it; None for a panel that was loaded.

    Example:
        >>> panel = kofn.fit_panel(pd.DataFrame({"CRP": [1, 2, 80, 90], "Na": 140}), list("aabb"), k=1)
        >>> panel.features, panel.classes
        (['CRP'], ['a', 'b'])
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
    def covariates(self) -> list[str]:
        """The columns that are in the model without being among its features. `predict` needs them too."""
        return list(self.stored.covariates.features) if self.stored.covariates else []

    @property
    def references(self) -> list[str]:
        """The stable features that the panel's are measured against, if it was fitted with `references`."""
        state = self.stored.preprocessing.normaliser
        return state.references if state else []

    @property
    def columns(self) -> list[str]:
        """All that `predict` needs: the features, and those that measure a sample's depth or level."""
        return self.stored.preprocessing.columns

    @property
    def feature_facts(self) -> pd.DataFrame:
        """The ids and symbols by which `columns` and the controls are found in another file."""
        fitted = self.stored.preprocessing
        facts = pd.DataFrame(self.stored.identities or {}, fitted.columns_with_controls, dtype=object)
        return facts.assign(by_order=True) if self.stored.identities is None else facts

    def save(self, path: str | os.PathLike[str]) -> None:
        write_document(self.stored, path)

    def predict(
        self,
        X: Any,
        *,
        calibrate: Any = None,
        mixed: bool = False,
        like: str | None = None,
        adjust: Any = None,
        batches: Any = None,
        measurement: Measurement = None,
        times: Any = None,
        prevalence: float | None = None,
    ) -> Predictions:
        """Score each sample of `X`, whose columns go by name. No sample's result depends on the others.

        Args:
            X: Samples x features, in the units of the training file; one sample as a Series; or a Dataset.
            calibrate: An unlabelled reference cohort on the scale of `X`, where that is not the panel's.
            mixed: That cohort is known to hold all the classes, whatever it looks like.
            like: For a panel from several cohorts: the one that these samples were measured as.
            adjust: A DataFrame of the panel's covariates, if they are not among the columns of `X`.
            batches: Each sample's batch, for a panel that corrects batches.
            prevalence: The share of positives for which probabilities are to hold, if not the panel's own.
            times: For survival: when to give the chance of it, in the unit of the training data.
            measurement: The kind of `X` and `calibrate`, such as "ct", as for `load_dataset`.

        Returns:
            Each sample's prediction, or the reason why it has none.

        Raises:
            InputError: A feature is absent, or the samples are on another scale.

        Example:
            >>> from sklearn.datasets import load_wine
            >>> X, y = load_wine(return_X_y=True, as_frame=True)
            >>> kofn.fit_panel(X, y, k=3).predict(X.iloc[0]).predicted.tolist()
            [0]
        """
        given, X = X, self._named(X, "The samples")
        covariates = covariates_to_score(self.stored.covariates, given, X, adjust)
        predictor = self.stored.classifier if times is None else self.stored.classifier.at_times(times)
        predictor = predictor.for_population(prevalence=prevalence)
        scale = scale_to_use(self.stored, like, calibrate is not None)
        reference = None if calibrate is None else self._named(calibrate, "The reference samples")
        if reference is not None and not is_on_own_scale(self.stored, reference, measurement):
            inputs = self._calibrated(X, Calibration.fit(self.stored, reference, measurement), mixed)
        elif scale is None and is_other_kind(self.stored, measurement):
            raise InputError(f"The panel was fitted to another kind of measurement. {_remedy()}")
        else:
            inputs = self._as_measured(X, batches, scale)
            inputs.notes.extend([] if reference is None else [_ON_OWN_SCALE])
        return self._scored(predictor, X.index, inputs, covariates)

    def _as_measured(self, X: pd.DataFrame, batches: Any, scale: CohortScale | None) -> _Inputs:
        fitted = self.stored.preprocessing
        try:
            logs, reasons = _preprocessed((scale or fitted).normaliser, X, batches)
            logs = scale.carried(logs) if scale else logs
        except WrongKindError as error:
            raise InputError(f"{error} {_remedy()}") from error
        values, kinds = fitted.encoding.numbers(logs), fitted.normaliser.kinds if fitted.normaliser else {}
        is_log = np.array([kinds.get(name, "as-is") != "as-is" for name in fitted.encoding.owners])
        controls = fitted.controls.verdicts(logs) if fitted.controls else None
        check = check_scale(values, fitted.profile, fitted.encoding, controls, is_log)
        if check.cause:
            raise InputError(f"The samples are not on the panel's scale: {check.cause}. {_remedy()}")
        if self.stored.classifier.kind == "svc":  # Far from its samples, a kernel forgets the direction.
            is_beyond = check.n_beyond[:, None] > 0
            values = np.where(is_beyond, values.clip(fitted.profile.low, fitted.profile.high), values)
        return _Inputs(reasons, values, check, self._batch_notes((scale or fitted).normaliser, batches))

    def _calibrated(self, X: pd.DataFrame, calibration: Calibration, is_mixed: bool) -> _Inputs:
        logs, reasons = _preprocessed(calibration.state, X, None)
        values = calibration.encoding.numbers(logs)
        controls = np.zeros(len(values)) if self.stored.preprocessing.controls else None
        check = check_scale(values, calibration.profile, calibration.encoding, controls, known="reference")
        if check.cause:
            raise InputError(
                f"The samples are not on the reference cohort's scale: {check.cause}. Give a reference "
                "cohort that was measured as these samples were."
            )
        notes = calibration.account(self.stored, values, is_mixed)
        return _Inputs(reasons, calibration.alignment.apply(values), check, notes)

    def _scored(
        self, predictor: Predictor, index: pd.Index, inputs: _Inputs, covariates: pd.DataFrame | None
    ) -> Predictions:
        reasons, values, check, notes = inputs
        encoding, is_sound = self.stored.preprocessing.encoding, reasons == ""
        firsts = np.unique(encoding.owners, return_index=True)[1]
        gaps, k = np.isnan(values[:, firsts]).sum(axis=1), len(firsts)
        remarks, is_withheld = reasons.copy(), ~is_sound
        is_withheld[is_sound] = check.is_off | (2 * gaps > k)
        remarks[is_sound] = [
            _remark(*each, k) for each in zip(check.is_off, gaps, check.n_beyond, strict=True)
        ]
        if known := self.stored.covariates:
            remarks, is_withheld = known.remarked(covariates, remarks, is_withheld)
        remarks[is_withheld] = "not scored: " + remarks[is_withheld]
        scored = Model(encoding, predictor, known).predict(
            values, None if covariates is None else covariates[is_sound]
        )
        outputs = np.full((len(index), scored.shape[1]), np.nan)
        outputs[~is_withheld] = scored[~is_withheld[is_sound]]
        if is_withheld.any():
            notes.append(f"Not scored: {few(index[is_withheld])}. The remark beside each gives the reason.")
        return predictor.predictions(outputs, index, remarks.tolist(), notes)

    def _named(self, X: Any, who: str) -> pd.DataFrame:
        facts = getattr(X, "feature_facts", None)
        X = X if facts is None else X.X
        is_named, width = isinstance(X, pd.Series | pd.DataFrame), self.stored.input.n_features
        X = as_frame(X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X)
        if not is_named and X.shape[1] != width:
            raise InputError(f"{who} have {X.shape[1]:,} unnamed columns; the training table had {width:,}.")
        if not len(X):
            raise InputError(f"{who} are an empty table.")
        X = named_like(self.feature_facts, X, facts)[0]
        controls = self.stored.preprocessing.controls.features if self.stored.preprocessing.controls else []
        needed = [*self.features, *self.references]
        if absent := [name for name in needed if name not in X.columns]:
            raise InputError(
                f"{who} lack {len(absent)} of the panel's {len(needed)} features: {few(absent, 10)}. To "
                f"choose a panel among the features that two cohorts share, evaluate with "
                f"{option('external')}, or leave these out with {option('exclude')}."
            )
        if unread := [name for name in controls if name in X.columns and X[name].dtype.kind not in "iuf"]:
            X = X.drop(columns=unread)
        for name, categories in self.stored.preprocessing.encoding.categories.items():
            if len(unknown := X[name][X[name].notna() & (category_codes(X[name], categories) < 0)]):
                raise InputError(
                    f"{who} have {few(unknown, 1)} for {name!r}; the panel knows {few(categories, 10)}."
                )
        return X

    def _batch_notes(self, state: NormaliserState | None, batches: Any) -> list[str]:
        column = self.stored.preprocessing.batch_column
        if state is None or not state.offsets:
            return []
        if batches is None:
            return [f"The samples name no batch ({column!r}), so they count as an average one."]
        if new := sorted(set(map(str, batches)) - set(state.offsets)):
            return [f"The panel has no correction for the batch {few(new)}; it counts as an average one."]
        return []


def _preprocessed(
    state: NormaliserState | None, X: pd.DataFrame, batches: Any
) -> tuple[pd.DataFrame, np.ndarray]:
    """The samples that can be preprocessed, after it; and why each of the others cannot."""
    if state is None:
        return X, np.full(len(X), "", object)
    found = faults(state, X)
    is_sound = found == ""
    batches = None if batches is None else batch_names(batches, len(X))[is_sound]
    return normalised(state, X if is_sound.all() else X[is_sound], batches), found


def _remark(is_off: bool, n_missing: int, n_beyond: int, k: int) -> str:
    if is_off:
        return "unlike any known sample"
    counts = {"missing": n_missing, "beyond the known range": 0 if 2 * n_missing > k else n_beyond}
    return "; ".join(f"{count} of {k} features {what}" for what, count in counts.items() if count)


def _remedy() -> str:
    return (
        f"If the samples were measured another way, give {option('calibrate')} a reference cohort: "
        f"{FEWEST_REFERENCE_SAMPLES} or more unlabelled samples, of all classes, measured as these were."
    )


def load_panel(path: str | os.PathLike[str]) -> Panel:
    """Read a saved panel.

    Args:
        path: A file that `Panel.save` or a command wrote, in this release or an earlier one.

    Returns:
        The panel, ready to `predict`.

    Raises:
        InputError: The file is no panel, is damaged, or is from a later release.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     kofn.fit_panel([[0, 5], [1, 5], [8, 5], [9, 5]], list("aabb"), k=1).save(f"{folder}/p.json")
        ...     kofn.load_panel(f"{folder}/p.json")
        Panel(features=['x0'], classes=['a', 'b'])
    """
    return Panel(read_document(PanelFile, path))
