"""Brings a second cohort to the first one's scale, changing no more than differs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from kofn.dataset.dataset import Dataset
from kofn.errors import InputError
from kofn.matrices.frames import dense, to_matrix
from kofn.panel.alignment import METHOD, Alignment
from kofn.panel.drift import Drift
from kofn.panel.encoding import Encoding
from kofn.panel.model import Model
from kofn.panel.own_scale import direction_in_doubt
from kofn.panel.profile import Profile
from kofn.preprocess.applying import normalised
from kofn.preprocess.detection import could_be_ct
from kofn.preprocess.kinds import Kind
from kofn.preprocess.logs import scale_against
from kofn.preprocess.state import NormaliserState
from kofn.runtime.wording import few
from kofn.selection.selector import SelectKofN
from kofn.targets.classes import Classes
from kofn.targets.target import Target

_FEATURES_COMPARED = 500
_ONLY_THE_ORDER = (
    "Its values cannot show whether its patients differ from the first cohort's as a whole, so only the "
    "order of its predictions is tested fairly."
)


@dataclass(frozen=True)
class Transfer:
    """The second cohort after preprocessing, and its `drift`: None if each feature has its own scale."""

    X: pd.DataFrame
    drift: Drift | None

    @classmethod
    def fit(
        cls,
        selector: SelectKofN,
        training: pd.DataFrame,
        target: Target,
        second: Dataset,
        features: list[str],
    ) -> "Transfer":
        """Preprocess it as the first cohort was if that suits it, and otherwise on its own.

        Args:
            selector: Fitted to the first cohort, and `training` that cohort's shared features after it.
            features: The panel's.
        """
        state = selector.normaliser_.state_ if selector.normaliser_ else None
        trained, own = _kinds(state, second, features)
        spaced = training.columns[:: 1 + training.shape[1] // _FEATURES_COMPARED]
        encoding, known = Encoding.fit(training[list(dict.fromkeys([*features, *spaced]))])
        profile = Profile.fit(known, target, encoding.fill)

        def measured(X: pd.DataFrame) -> Transfer:
            return cls(
                X, Drift.fit(profile, len(known), encoding.numbers(X), not isinstance(target, Classes))
            )

        if own == trained or own not in ("counts", "ct"):
            try:
                alike = measured(selector.preprocess(second))
            except InputError:
                return measured(on_its_own(second, state, training.columns))
            is_same_kind = own is None and trained in ("ct", "log-intensities")
            if alike.drift or own == trained or (is_same_kind and could_be_ct(_numbers(second.X, features))):
                return alike
        return measured(on_its_own(second, state, training.columns))

    def inputs(self, model: Model, profile: Profile) -> np.ndarray:
        """The model's features in the second cohort, on the scale of `profile`."""
        values = model.encoding.numbers(self.X)
        if self.drift is None:
            return Alignment.fit(model, profile, values).apply(values)
        return Alignment.where_needed(self.drift, profile, values)

    def account(self, model: Model, profile: Profile) -> list[str]:
        values = model.encoding.numbers(self.X)
        if self.drift is None:
            notes = [f"Its scale differs, so it was aligned to the first cohort as a whole. {METHOD}"]
            return notes if model.predictor.classes else [*notes, _ONLY_THE_ORDER]
        notes = [
            "Allowing for its mix of patients, it is on the first cohort's scale, and was left as it is."
        ]
        if not self.drift.is_none:
            notes = [
                f"Its values run as {self.drift.offset:.3g} + {self.drift.slope:.3g} times the first "
                "cohort's in all features alike, and were aligned by undoing just that."
            ]
        if names := few(np.array(model.encoding.owners)[self.drift.leaves_different(profile, values)]):
            notes.append(f"The exceptions are {names}, whose ranks were mapped to the first cohort's values.")
        return notes


def refuse_inverted_ct(
    selector: SelectKofN, training: pd.DataFrame, target: Target, second: Dataset, outcomes: Target
) -> None:
    """Ask, where one cohort may hold Ct values and the panel's features, `training`, do run the other way.

    The labels only spare a needless question. They never turn a cohort round.
    """
    features = training.select_dtypes("number").columns.tolist()
    trained, own = _kinds(selector.normaliser_.state_ if selector.normaliser_ else None, second, features)
    known, values = _numbers(training, features), _numbers(second.X, features)
    if features and (
        doubt := direction_in_doubt(trained, known, own, values, features, "external_measurement")
    ):
        effects = _effects(known, target), _effects(-values if own == "ct" else values, outcomes)
        if np.sum(effects[0] * effects[1]) < 0:
            raise InputError(doubt)


def _kinds(state: NormaliserState | None, second: Dataset, features: list[str]) -> tuple[Kind, Kind | None]:
    """The commonest kind among the features: in the first cohort, and in the second if it has one."""
    kinds = state.kinds if state else {}
    trained = pd.Series([kinds.get(name, "as-is") for name in features], dtype=object).mode()
    own = second.feature_facts.reindex(index=features, columns=["measurement"])["measurement"].mode()
    return next(iter(trained), "as-is"), next(iter(own), None)


def on_its_own(second: Dataset, state: NormaliserState | None, shared: pd.Index) -> pd.DataFrame:
    X = second.X
    if second.normaliser is not None:
        X = clone(second.normaliser).set_params(keep=X.columns.tolist()).fit_transform(X)
    scales, parts = [], state.parts if state else ()
    for part in parts:
        if part.average == "mean":
            features = shared[shared.isin(part.features)]
            scales.append(scale_against("as-is", X, features.tolist(), part.reference))
    return normalised(NormaliserState(libraries=[], scales=scales, corrected=[], offsets={}), X)


def _numbers(X: pd.DataFrame, features: list[str]) -> np.ndarray:
    return dense(to_matrix(X[features].select_dtypes("number")))


def _effects(values: np.ndarray, target: Target) -> np.ndarray:
    ranks = pd.DataFrame(values).rank(pct=True)
    return target.design.T @ (ranks - ranks.mean()).fillna(0).to_numpy()
