"""A user's price list and list of features, matched to the columns of a table."""

import functools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.feature_names import find_features, locate
from kofn.dataset.names import as_text, fold, fold_all
from kofn.errors import InputError
from kofn.io.prices import amounts_in, price_columns, read_names, read_prices
from kofn.runtime.checks import as_list
from kofn.runtime.wording import counted, few, option


@dataclass
class Prices:
    """What the panels of one search cost. Nothing is looked up until it is needed.

    Attributes:
        costs: The option, as it was given.
        facts: `Dataset.feature_facts`, from before preprocessing.
        not_features: Columns such as covariates, which a list may price without effect.
        normaliser: The fitted preprocessing, which has the references.
        kept: The columns that it leaves.
    """

    costs: Any
    facts: pd.DataFrame
    not_features: Collection[str] = ()
    normaliser: Any = None
    kept: np.ndarray | None = None

    @functools.cached_property
    def listed(self) -> pd.DataFrame:
        """As `prices_by_feature`."""
        return prices_by_feature(self.costs, self.facts, self.not_features)

    @functools.cached_property
    def of_columns(self) -> pd.DataFrame:
        """The rows of the columns that preprocessing leaves."""
        return self.listed if self.kept is None else self.listed.iloc[self.kept]

    def of_references(self, features: Iterable[str] | None = None) -> pd.DataFrame:
        """The rows of the references that these features are measured against; by default, of all."""
        if self.normaliser is None:
            return self.listed.iloc[:0]
        state = self.normaliser.state_
        return self.listed.loc[(state if features is None else state.restricted(features)).references]

    def of_panel(self, columns: Sequence[int]) -> pd.DataFrame:
        own = self.of_columns.iloc[list(columns)]
        return own if self.normaliser is None else pd.concat([own, self.of_references(own.index)])

    def cost(self, columns: Sequence[int]) -> float | None:
        return None if self.costs is None else cost_of(self.of_panel(columns))

    def require(self, excluded: Sequence[int] | np.ndarray) -> None:
        """Refuse a list that lacks a feature which could be chosen."""
        if self.costs is None:
            return
        unpriced = self.facts.index[np.setdiff1d(np.flatnonzero(self.listed["cost"].isna()), excluded)]
        if len(unpriced):
            raise InputError(
                f"{option('costs')} has no price for {counted(len(unpriced), 'feature')}: "
                f"{few(unpriced, 5)}. Price each feature that may be chosen, or leave some out with "
                f"{option('exclude')} or {option('only')}."
            )

    def too_dear_for_references(self, share: float, count: int, excluded: pd.Index) -> pd.Index:
        """The features that cost more than `share`, and more than the cheapest quarter of their modality."""
        costs = self.listed["cost"].drop(excluded)
        by_modality = costs.groupby(self.facts["modality"].drop(excluded))
        enough = (by_modality.transform("size") / 4).clip(lower=count)
        return costs.index[(costs > share) & (by_modality.rank(method="min") > enough)]


def prices_by_feature(costs: Any, facts: pd.DataFrame, not_features: Collection[str] = ()) -> pd.DataFrame:
    """The cost, assay and setup of each feature. Where `costs` is silent: NaN, its modality, and 0."""
    cost = np.full(len(facts), np.nan)
    setup = np.zeros(len(facts))
    assay = facts["modality"].to_numpy(object, copy=True)
    if costs is not None:
        listed = _as_listed(costs, facts.index)
        rows, columns = _matches(listed["feature"].tolist(), facts, "costs", not_features)
        listed = {name: cells[rows] for name, cells in listed.items()}
        cost[columns] = listed["cost"]
        setup[columns] = listed["setup"]
        if (twice := np.abs(cost[columns] - listed["cost"]) > 0).any():
            raise InputError(f"{option('costs')} has two prices for {few(listed['feature'][twice])}.")
        assay[columns] = np.where(listed["assay"] == "", assay[columns], listed["assay"])
    return pd.DataFrame({"cost": cost, "assay": assay, "setup": _for_whole_assay(setup, assay)}, facts.index)


def cost_of(prices: pd.DataFrame) -> float:
    """Of these rows of `prices_by_feature`: each feature, and the set-up of each assay once."""
    total = prices["cost"].to_numpy().sum() + sum(
        dict(zip(prices["assay"], prices["setup"], strict=True)).values()
    )
    return float(f"{total:.12g}")


