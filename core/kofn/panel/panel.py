"""A fitted panel. Its `predict` is what scores a sample, in every command."""

import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement
from kofn.dataset.measurements import stated_kinds
from kofn.dataset.memory import as_frame
from kofn.dataset.renaming import named_like
from kofn.errors import InputError
from kofn.harmonise.checks import ScaleCheck, check_scale
from kofn.harmonise.kinds import check_direction, is_other_kind
from kofn.harmonise.scale import Profile
from kofn.harmonise.transfer import FEWEST_REFERENCE_SAMPLES, Transfer, shift_warning
from kofn.matrices.encoding import Encoding, category_codes
from kofn.panel.covariates import covariates_to_score
from kofn.panel.file import PanelFile
from kofn.panel.known_scales import scale_to_use
from kofn.preprocess.applying import WrongKindError, faults, normalised
from kofn.preprocess.cohort_scale import CohortScale
from kofn.preprocess.design import batch_names
from kofn.preprocess.state import NormaliserState
from kofn.runtime.documents import read_document, write_document
from kofn.runtime.wording import few, option
from kofn.targets.predictor import Predictions, Predictor
from kofn.targets.target import Label

if TYPE_CHECKING:
    from kofn.panel.training import Training  # It imports scikit-learn, which scoring does not need.


class _Harmonised(NamedTuple):
    """Samples on the panel's scale.

    Attributes:
        faults: For each sample, why it cannot be preprocessed; "" where it can.
        values: Of those that can.
        check: What the checks of scale found in those, if they ran.
    """

    faults: np.ndarray
    values: np.ndarray
    check: ScaleCheck | None
    notes: list[str]


