"""The ids and symbols that files put beside their features."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from kofn.dataset.names import GENE_HEADERS, fold, is_missing, kept_apart

ENSEMBL_GENE = re.compile(r"ENS[A-Z]*G\d{6,}(\.\d+)?(_PAR_Y)?")
TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d{6,}|[NX][MR]_\d+")
# The header of a GENCODE transcript: its id, its gene's, two of Havana's, its name and its gene's symbol.
GENCODE = re.compile(r"(ENS[A-Z]*T\d[^|]*)\|(ENS[A-Z]*G\d[^|]*)(?:\|[^|]*){3}\|([^|]*)(?:\|.*)?")
_VERSION = re.compile(r"\b(ENS[A-Z]+\d{6,}|[NX][MRP]_\d+)\.\d+", re.IGNORECASE)
_NO_GENE = ("", "0", "0.0", "-", "---", "?", "na")
_LOOKED_AT = 200


def unversioned(name: str) -> str:
    """An Ensembl or RefSeq id without its version, which changes from one release to the next."""
    return _VERSION.sub(r"\1", name) if "." in name else name


def plain_id(name: str) -> str:
    """A feature's id without a version, nor what GENCODE puts after a transcript's."""
    return unversioned(name.partition("|")[0] if name.startswith("ENS") else name)


def split_gencode(names: list[str], facts: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """GENCODE's long names as the transcripts' ids, and the facts with their genes."""
    if not any(map(GENCODE.fullmatch, names[:_LOOKED_AT])):
        return names, facts
    matches = zip(names, map(GENCODE.fullmatch, names), strict=True)
    ids, genes, symbols = zip(
        *(found.groups() if found else (name, "", "") for name, found in matches), strict=True
    )
    return list(ids), facts.assign(ensembl=genes, symbol=symbols)


def gene_facts(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those of these columns of text that hold a "symbol", an "entrez" id or an "ensembl" id, so named."""
    facts: dict[str, np.ndarray] = {}
    for header, cells in sorted(columns.items(), key=lambda column: fold(column[0]) not in GENE_HEADERS):
        cells = np.where(is_missing(cells) | pd.Index(cells).isin(_NO_GENE), "", cells)
        if fact := _fact_held(fold(header), cells[cells != ""][:_LOOKED_AT].tolist()):
            if fact == "entrez":  # pandas writes whole numbers with a point once one is missing.
                cells = np.array([cell.removesuffix(".0") for cell in cells], object)
            facts.setdefault(fact, cells)
    return facts


def _fact_held(header: str, cells: list[str]) -> str | None:
    if not cells:
        return None
    if header in GENE_HEADERS and GENE_HEADERS[header] != "ensembl":
        return GENE_HEADERS[header]
    if 2 * sum(bool(ENSEMBL_GENE.fullmatch(cell)) for cell in cells) > len(cells):
        return "ensembl"
    if header in ("gene id", "geneid", "gene") and all(map(str.isdecimal, cells)):
        return "entrez"
    # GCT files, such as GTEx's, keep their symbols under Description.
    is_word_each = not any(" " in cell for cell in cells) and 2 * len(set(cells)) > len(cells)
    return "symbol" if header in ("description", "gene") and is_word_each else None


def told_apart(names: list[str], facts: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Distinct names, and the facts with `shared_name` and `ambiguous`.

    A repeated name takes the id that tells it from the others, as in "TP53|7157". Where there is none, the
    repeats are numbered and ambiguous: in another file, nothing would say which is which.
    """
    shared = pd.Series(names, facts.index, dtype=object)
    is_repeated = shared.duplicated(keep=False).to_numpy()
    if not is_repeated.any():
        return names, facts.assign(ambiguous=False)
    names, unsettled = list(names), np.flatnonzero(is_repeated).tolist()
    for fact in facts.columns.intersection(["entrez", "ensembl", "id"]).sort_values(
        key=lambda f: f != "entrez"
    ):
        ids = facts[fact].to_numpy()
        longer = {place: f"{names[place]}|{unversioned(ids[place])}" for place in unsettled if ids[place]}
        counts = Counter(longer.values())
        for place, name in longer.items():
            if counts[name] == 1 and ids[place] != names[place]:
                names[place] = name
        unsettled = [place for place in unsettled if names[place] == shared.iloc[place]]
    ambiguous = pd.Index(names).duplicated(keep=False)
    return kept_apart(names)[0], facts.assign(shared_name=shared.where(is_repeated, ""), ambiguous=ambiguous)
