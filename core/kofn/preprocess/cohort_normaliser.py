"""Preprocesses each cohort on its own, and brings it to the scale of the first where it differs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.errors import InputError, LimitError
from kofn.matrices.frames import dense, to_matrix
from kofn.preprocess.applying import normalised
from kofn.preprocess.cohort_maps import linear_maps
from kofn.preprocess.cohort_scale import CohortScale
from kofn.preprocess.design import label_columns
from kofn.preprocess.logs import scale_against
from kofn.preprocess.normaliser import Normaliser
from kofn.preprocess.state import NormaliserState
from kofn.runtime.parameters import Parameters
from kofn.runtime.wording import few, option

_MOST_CELLS = 200_000_000


class CohortNormaliser(Parameters):
    """Serves a selector as `Normaliser` does, with `Dataset.origins` in place of the batches.

    Levels and spreads are compared beside the label, so a cohort that is rich in one class stays so, and only
    differences between the patients of one cohort reach a model.

    Args:
        own: {cohort: its own preprocessing, if any}. The first gives the scale.
        keep: Features that must not be dropped.

    Attributes:
        scales_: By cohort.
    """

    def __init__(self, own: Mapping[str, Normaliser | None], keep: Sequence[str] = ()) -> None:
        self.own = own
        self.keep = keep

    def fit(self, X: pd.DataFrame, y: Any, origins: pd.DataFrame) -> Self:
        if X.size > _MOST_CELLS:
            raise LimitError(
                f"Cohorts take up to {_MOST_CELLS:,} cells, as they become dense; got {X.size:,}."
            )
        members = {name: np.flatnonzero(origins["cohort"] == name) for name in self.own}
        states, referencing = {}, {}
        logs: dict[str, pd.DataFrame] = {}
        for name, rows in members.items():
            own, batches = self.own[name], _batches(origins, rows)
            is_first = not logs
            keep = [*self.keep, *(() if is_first else self.state_.references)]
            fitted = (own or Normaliser({})).with_params(keep=keep).fit(X.iloc[rows], y.iloc[rows], batches)
            states[name], logs[name] = fitted.state_, fitted.transform(X.iloc[rows], batches)
            if is_first:
                self._first = fitted
            elif self.state_.references:
                referencing[name] = self._referencing(logs[name])
                logs[name] = normalised(referencing[name], logs[name])
        self._dropped = X.columns[~np.all([X.columns.isin(own.columns) for own in logs.values()], axis=0)]
        numeric = X.columns[[kind.kind in "iuf" for kind in X.dtypes]].difference(self._dropped, sort=False)
        values = [dense(to_matrix(own[numeric])) for own in logs.values()]
        design = label_columns(y).to_numpy()
        maps = linear_maps(values, [design[rows] for rows in members.values()])
        self.scales_ = {
            name: CohortScale(
                name=name,
                n_samples=len(members[name]),
                normaliser=states[name] if states[name].parts or states[name].offsets else None,
                referencing=referencing.get(name),
                features=numeric[differs].tolist(),
                offset=offset[differs],
                slope=slope[differs],
            )
            for name, (differs, offset, slope) in zip(members, maps, strict=True)
        }
        return self

    def transform(self, X: pd.DataFrame, origins: Any = None) -> pd.DataFrame:
        """Samples that name no cohort are taken to be on the first one's scale."""
        if not isinstance(origins, pd.DataFrame):
            return self._kept(self._first.transform(X, origins))
        members = origins.groupby("cohort", sort=False).indices
        if new := [name for name in members if name not in self.scales_]:
            raise InputError(
                f"The scale of the cohort {few(new)} is not known. A panel's `predict` takes a new one, with "
                f"{option('calibrate')}."
            )
        parts = []
        for name, rows in members.items():
            scale, own = self.scales_[name], X.iloc[rows]
            own = normalised(scale.normaliser, own, _batches(origins, rows))
            parts.append(self._kept(scale.carried(own)))
        whole, order = pd.concat(parts), np.concatenate(list(members.values()))
        return whole if (np.diff(order) > 0).all() else whole.iloc[np.argsort(order)]

    def fit_transform(self, X: pd.DataFrame, y: Any, origins: pd.DataFrame) -> pd.DataFrame:
        return self.fit(X, y, origins).transform(X, origins)

    @property
    def state_(self) -> NormaliserState:
        """The first cohort's."""
        return self._first.state_

    def state(self, features: Iterable[str] | None = None) -> NormaliserState:
        return self._first.state(features)

    def account(self, features: Iterable[str]) -> list[str]:
        notes = self._first.account(features)
        if n_others := len(self._dropped) - len(self.state_.dropped):
            notes.append(f"{n_others:,} features were too seldom detected in some cohort to be chosen.")
        return notes

    def _kept(self, logs: pd.DataFrame) -> pd.DataFrame:
        is_dropped = logs.columns.isin(self._dropped)
        return logs.loc[:, ~is_dropped] if is_dropped.any() else logs

    def _referencing(self, logs: pd.DataFrame) -> NormaliserState:
        """Measures another cohort's logs against the first one's reference features."""
        scales = [
            scale_against(
                "as-is", logs, logs.columns[logs.columns.isin(part.features)].tolist(), part.reference
            )
            for part in self.state_.parts
            if part.average == "mean"
        ]
        return NormaliserState(libraries=[], scales=scales, corrected=[], offsets={})


def _batches(origins: pd.DataFrame, rows: np.ndarray) -> pd.Series | None:
    return origins["batch"].iloc[rows] if "batch" in origins else None
