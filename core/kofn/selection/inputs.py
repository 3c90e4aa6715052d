"""What a caller passes, as a Dataset and Settings, and those as a search that is ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kofn.data.dataset import Dataset
from kofn.data.join.features import locate
from kofn.errors import InputError
from kofn.information.binning import bins_by_column
from kofn.information.target import Target, encode_target
from kofn.matrices.columns import Columns
from kofn.runtime.checks import checked_seed
from kofn.selection.outcome import Selection
from kofn.selection.search import PanelSearch
from kofn.selection.settings import Settings

if TYPE_CHECKING:
    from kofn.preprocess.normaliser import Normaliser


def as_settings(options: Mapping[str, Any], random_state: Any) -> Settings:
    known = [field.name for field in fields(Settings) if field.name != "seed"]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"There is no option {unknown[0]!r}. The selector's are: {', '.join(known)}.")
    return Settings(**options, seed=checked_seed(random_state))


def settle_target(dataset: Dataset, settings: Settings) -> tuple[Target, Settings]:
    """The target, and settings under which every subset of the samples reads it the same way."""
    target = encode_target(dataset.y, len(dataset.X), settings.target_type)
    return target, replace(settings, target_type="continuous" if target.continuous else "classes")


def positions(X: pd.DataFrame, wanted: Any, role: str) -> np.ndarray:
    """The columns of features that were given by name or by index."""
    if wanted is None or (not np.isscalar(wanted) and not len(wanted)):
        return np.empty(0, int)
    return np.array(locate(X.columns, wanted, role))


@dataclass(frozen=True)
class Prepared:
    """Training samples after normalisation, and the search over them. `read` names the columns before it."""

    X: pd.DataFrame
    read: pd.Index
    normaliser: "Normaliser | None"
    search: PanelSearch

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        """Other samples, normalised as the training samples were."""
        return dataset.X if self.normaliser is None else self.normaliser.transform(dataset.X, dataset.batches)

    def select(self, k: int, list_copies: bool = True) -> Selection:
        """The panel of k features, with the column numbers of the table as it was read."""
        selection = self.search.with_k(k).run(list_copies)
        if len(self.read) == self.X.shape[1]:
            return selection
        places = self.read.get_indexer(self.X.columns).tolist()
        dropped = f"{len(self.read) - len(places):,} genes were too lowly expressed to be chosen."
        return replace(
            selection,
            features=tuple(replace(feature, index=places[feature.index]) for feature in selection.features),
            candidates=tuple(places[column] for column in selection.candidates),
            n_features=len(self.read),
            notes=(*selection.notes, dropped),
        )


def prepare(dataset: Dataset, settings: Settings) -> Prepared:
    """Fit the dataset's normaliser on these samples alone, and set up the search on what comes out."""
    X, read, normaliser = dataset.X, dataset.X.columns, None
    if dataset.bins is not None and np.ndim(settings.bins) == 0:
        settings = replace(settings, bins=dataset.bins)
    if dataset.normaliser is not None:
        from sklearn.base import clone  # Other selections need not wait for scikit-learn.

        include = read[positions(X, settings.include, "include")].tolist()
        exclude = read[positions(X, settings.exclude, "exclude")]
        normaliser = clone(dataset.normaliser).set_params(keep=[*dataset.normaliser.keep, *include])
        X = normaliser.fit_transform(X, dataset.y, dataset.batches)
        settings = replace(settings, include=include, exclude=np.flatnonzero(X.columns.isin(exclude)))
        if np.ndim(settings.bins):
            bins = bins_by_column(Columns(dataset.X), settings.bins)
            settings = replace(settings, bins=bins[read.get_indexer(X.columns)])
    return Prepared(X, read, normaliser, PanelSearch(X, dataset.y, settings))
