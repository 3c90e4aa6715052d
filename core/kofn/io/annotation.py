"""Genes from a file of their own: a GEO platform table, or a map of probes or transcripts to genes."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.genes import ENSEMBL_GENE, TRANSCRIPT, gene_facts, plain_id
from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.dispatch import read_table
from kofn.io.read.source import Source
from kofn.io.read.streams import Numbered, explaining
from kofn.io.read.tabular import unless_logged
from kofn.io.table import Table
from kofn.runtime.checks import as_list
from kofn.runtime.wording import counted, few, option

_GEO_START = re.compile(r"[\^!]|#ID = ")
_SEVERAL_GENES = " /// "  # As GEO writes it.
_TRANSCRIPT_FORMATS = ("salmon", "kallisto", "rsem-isoforms")


def annotated(tables: dict[str, Table], options: ReadOptions, is_needed: bool) -> dict[str, Table]:
    """Each table with the facts of the annotation that lists most of its features. Transcripts are summed."""
    files = {path: _columns(path) for path in map(os.fspath, as_list(options.annotation))}
    keys = {(path, key): set(map(plain_id, cells)) for path in files for key, cells in files[path].items()}
    if not keys:
        return tables
    result, is_used = dict(tables), False
    for name, way in ((name, way) for name, table in tables.items() for way in table.orientations()):
        names = list(map(plain_id, way.names))
        counts = {key: sum(each in listed for each in names) for key, listed in keys.items()}
        path, key = max(counts, key=counts.__getitem__)
        if counts[path, key] < max(1, min(2, len(names))):
            continue
        facts, is_used = _facts(path, files[path], key).reindex(names, fill_value=""), True
        if _holds_transcripts(way):
            result[name] = _summed_by_gene(way, facts, path)
        else:
            way.feature_facts = way.feature_facts | {fact: facts[fact].to_numpy(object) for fact in facts}
            n_named = (facts != "").any(axis=1).sum()
            way.notes += (f"{path} names the genes of {n_named:,} of its {len(names):,} features.",)
    if is_needed and not is_used:
        path, columns = next(iter(files.items()))
        held = " and ".join(few(way.names) for way in next(iter(tables.values())).orientations())
        raise InputError(
            f"{option('annotation', path)} lists none of the features. It has "
            f"{few(next(iter(columns.values())))}, and the data have {held}."
        )
    return result


def _holds_transcripts(table: Table) -> bool:
    """Whether its features add up to genes, as probes and logs do not."""
    if table.format in _TRANSCRIPT_FORMATS:
        return not ENSEMBL_GENE.fullmatch(table.names[0])
    is_matrix = table.index is not None and isinstance(table.values, np.ndarray)
    if (
        not is_matrix
        or table.words["row"].isin(table.rows).any()
        or not all(map(TRANSCRIPT.match, table.names[:20]))
    ):
        return False
    return unless_logged("abundances", table.values[table.rows]) is not None


def _summed_by_gene(table: Table, facts: pd.DataFrame, path: str) -> Table:
    """As tximport does by default (Soneson, Love and Robinson 2015)."""
    genes = next(facts[fact] for fact in ("ensembl", "entrez", "symbol") if fact in facts).to_numpy()
    sums = pd.DataFrame(table.values.T).groupby(genes, sort=False).sum(min_count=1).drop("", errors="ignore")
    about = facts.groupby(genes).first().loc[sums.index]
    n_unlisted = np.count_nonzero(genes == "")
    note = (
        f"Summed {counted(len(genes) - n_unlisted, 'transcript')} to {counted(len(sums), 'gene')} by {path}"
    )
    return replace(
        table,
        names=sums.index.tolist(),
        values=sums.to_numpy().T,
        words=table.words[:0],
        typed_columns={},
        feature_facts={fact: about[fact].to_numpy(object) for fact in about},
        notes=(*table.notes, f"{note}, which lacks {n_unlisted:,} others." if n_unlisted else f"{note}."),
    )


def _columns(path: str) -> dict[str, np.ndarray]:
    """The text under each header. That of a map is a row too, since it may be none."""
    with Source(path, is_sample_sheet=True) as source, explaining(path, "table"):
        is_geo = _GEO_START.match(source.first_line)
        table = source.part(_platform_table(source), separator="\t").table(is_ragged=True) if is_geo else None
    table = table or read_table(path, ReadOptions(), is_sample_sheet=True)
    names = first = table.names
    if len(names) == 3 and TRANSCRIPT.match(names[0]):
        names = ["transcript", "gene_id", "symbol"]  # As nf-core writes it, with no header.
    elif len(names) != 2:
        first = [""] * len(names)
    return {name: np.insert(table.text(column), 0, first[column]) for column, name in enumerate(names)}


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
    frame = pd.DataFrame(facts).assign(key=list(map(plain_id, columns[key]))).drop_duplicates()
    frame = frame[frame["key"] != ""].set_index("key")
    is_repeated = frame.index.duplicated(keep=False)
    merged = (
        frame[is_repeated].groupby(level=0).agg(lambda cells: _SEVERAL_GENES.join(sorted(set(cells) - {""})))
    )
    return pd.concat([frame[~is_repeated], merged])