@dataclass(frozen=True)
class Panel:
    """Features with their preprocessing and classifier. `PanelModel` and `load_panel` make one.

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
        return self.stored.preprocessing.references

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
        if not self.features:
            raise InputError("No feature was chosen, so there is no panel to save.")
        write_document(self.stored, path)

    @property
    def predictor(self) -> Predictor:
        """The fitted model: its weights, and what turns its scores into predictions."""
        return self.stored.classifier

    def with_predictor(self, predictor: Predictor) -> Self:
        return replace(self, stored=self.stored.model_copy(update={"classifier": predictor}))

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
        check: bool = True,
    ) -> Predictions:
        """Score each sample of `X`, whose columns go by name. No sample's result depends on the others.

        Args:
            X: Samples x features, in the units of the training file; one sample as a Series; or a Dataset.
            calibrate: An unlabelled reference cohort on the scale of `X`, where that is not the panel's.
            mixed: Confirms that the reference cohort holds every class, so kofn does not ask.
            like: For a panel from several cohorts: the one whose assay and scale these samples share.
            adjust: A DataFrame of the panel's covariates, if they are not among the columns of `X`.
            batches: Each sample's batch, for a panel that corrects batches. A Dataset brings its own.
            measurement: The kind of `X` and `calibrate`, such as "ct", as for `load_dataset`.
            times: The times at which to give the chance of survival, in the unit of the training data.
            prevalence: The share of positives among those tested, if it is not the panel's own.
            check: False scores every sample and asks nothing. It is for samples whose scale is known to be
                right, such as a held-out part of the training table.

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
        stored = self.stored
        predictor = stored.classifier.for_population(prevalence=prevalence).for_cohort(like)
        if times is not None:
            predictor = predictor.at_times(times)
        samples, stated = self._named(X, "The samples", check)
        covariates = covariates_to_score(stored.covariates, X, samples, adjust, check)
        known_scale = scale_to_use(stored, like, calibrate is not None or not (check or like))
        if batches is None and hasattr(X, "feature_facts"):
            batches = X.batches

        if not self.features:  # k="auto" found none, so there is no scale to check.
            harmonised = _Harmonised(np.full(len(samples), "", object), np.zeros((len(samples), 0)), None, [])
        elif calibrate is None:
            # A format that states another kind is judged by its values, unless those run the other way.
            other_way = {name: kind for name, kind in stated.items() if kind == "ct"}
            if known_scale is None and is_other_kind(stored.preprocessing, measurement or other_way):
                raise InputError(f"The panel was fitted to another kind of measurement. {_remedy()}")
            harmonised = self._as_measured(samples, batches, known_scale, check)
        else:
            transfer = self.transfer(calibrate, measurement, check)
            if transfer.changes_nothing:
                harmonised = self._as_measured(samples, batches, None, check)
            else:
                harmonised = self._transferred(samples, transfer, check)
            harmonised.notes.append(transfer.describe())
            if check and self.classes and not mixed:
                harmonised.notes.extend(transfer.check_mixing(predictor.slope))
        return self._scored(predictor, samples.index, harmonised, covariates)

    def transfer(self, reference: Any, measurement: Measurement = None, check: bool = True) -> Transfer:
        """The map from a reference cohort's scale to the panel's, as `predict` makes it for `calibrate`."""
        scale = self.stored.preprocessing
        reference, stated = self._named(reference, "The reference samples", check)
        measurement = measurement or stated
        classify = self.stored.model.strata if self.classes and self.features else None
        transfer = Transfer.fit(scale, self.stored.input.n_samples, reference, measurement, classify)
        if check:
            transfer.check_size()
            if not transfer.changes_nothing:
                check_direction(scale, reference, measurement)
        return transfer

    def _as_measured(
        self, X: pd.DataFrame, batches: Any, known_scale: CohortScale | None, check: bool
    ) -> _Harmonised:
        scale = self.stored.preprocessing
        normaliser = (known_scale or scale).normaliser
        try:
            logs, found = _preprocessed(normaliser, X, batches, check)
            if known_scale:
                logs = known_scale.carried(logs)
        except WrongKindError as error:
            raise InputError(f"{error} {_remedy()}") from error
        values = scale.encoding.numbers(logs)
        if not check:
            return _Harmonised(found, values, None, [])
        kinds = scale.kinds
        is_log = np.array([kinds.get(name, "as-is") != "as-is" for name in scale.encoding.owners])
        controls = scale.controls.verdicts(logs) if scale.controls else None
        checked = check_scale(values, scale.profile, scale.encoding, controls, is_log)
        if checked.cause:
            raise InputError(f"The samples are not on the panel's scale: {checked.cause}. {_remedy()}")
        if self.stored.classifier.kind == "svc":  # Far from its samples, a kernel forgets the direction.
            clipped = values.clip(scale.profile.low, scale.profile.high)
            values = np.where(checked.n_beyond[:, None] > 0, clipped, values)
        notes = self._batch_notes(normaliser, batches)
        if warning := shift_warning(scale, logs):
            notes.append(f"{warning} {_remedy()}")
        return _Harmonised(found, values, checked, notes)

    def _transferred(self, X: pd.DataFrame, transfer: Transfer, check: bool) -> _Harmonised:
        logs, found = _preprocessed(transfer.normaliser, X, None, check)
        values = self.stored.preprocessing.encoding.numbers(logs)
        checked = self._checked_against(transfer, values) if check else None
        return _Harmonised(found, transfer.apply(values), checked, [])

    def _checked_against(self, transfer: Transfer, values: np.ndarray) -> ScaleCheck:
        """Samples that are to be transferred must be on the reference cohort's scale."""
        scale = self.stored.preprocessing
        reference = transfer.mapping.reference
        own = Encoding.fit(pd.DataFrame(reference).rename(columns=str))[0]
        encoding = scale.encoding.model_copy(update={"fill": own.fill, "scale": own.scale})
        profile = Profile.fit(reference, self.stored.model.strata(transfer.apply(reference)), own.fill)
        controls = np.zeros(len(values)) if scale.controls else None
        checked = check_scale(values, profile, encoding, controls, known="reference")
        if checked.cause:
            raise InputError(
                f"The samples are not on the reference cohort's scale: {checked.cause}. Give a reference "
                "cohort that was measured as these samples were."
            )
        return checked

    def _scored(
        self, predictor: Predictor, index: pd.Index, harmonised: _Harmonised, covariates: pd.DataFrame | None
    ) -> Predictions:
        is_sound = harmonised.faults == ""
        found = self.stored.model.margins(
            harmonised.values, None if covariates is None else covariates[is_sound]
        )
        if harmonised.check is None:
            return predictor.predictions(found, index, "", harmonised.notes)
        remarks, is_withheld = self._remarks(harmonised, covariates)
        margins = np.full((len(index), found.shape[1]), np.nan)
        margins[~is_withheld] = found[~is_withheld[is_sound]]
        notes = harmonised.notes
        if is_withheld.any():
            notes.append(f"Not scored: {few(index[is_withheld])}. The remark beside each gives the reason.")
        return predictor.predictions(margins, index, remarks.tolist(), notes)

    def _remarks(
        self, harmonised: _Harmonised, covariates: pd.DataFrame | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's remark, and whether it goes unscored."""
        check = harmonised.check
        assert check is not None
        k = len(self.features)
        one_column_each = np.unique(self.stored.preprocessing.encoding.owners, return_index=True)[1]
        n_missing = np.isnan(harmonised.values[:, one_column_each]).sum(axis=1)
        is_sound = harmonised.faults == ""
        remarks = harmonised.faults.copy()
        remarks[is_sound] = [
            _remark(*each, k) for each in zip(check.is_off, n_missing, check.n_beyond, strict=True)
        ]
        is_withheld = ~is_sound
        is_withheld[is_sound] = check.is_off | (2 * n_missing > k)
        if self.stored.covariates:
            remarks, is_withheld = self.stored.covariates.remarked(covariates, remarks, is_withheld)
        remarks[is_withheld] = "not scored: " + remarks[is_withheld]
        return remarks, is_withheld

    def _named(self, X: Any, who: str, check: bool) -> tuple[pd.DataFrame, dict[str, str]]:
        """The samples under the panel's names, and the kinds that their file states for its features."""
        facts = getattr(X, "feature_facts", None)
        if facts is not None:
            X = X.X
        is_named = isinstance(X, pd.Series | pd.DataFrame)
        X = as_frame(X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X)
        width = self.stored.input.n_features
        if not is_named and X.shape[1] != width:
            raise InputError(f"{who} have {X.shape[1]:,} unnamed columns; the training table had {width:,}.")
        if not len(X):
            raise InputError(f"{who} are an empty table.")
        if self.training is None or X.columns is not self.training.dataset.X.columns:
            X, facts, _ = named_like(self.feature_facts, X, facts)
        needed = [*self.features, *self.references]
        absent = [name for name in needed if name not in X.columns]
        if absent:
            raise InputError(
                f"{who} lack {len(absent)} of the panel's {len(needed)} features: {few(absent, 10)}. To "
                f"choose a panel among the features that two cohorts share, evaluate with "
                f"{option('external')}, or leave these out with {option('exclude')}."
            )
        scale = self.stored.preprocessing
        controls = X.dtypes[X.columns.isin(scale.control_features)]
        unread = [name for name, kind in controls.items() if kind.kind not in "iuf"]
        if unread:
            X = X.drop(columns=unread)
        for name, categories in scale.encoding.categories.items():
            unknown = X[name][X[name].notna() & (category_codes(X[name], categories) < 0)]
            if check and len(unknown):
                raise InputError(
                    f"{who} have {few(unknown, 1)} for {name!r}; the panel knows {few(categories, 10)}."
                )
        return X, stated_kinds(facts, self.features)

    def _batch_notes(self, state: NormaliserState | None, batches: Any) -> list[str]:
        column = self.stored.preprocessing.batch_column
        if state is None or not state.offsets:
            return []
        if batches is None:
            return [
                f"The samples have no batch column ({column!r}), so they are treated as an average batch."
            ]
        if new := sorted(set(map(str, batches)) - set(state.offsets)):
            return [f"The panel has no correction for the batch {few(new)}; it counts as an average batch."]
        return []


def _preprocessed(
    state: NormaliserState | None, X: pd.DataFrame, batches: Any, check: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """The samples that can be preprocessed, after it; and why each of the others cannot."""
    found = faults(state, X) if state and check else np.full(len(X), "", object)
    is_sound = found == ""
    if batches is not None:
        batches = batch_names(batches, len(X))[is_sound]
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
