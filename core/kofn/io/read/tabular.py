"""The one reader of tabular exports. Each format is a subclass that declares its columns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import fold, is_missing
from kofn.dataset.sample_ids import run_names
from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.read.streams import check_size
from kofn.io.table import Table, has_fractions
from kofn.matrices.frames import NOT_MEASURED
from kofn.model.reader import Reader
from kofn.runtime.wording import counted, few

_HIGHEST_LOG = 100


class Quantity(NamedTuple):
    """Something that a format measures.

    Attributes:
        name: What the option `layer` calls it.
        measurement: Its kind; None leaves that to the values.
        columns: A regular expression for the headers of its columns, whose groups make the sample's id. A
            space also stands for a point or an underscore. By default it is the one column `name`.

    Example:
        >>> kofn.data.Quantity("LFQ", "intensities", "LFQ intensity (.+)").name
        'LFQ'
    """

    name: str
    measurement: str | None
    columns: str = ""


class TabularReader(Reader):
    """Reads a table that has a row for each feature or, with `sample`, for each sample and feature.

    Columns are named in any letter case and spacing, and "A|B" is whichever of the two a file has.

    Attributes:
        marks: The columns that tell the format, beside `feature`, `sample` and those of some quantity.
        feature: The column of the features' names. Where "A|B" has both, B fills the gaps of A.
        sample: The column of sample ids, in a long table. Repeated measurements are averaged.
        quantities: The first that a file has is read, unless `layer` names another.
        about: {"symbol", "ensembl" or "id": its column}, which help to find a feature in other files.
        left_out: {columns: a regular expression for the cells that mark a row as a control or a decoy}.
        not_samples: A regular expression for headers that fit a quantity and are no samples.
        describes_samples: A regular expression for the headers of sample facts, in a long table.
        lists_undetected: Whether a long table has a row even where nothing was detected. A sample with no row
            for a feature was then not measured, and its value is missing.
        counts_are_whole: Whether its counts are never estimates, so that 1.234 is an error.
        list_mark: What separates several names in one cell. The first is used.
        is_ragged: Whether rows may leave off their last empty cells.

    Example:
        >>> class Peaks(kofn.data.TabularReader):
        ...     name = "peaks"
        ...     feature = "Compound"
        ...     quantities = (kofn.data.Quantity("Area", "intensities", "Area (.+)"),)
        >>> pd.DataFrame({"Compound": ["urea"], "Area s1": [5e4], "RT": [2.5]}).to_csv("t.csv", index=False)
        >>> with kofn.Source("t.csv") as source:
        ...     Peaks().read(source).index.tolist()
        ['s1']
    """

    marks: ClassVar[tuple[str, ...]] = ()
    feature: ClassVar[str]
    sample: ClassVar[str] = ""
    quantities: ClassVar[tuple[Quantity, ...]]
    about: ClassVar[Mapping[str, str]] = {}
    left_out: ClassVar[Mapping[str, str]] = {}
    not_samples: ClassVar[str] = ""
    describes_samples: ClassVar[str] = ""
    lists_undetected: ClassVar[bool] = True
    counts_are_whole: ClassVar[bool] = False
    list_mark: ClassVar[str] = ""
    is_ragged: ClassVar[bool] = False

    def body(self, source: Source) -> Source:
        """The part of the file that is the table, for a format with sections or with no header."""
        return source

    def recognises(self, source: Source) -> bool:
        return self._fits(self.body(source))

    def evidence(self, source: Source) -> str:
        body = self.body(source)
        if body is not source:
            return super().evidence(source)
        found = (_columns(body, names)[0] for names in self._required if _columns(body, names))
        return f"it has the columns {few(dict.fromkeys(found), 5)}"

    def read(self, source: Source) -> Table:
        source = self.body(source)
        if not self._fits(source):
            wanted = [names.partition("|")[0] for names in (*self._required, self.quantities[0].name)]
            raise InputError(
                f"{source.path} looks like a {self.name} file, but lacks one of the columns {few(wanted, 5)}."
            )
        offered = self._offered(source)
        quantity, notes = next(iter(offered)), []
        if len(self.quantities) > 1:
            name, note = source.chosen_layer([each.name for each in offered])
            quantity = next(each for each in offered if each.name == name)
            notes = [note] if len(offered) > 1 else []
        samples, facts = offered[quantity], self._fact_columns(source)
        declared = "|".join([self.feature, self.sample, *self.about.values(), *self.left_out])
        text = [*_columns(source, declared), *facts]
        cells = source.table(columns=[*text, *samples], text=text, is_ragged=self.is_ragged)
        cells = replace(cells, notes=(*cells.notes, *notes))
        rows = self.rows(source, cells)
        columns = [column for column, name in enumerate(cells.names) if name in samples]
        if self.sample:
            absent = NOT_MEASURED if self.lists_undetected else np.nan
            table = _from_long(source, cells, rows, columns[0], facts, absent)
        else:
            table = self._from_wide(source, cells, rows, columns, samples)
        measurement = quantity.measurement
        if measurement == "counts" and self.counts_are_whole and has_fractions(table.values):
            raise InputError(
                f"{source.path} has the count {table.values[table.values % 1 > 0][0]:g}, but "
                f"{self.name} counts are whole. If the point separates thousands, save the file without it."
            )
        if measurement == "intensities":
            measurement = unless_logged(measurement, table.values)
        return replace(table, measurement=measurement, notes=(*cells.notes, *table.notes))

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        """The rows that count, by position: the `name` of the feature, its facts, and any `sample`.

        Override it for what a declaration cannot say. It may add to `cells.notes`.
        """
        declared = {"name": self.feature, "sample": self.sample, **self.about}
        texts = {
            fact: _filled(cells, found)
            for fact, names in declared.items()
            if (found := _columns(source, names))
        }
        for fact in texts.keys() & {"name", "symbol"} if self.list_mark else ():
            texts[fact] = mapped(texts[fact], lambda cell: cell.partition(self.list_mark)[0].strip())
        rows = pd.DataFrame(texts, dtype=object, copy=False)
        is_marked = np.zeros(len(rows), bool)
        for names, pattern in self.left_out.items():
            for name in _columns(source, names):
                is_marked |= matching(cells.text(cells.column(name)), pattern)
        if is_marked.any():
            cells.notes += (
                f"Left out {counted(is_marked.sum(), 'row')} of controls, decoys or flagged values.",
            )
        for fact in texts.keys() & {"name", "sample"}:
            is_marked |= texts[fact] == ""
        return rows[~is_marked] if is_marked.any() else rows

    @property
    def _required(self) -> list[str]:
        return list(filter(None, [*self.marks, self.feature, self.sample]))

    def _fits(self, source: Source) -> bool:
        return all(_columns(source, names) for names in self._required) and bool(self._offered(source))

    def _offered(self, source: Source) -> dict[Quantity, dict[str, str]]:
        """{header: sample id}, for each quantity that the file has."""
        headers = [name for name in source.header if not _pattern(self.not_samples).fullmatch(name)]
        offered = {}
        for quantity in self.quantities:
            if quantity.columns:
                found = filter(None, map(_pattern(quantity.columns).fullmatch, headers))
                offered[quantity] = {each[0]: " ".join(filter(None, each.groups())) for each in found}
            else:
                offered[quantity] = dict.fromkeys(_columns(source, quantity.name), "")
        return {quantity: samples for quantity, samples in offered.items() if samples}

    def _fact_columns(self, source: Source) -> list[str]:
        if not self.sample:
            return []
        pattern, named = _pattern(self.describes_samples), source.options.named
        facts = [name for name in source.header if name and (fold(name) in named or pattern.fullmatch(name))]
        return [name for name in facts if name not in _columns(source, f"{self.sample}|{self.feature}")]

    def _from_wide(
        self, source: Source, cells: Table, rows: pd.DataFrame, columns: list[int], samples: dict[str, str]
    ) -> Table:
        ignored = set(map(fold, source.options.ignore))
        skipped = [c for c in columns if cells.folded[c] in ignored or cells.is_text(c)]
        if len(skipped) == len(columns):
            skipped = []  # So that `matrix` names the word.
        values = cells.matrix([column for column in columns if column not in skipped])
        if self.is_ragged and np.isnan(values[-1, -1]) and not np.isnan(values[:-1]).any():
            raise InputError(f"{source.path} is cut short: its last row lacks some samples.")
        headers = [cells.names[column] for column in columns if column not in skipped]
        ids = run_names([samples[header] for header in headers])
        # A sample sheet may have the headers, and a join finds the ids in them only under one fixed affix.
        has_one_affix = len({header.replace(own, "") for header, own in zip(headers, ids, strict=True)}) == 1
        facts = {} if has_one_affix else {"column": headers}
        facts |= {
            cells.names[c]: [""] * len(ids) for c in skipped if cells.folded[c] in ignored
        }  # It was found.
        aside = [f"Set aside columns that are not samples: {few(cells.names[c] for c in skipped)}."]
        return Table.from_matrix(
            (values if len(rows) == len(values) else values[rows.index]).T,
            ids,
            rows["name"],
            sample_facts=facts,
            feature_facts=_feature_facts(rows),
            notes=aside if skipped else (),
            samples_in="columns",
        )


def _from_long(
    source: Source, cells: Table, rows: pd.DataFrame, column: int, facts: list[str], absent: float
) -> Table:
    if rows.empty:
        raise InputError(f"{source.path} has only controls, or rows without a sample or a feature.")
    measured = cells.matrix([column])[rows.index, 0]
    sample_numbers, samples = pd.factorize(rows["sample"])
    feature_numbers, features = pd.factorize(rows["id" if "id" in rows else "name"])
    size = len(samples) * len(features)
    check_size(source.path, n_cells=size)
    places = sample_numbers * len(features) + feature_numbers
    counts = np.bincount(places, ~np.isnan(measured), size)
    means = np.bincount(places, np.nan_to_num(measured), size) / np.where(counts > 0, counts, np.nan)
    means[np.bincount(places, minlength=size) == 0] = absent
    firsts = rows[~pd.Index(feature_numbers).duplicated()]
    sample_facts = {}
    for name in facts:
        each = one_for_each(sample_numbers, cells.text(cells.column(name))[rows.index])
        if not each.index.has_duplicates:
            sample_facts[name] = each.reindex(range(len(samples)), fill_value="")
        elif fold(name) in source.options.named:
            torn = samples[each.index[each.index.duplicated()].unique()]
            raise InputError(f"{source.path} gives {few(torn)} more than one {name!r}.")
    repeats = "; replicates are averaged" if counts.max() > 1 else ""
    return Table.from_matrix(
        means.reshape(len(samples), -1),
        run_names(samples.tolist()),
        firsts["name"],
        sample_facts=sample_facts,
        feature_facts=_feature_facts(firsts),
        notes=[f"Read {counted(len(rows), 'row')}, each with one measurement{repeats}."],
    )


def one_for_each(owners: np.ndarray, cells: np.ndarray) -> pd.Series:
    """Each owner's distinct cells that are not missing, by owner."""
    codes, texts = pd.factorize(cells)
    pairs = pd.unique((owners * len(texts) + codes)[~is_missing(texts)[codes]])
    return pd.Series(texts[pairs % len(texts)], pairs // len(texts), object)


def _feature_facts(rows: pd.DataFrame) -> dict[str, Any]:
    facts = {name: rows[name].to_numpy() for name in rows.columns if name not in ("name", "sample")}
    genes = {name: facts.pop(name) for name in ("symbol", "ensembl") if name in facts}
    return gene_facts(genes) | facts


def _columns(source: Source, names: str) -> list[str]:
    """Those of "A|B" that the file has, as it spells them."""
    return list(dict.fromkeys(filter(None, map(source.spelling_of, names.split("|")))))


def _filled(cells: Table, names: list[str]) -> np.ndarray:
    """Each row's first cell in these columns that is not missing."""
    first, *others = map(cells.column, names)
    filled = cells.text(first)
    if others and np.any(is_missing(pd.unique(filled))):
        for column in others:
            filled = np.where(is_missing(filled), cells.text(column), filled)
    return filled


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\? ", "[ ._]", text), re.IGNORECASE)


def mapped(cells: Any, function: Callable[[str], Any]) -> np.ndarray:
    """`function` of each cell, worked out once for each distinct text."""
    codes, distinct = pd.factorize(cells)
    return np.array(list(map(function, distinct)), object)[codes]


def matching(cells: Any, pattern: str) -> np.ndarray:
    return mapped(cells, _pattern(pattern).fullmatch).astype(bool)


def unless_logged(measurement: str, values: np.ndarray) -> str | None:
    """The format's own measurement, or None where the values were logged before the file was passed on."""
    is_unlogged = np.any(values > _HIGHEST_LOG) and not np.any(values < 0)
    return measurement if is_unlogged else None