def listed_columns(only: Any, facts: pd.DataFrame) -> np.ndarray:
    """The columns that `only` lists, by name or index or in a file."""
    if isinstance(only, os.PathLike) or (isinstance(only, str) and os.path.exists(only)):
        only = read_names(only)
    return _matches(as_list(only), facts, "only")[1]


def _as_listed(costs: Any, names: pd.Index) -> dict[str, np.ndarray]:
    """All four columns, checked, from any of the forms that `SelectKofN` takes."""
    if isinstance(costs, str | os.PathLike):
        costs = read_prices(costs)
    elif isinstance(costs, Mapping | pd.Series):
        costs = pd.DataFrame(list(costs.items()), columns=["feature", "cost"])
    elif not isinstance(costs, pd.DataFrame):
        if np.shape(costs) != (len(names),):
            raise InputError(
                f"costs must be a file, a DataFrame, {{feature: cost}}, or {len(names):,} numbers in the "
                "order of the columns."
            )
        costs = pd.DataFrame({"feature": names, "cost": costs})
    columns = {role: costs.iloc[:, place].to_numpy() for role, place in price_columns(costs.columns).items()}
    if "cost" not in columns:
        raise InputError(f"costs needs the columns feature and cost; it has {few(costs.columns, 5)}.")
    listed = {
        "feature": costs.index,
        "assay": np.full(len(costs), ""),
        "setup": np.zeros(len(costs)),
    } | columns
    listed |= amounts_in(listed, "costs")
    features = as_text(listed["feature"])
    assays = as_text(listed["assay"])
    setups = np.where(np.isnan(listed["setup"]), 0, listed["setup"])
    faults = {
        "a negative cost": listed["cost"] < 0,
        "a negative setup": setups < 0,
        "an infinite price": np.isinf(listed["cost"] + setups),
        "a setup but no assay": (assays == "") & (setups > 0),
    }
    for fault, is_wrong in faults.items():
        if is_wrong.any():
            raise InputError(f"{option('costs')} has {fault} for {few(features[is_wrong])}.")
    _, firsts, spelt_alike = np.unique(fold_all(assays), return_index=True, return_inverse=True)
    return {
        "feature": features,
        "cost": listed["cost"],
        "assay": assays[firsts[spelt_alike]],
        "setup": setups,
    }


def _for_whole_assay(setups: np.ndarray, assays: np.ndarray) -> np.ndarray:
    """A list may state an assay's set-up in each of its rows, or in just one."""
    if not setups.any():
        return setups
    numbers = pd.factorize(assays)[0]
    highest = np.zeros(len(setups))
    np.maximum.at(highest, numbers, setups)
    whole = highest[numbers]
    if (differs := (setups > 0) & (setups < whole)).any():
        place = differs.argmax()
        raise InputError(
            f"{option('costs')} gives the assay {assays[place]!r} two setups, {setups[place]:g} and "
            f"{whole[place]:g}. It is paid once, so give one."
        )
    return whole


def _matches(
    wanted: list[Any], facts: pd.DataFrame, role: str, ignored: Collection[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a place in `wanted` and a column, found as `locate` does but quickly for thousands."""
    exact = {name: [column] for column, name in enumerate(facts.index.tolist())}
    found = {place: exact[name] for place, name in enumerate(wanted) if name in exact}
    if left := [place for place, name in enumerate(wanted) if place not in found and isinstance(name, str)]:
        modalities = facts["modality"].unique()
        prefixes = ["", *(f"{modality}:" for modality in modalities if len(modalities) > 1)]
        tries = [find_features([prefix + wanted[place] for place in left], facts) for prefix in prefixes]
        for number, place in enumerate(left):
            if len(hits := [each[number] for each in tries if number in each]) == 1:
                found[place] = hits[0]
        skipped = {fold(str(name)) for name in ignored}
        found = {place: [] for place in left if fold(wanted[place]) in skipped} | found
    columns = [
        found[place] if place in found else locate(facts, [name], role) for place, name in enumerate(wanted)
    ]
    rows = np.repeat(np.arange(len(wanted)), [len(each) for each in columns])
    return rows, np.array([column for each in columns for column in each], int)
