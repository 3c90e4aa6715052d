"""Covariates: columns that are in the model without being among the k."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.matching import matched_if_pairs
from kofn.dataset.names import ORIGINS, PATIENT_RANK, as_text, fold, id_rank, is_missing, spelt_one_way
from kofn.dataset.sample_ids import aligned
from kofn.errors import InputError
from kofn.runtime.checks import as_list
from kofn.runtime.wording import counted, few, option

# Whole numbers with so few values may be the codes of batches, which a slope would not adjust for.
_MOST_CODES = 10
_SAMPLES_TO_A_LEVEL = 2
# Many levels as small as this are patients. A model of those predicts a held-out sample worse than chance.
_SAMPLES_OF_A_PATIENT = 4


def with_covariates(dataset: Dataset, adjust: Any) -> Dataset:
    """`dataset` with these covariates too, none of which is then a feature.

    Args:
        adjust: A frame or a Series; or names, each as "NAME", "NAME=number" or "NAME=categories".
    """
    if isinstance(adjust, pd.DataFrame | pd.Series):
        frame, kinds = as_covariate_frame(dataset.X, adjust), {}
    else:
        kinds = dict(map(split_covariate, as_list(adjust)))
        frame = pd.DataFrame({name: _column(dataset, name).array for name in kinds}, dataset.X.index)
    for name, column in frame.items():
        if not kinds.get(name):
            dataset = matched_if_pairs(dataset, column)
    if dataset.sets is not None and (name := dataset.sets.name) in frame.columns:  # Matching adjusts for it.
        dataset = _without(dataset, name)
        frame = frame.drop(columns=name)
    if not frame.shape[1]:
        return dataset
    read = {name: _read(column, kinds.get(name, "")) for name, column in frame.items()}
    covariates = pd.DataFrame(dataset.covariates, dataset.X.index).assign(**read)
    X, facts = dataset.X, dataset.feature_facts
    if (is_taken := X.columns.isin(covariates.columns)).any():
        X, facts = X.loc[:, ~is_taken], facts[~is_taken]
    note = f"Adjusting for {'; '.join(map(_describe, read.values()))}."
    return replace(
        dataset, X=X, feature_facts=facts, covariates=covariates, notes=(*dataset.notes, note), findings=None
    )


def _without(dataset: Dataset, name: Any) -> Dataset:
    """With that column neither a feature nor a covariate."""
    covariates = pd.DataFrame(dataset.covariates).drop(columns=name, errors="ignore")
    return replace(
        dataset,
        X=dataset.X.drop(columns=name, errors="ignore"),
        feature_facts=dataset.feature_facts.drop(index=name, errors="ignore"),
        covariates=None if covariates.empty else covariates,
        findings=None,
    )


def as_covariate_frame(X: pd.DataFrame, given: Any) -> pd.DataFrame:
    """A frame or a named Series, with the rows of `X`."""
    if isinstance(given, pd.Series) and given.name is not None:
        given = given.to_frame()
    if not isinstance(given, pd.DataFrame) or given.columns.has_duplicates:
        raise InputError(f"{option('adjust')} takes a DataFrame with a name of its own for each covariate.")
    frame = aligned(X, given, "adjust")
    if len(frame) != len(X):
        raise InputError(
            f"{option('adjust')} must have a row for each of {len(X):,} samples; got {len(frame):,}."
        )
    return frame.set_axis(X.index).rename(columns=str)


def as_cells(column: pd.Series) -> pd.Series:
    """As text, with None in the gaps."""
    cells = as_text(column)
    return pd.Series(np.where(is_missing(cells), np.array(None), cells), column.index, object, column.name)


def as_quantities(column: pd.Series) -> pd.Series:
    """As floats, with NaN in the gaps. Any other word is refused."""
    cells = as_cells(column)
    numbers = _parsed(cells)
    if (is_word := cells.notna() & numbers.isna()).any():
        first = int(is_word.to_numpy().argmax())
        raise InputError(
            f"The covariate {column.name!r} is a number, but is {cells.iloc[first][:60]!r} for the sample "
            f"{str(column.index[first])!r}. Correct it or leave it empty."
        )
    return numbers


def _parsed(cells: pd.Series) -> pd.Series:
    """A comma is a decimal mark, unless every one could be grouping thousands."""
    text = cells.fillna("")
    with_comma = text[text.str.contains(",", regex=False)]
    if not with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        text = text.str.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True)
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _column(dataset: Dataset, name: str) -> pd.Series:
    roles = [part.to_frame() for part in (dataset.groups, dataset.batches) if part is not None]
    for frame in (dataset.covariates, dataset.X, dataset.sample_facts, *roles):
        if frame is not None and name in frame.columns:
            return frame[name]
    known = [*dataset.sample_facts.columns, *dataset.X.columns]
    raise InputError(f"{option('adjust')} names {name!r}, and there is no such column: {few(known, 8)}.")


def _read(column: pd.Series, kind: str) -> pd.Series:
    """As floats, or as categories of text."""
    cells, name = as_cells(column), column.name
    filled = cells.dropna()
    if filled.empty:
        raise InputError(f"The covariate {name!r} is empty for every sample.")
    is_declared = kind == "categories" or isinstance(column.dtype, pd.CategoricalDtype)
    is_of_patients = not kind and id_rank(str(name)) == PATIENT_RANK and filled.nunique() > 2
    if kind == "number" or not (is_declared or is_of_patients or _are_categories(filled)):
        return as_quantities(column)
    n_levels = filled.nunique()
    are_small = not is_declared and n_levels > _MOST_CODES and n_levels * _SAMPLES_OF_A_PATIENT >= len(filled)
    if is_of_patients or are_small or n_levels * _SAMPLES_TO_A_LEVEL > max(len(filled), _MOST_CODES):
        raise InputError(
            f"The covariate {name!r} has {n_levels:,} categories among {len(filled):,} samples "
            f"({few(filled.unique())}), too many to adjust for. Merge some; if they are patients, give "
            f"{option('match', name)} to compare two classes within each, or else {option('group', name)}."
        )
    return spelt_one_way(cells.fillna("")).where(cells.notna()).astype("category")


def _are_categories(filled: pd.Series) -> bool:
    numbers = _parsed(filled)
    if numbers.nunique() > _MOST_CODES and fold(str(filled.name)) not in ORIGINS:
        return bool(numbers.isna().mean() > 0.5)
    are_codes = (numbers % 1 == 0).all() and 2 < numbers.nunique() <= len(filled) / _SAMPLES_TO_A_LEVEL
    return bool(numbers.isna().any() or are_codes)


def _describe(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        words = f"{column.name!r} as the categories {few(column.cat.categories, 5)}"
        if _parsed(as_cells(column).dropna()).notna().all():
            words += f" ({option('adjust', [f'{column.name}=number'])} takes it as a number)"
    else:
        words = f"{column.name!r} as a number from {column.min():g} to {column.max():g}"
    gaps = column.isna().sum()
    return f"{words}, with {counted(gaps, 'gap')}" if gaps else words


def split_covariate(entry: Any) -> tuple[str, str]:
    """Its column, and "number" or "categories" where that follows it after an equals sign."""
    if not isinstance(entry, str):
        raise InputError(f"{option('adjust')} takes the names of columns; got a {type(entry).__name__}.")
    name, _, kind = entry.rpartition("=")
    return (name, kind) if name and kind in ("number", "categories") else (entry, "")
