"""Symbols and gene ids from a file of their own: a GEO platform table, or any map of two columns."""

import os
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from kofn.dataset.genes import ENSEMBL_GENE, gene_facts, unversioned
from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.delimited import read_delimited
from kofn.io.read.dispatch import explaining, read_table
from kofn.io.read.source import Source
from kofn.io.read.text import Numbered
from kofn.io.table import Table
from kofn.runtime.checks import as_list
from kofn.runtime.wording import few, option

_GEO_START = re.compile(r"[\^!]|#ID = ")
_SEVERAL_GENES = " /// "  # As GEO writes it.


def annotate(tables: list[Table], options: ReadOptions, is_needed: bool) -> None:
    """Add to each table's feature facts those of the annotation that lists most of its features."""
    annotations = {path: _columns(path) for path in map(os.fspath, as_list(options.annotation))}
    if not annotations:
        return
    is_used = False
    for table in tables:
        names = pd.Index([unversioned(name) for name in table.names])
        keys = [(path, key) for path, columns in annotations.items() for key in columns]
        counts = [names.isin(map(unversioned, annotations[path][key])).sum() for path, key in keys]
        if max(counts) > 1 or max(counts) == len(names):
            path, key = keys[int(np.argmax(counts))]
            facts = _facts(path, annotations[path], key).reindex(names, fill_value="")
            own = {fact: cells.to_numpy(object) for fact, cells in facts.items()}
            table.feature_facts = table.feature_facts | own
            n_named = int((facts != "").any(axis=1).sum())
            table.notes += (f"{path} names the genes of {n_named:,} of its {len(names):,} features.",)
            is_used = True
    if is_needed and not is_used:
        path, columns = next(iter(annotations.items()))
        raise InputError(
            f"{option('annotation', path)} lists none of the features. It has "
            f"{few(next(iter(columns.values())))}, and the data have {few(tables[0].names)}."
        )


def _columns(path: str) -> dict[str, np.ndarray]:
    """The text under each header. That of a map is a row too, since it may be none."""
    with Source(path, is_sample_sheet=True) as source, explaining(path, "table"):
        is_geo = _GEO_START.match(source.first_line)
        table = read_delimited(source, _platform_table(source), "\t", is_ragged=True) if is_geo else None
    table = table or read_table(path, ReadOptions(), is_sample_sheet=True)
    first = table.names if len(table.names) == 2 else [""] * len(table.names)
    return {name: np.insert(table.text(column), 0, first[column]) for column, name in enumerate(table.names)}


def _platform_table(source: Source) -> Iterator[Numbered]:
    for number, line in source.lines(is_strict=False):
        if line.lower().startswith("!platform_table_end"):
            return
        if not line.startswith(("^", "!", "#")):
            yield number, line.replace('"', "")  # They are prose, and enclose no cell.


def _facts(path: str, columns: dict[str, np.ndarray], key: str) -> pd.DataFrame:
    """By feature. One that the file gives several genes keeps them all, and so stands for none of them."""
    others = {name: cells for name, cells in columns.items() if name != key}
    for name in [name for name in others if fold(name) == "gene assignment"]:
        # Affymetrix lists "accession // symbol // ..." for each transcript.
        others.setdefault("symbol", np.array([[*cell.split(" // "), ""][1] for cell in others[name]], object))
    facts = gene_facts(others)
    if len(others) == 1 and not facts:
        cells = next(iter(others.values()))
        facts = gene_facts({"ensembl" if ENSEMBL_GENE.fullmatch(cells[-1]) else "symbol": cells})
    if not facts:
        raise InputError(f"{path} has no column of gene symbols among {few(others, 8)}. Call it 'symbol'.")
    frame = pd.DataFrame(facts).assign(key=[unversioned(name) for name in columns[key]]).drop_duplicates()
    frame = frame[frame["key"] != ""].set_index("key")
    is_repeated = frame.index.duplicated(keep=False)
    merged = (
        frame[is_repeated].groupby(level=0).agg(lambda cells: _SEVERAL_GENES.join(sorted(set(cells) - {""})))
    )
    return pd.concat([frame[~is_repeated], merged])
