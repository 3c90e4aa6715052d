"""The first half of a fit: the samples are audited and preprocessed, and the features are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.finding import Finding
from kofn.errors import InputError
from kofn.matrices.encoding import Encoding
from kofn.runtime.wording import few
from kofn.selection.outcome import Selection
from kofn.selection.search import PanelSearch
from kofn.selection.selecting import Selector
from kofn.targets.target import Target


@dataclass(frozen=True)
class Training:
    """The samples behind a panel, and how its features were chosen.

    Attributes:
        dataset: As it was audited.
        selector: It preprocessed the samples and, unless another selector was given, chose the features.
        chooser: What chose them: `selector`, or that other one.
        search: The preprocessed samples, ready for further choices.
        interactions: The groups of the chosen features that the predictor is to have a term for.
        in_folds: The selector's options that differ in the folds, where they would flatter the scores.
        fold_notes: What to say of that beside the scores.
    """

    dataset: Dataset
    selector: Selector
    chooser: Any
    search: PanelSearch
    selection: Selection
    interactions: Sequence[tuple[str, ...]]
    in_folds: dict[str, Any] = field(default_factory=dict)
    fold_notes: tuple[str, ...] = ()

    @classmethod
    def fit(cls, dataset: Dataset, selector: Selector, other: Any, is_draft: bool) -> Self:
        """Fit `selector`. With an `other` scikit-learn selector, that one chooses in its place."""
        dataset = audited_for_panel(dataset, selector)
        search = selector.search(dataset)
        if other is None:
            selection = search.run(list_copies=not is_draft)
        else:
            columns = chosen_by(other, search)
            selection = search.chosen_elsewhere(columns, type(other).__name__, list_copies=not is_draft)
        if not is_draft:
            selection = selector.described(selection, search, dataset)
        selector.selection_ = selection
        return cls(dataset, selector, other or selector, search, selection, selection.interactions_in_panel)

    @property
    def target(self) -> Target:
        assert self.search.target is not None
        return self.search.target

    @property
    def values(self) -> pd.DataFrame:
        """Samples x the panel's features, after preprocessing."""
        return self.search.X[self.selection.names]


def audited_for_panel(dataset: Dataset, selector: Selector) -> Dataset:
    """With one more finding: a feature that no other file could name again stays out of a panel."""
    dataset = selector.audit(dataset)
    facts = dataset.feature_facts
    if "ambiguous" not in facts:
        return dataset
    lost = facts.index[facts["ambiguous"]].difference(dataset.set_aside)
    if lost.empty:
        return dataset
    message = (
        f"Set aside {few(lost)}: with a repeated or missing name, new samples could not be matched to it."
    )
    return replace(dataset, findings=(*(dataset.findings or ()), Finding("identity", message, tuple(lost))))


def is_selector(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "get_support")


def chosen_by(selector: Any, search: PanelSearch) -> list[int]:
    """A scikit-learn selector gets the preprocessed values, with none missing and categories as 0/1."""
    from sklearn.base import clone

    assert search.target is not None
    encoding, values = Encoding.fit(search.X.iloc[:, np.flatnonzero(search.table.usable)], may_be_sparse=True)
    fitted = clone(selector).fit(encoding.filled(values), search.target.outcomes)
    columns = search.X.columns.get_indexer(encoding.owners)[fitted.get_support()]
    chosen = np.union1d(columns, search.included).astype(int).tolist()
    if not chosen:
        raise InputError(f"{selector!r} chose no feature in one of the training sets.")
    return chosen
