"""What the user says about the files, where the files cannot say it themselves."""

import csv
import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from kofn.dataset.covariates import split_covariate
from kofn.dataset.names import as_text, fold
from kofn.errors import InputError
from kofn.runtime.checks import as_list
from kofn.runtime.wording import few, option

PathLike = str | os.PathLike[str]
Paths = Any  # A path, a DataFrame or an AnnData object; several; or {modality: one}.
Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")

# As a column of statuses or of entries: the study has no such.
NONE = "none"


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadOptions:
    """The keywords of `load_dataset`, which documents them. A new one goes here and in `cli.data_options`."""

    target: str | None = None
    event: str | None = None
    follow_up: str | None = None
    entry: str | None = None
    competing: Any = ()
    order: Any = ()
    match: str | None = None
    labels: Paths | None = None
    group: str | None = None
    batch: str | None = None
    adjust: Sequence[str] = ()
    cohort: str | None = None
    id_column: str | None = None
    samples_in: str | Sequence[str] | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    layer: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    annotation: PathLike | Sequence[PathLike] | None = None
    cls_order: str | None = None
    measurement: str | Mapping[str, str] | None = None
    counts: str = "auto"
    min_coverage: int | None = None
    bins: int = 5
    modality_bins: Mapping[str, int] | None = None
    features: Any = None

    def __post_init__(self) -> None:
        for field in ("categorical", "ignore", "adjust"):
            object.__setattr__(self, field, as_list(getattr(self, field)))
        for field in ("competing", "order"):
            object.__setattr__(self, field, _as_values(getattr(self, field)))
        if len(set(self.order)) < len(self.order):
            raise InputError(f"{option('order')} must list each level once; got {few(self.order, 10)}.")
        if self.order and self.match:
            raise InputError(
                f"{option('match')} takes no order. Give {option('group', self.match)} in its place."
            )
        self._settle_covariates()
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} takes '.' or ','; got {self.decimal!r}.")
        if self.cls_order not in (None, "number", "appearance"):
            raise InputError(f"{option('cls_order')} takes 'number' or 'appearance'; got {self.cls_order!r}.")
        if both := [name for name in self.categorical if fold(name) in map(fold, self.roles)]:
            raise InputError(f"{both[0]!r} is the target, group or batch, so it cannot be a feature too.")

    def _settle_covariates(self) -> None:
        """A covariate that is called categorical is still no feature."""
        names = [fold(name) for name in self.covariates]
        outcomes = [name for name in (self.target, self.status, self.follow_up) if name]
        if both := [name for name in outcomes if fold(name) in names]:
            raise InputError(f"{both[0]!r} is the outcome, so it cannot be a covariate too.")
        declared = set(map(fold, self.categorical))
        adjust = [f"{entry}=categories" if fold(entry) in declared else entry for entry in self.adjust]
        object.__setattr__(self, "adjust", adjust)
        object.__setattr__(
            self, "categorical", [name for name in self.categorical if fold(name) not in names]
        )

    @property
    def covariates(self) -> list[str]:
        """The columns that `adjust` names."""
        return [split_covariate(entry)[0] for entry in self.adjust]

    @property
    def roles(self) -> list[str]:
        """The columns that are fetched from whichever file has them, and are neither features nor facts."""
        named = (
            self.target,
            self.status,
            self.follow_up,
            self.entry_column,
            self.match,
            self.group,
            self.batch,
            self.cohort,
            *self.covariates,
        )
        return [name for name in named if name]

    @property
    def status(self) -> str | None:
        """The column that `event` names."""
        return self.event and self.event.partition("=")[0]

    @property
    def entry_column(self) -> str | None:
        """None also where `entry` says that there is none."""
        return None if fold(self.entry or NONE) == NONE else self.entry

    @property
    def named(self) -> set[str]:
        """The folded names of the columns whose text is needed as it was typed."""
        return {fold(name) for name in (*self.roles, self.id_column, *self.categorical) if name}


def _as_values(given: Any) -> list[str]:
    """Cells as text, from a list or from one text with commas between them, quoted as in a CSV file."""
    values = (
        next(csv.reader([given], skipinitialspace=True), []) if isinstance(given, str) else as_list(given)
    )
    return as_text(values).tolist() if values else []


def taking_keywords(
    options: Callable[Keywords, ReadOptions],
) -> Callable[[Callable[[Any, ReadOptions], Returned]], Callable[Concatenate[Any, Keywords], Returned]]:
    """Turns a function of (paths, options) into one that takes each option as a keyword."""

    def decorate(load: Callable[[Any, ReadOptions], Returned]) -> Any:
        @functools.wraps(load)
        def with_keywords(paths: Any, **keywords: Any) -> Returned:
            return load(paths, options(**keywords))  # type: ignore[call-arg]

        own = inspect.signature(load)
        parameters = [own.parameters["paths"], *inspect.signature(options).parameters.values()]
        vars(with_keywords)["__signature__"] = own.replace(parameters=parameters)
        return with_keywords

    return decorate
