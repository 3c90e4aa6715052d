"""What headers and cells mean by convention."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kofn.errors import InputError
from kofn.runtime.wording import few

MISSING = (
    *("", "NA", "N/A", "NaN", "NULL", "#N/A", "<NA>", "--", "'--"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]", "[Pending]"),
)
_FOLDED_MISSING = [cell.lower() for cell in MISSING]
# A number in a spelling that is not read, such as 1,234.5 or 12%, or the error that a formula left.
_NEARLY_A_NUMBER = re.compile(r"[-+(<>$€£ ]*\d+([,.'\s]\d{3})*([.,]\d+)?[ %)$€£-]*|#[A-Z/0]+[!?]")
ROW_NUMBERS = re.compile(r"|unnamed: \d+|index|row ?(names?)?|#|no|nr")
_ID_HEADERS = [  # In order of preference.
    r"#?((sample|specimen)s? ?(id|identifier|name|no|number|barcode)?|cell ?(id|barcode)|barcode)",
    r"id|identifier|slide ?(id|name)?|geo accession|attrib name",
    r"#?((bcr )?(patient|subject|participant|donor) ?(id|identifier|name|no|number|barcode)?"
    r"|(case|submitter|case submitter) ?id)",
    r".+ id",
    rf"{ROW_NUMBERS.pattern}|name|mrn|pid|(id|case|animal|mouse) ?(no|number)?",
]
_ANY_ID_HEADER = re.compile("|".join(f"(?P<_{rank}>{pattern})" for rank, pattern in enumerate(_ID_HEADERS)))
PATIENT_RANK = 2
UNNAMED_RANK = 4  # Such a column holds ids only if its values look the part.

# Columns beside the samples in a genes x samples table.
GENE_NAMES = {"hugo symbol", "gene symbol"}
GENE_HEADERS = {
    **dict.fromkeys(
        (*GENE_NAMES, "symbol", "gene symbols", "genesymbol", "hgnc symbol", "mgi symbol"), "symbol"
    ),
    **dict.fromkeys(("gene name", "gene names", "external gene name", "feature name"), "symbol"),
    **dict.fromkeys(
        ("entrez gene id", "entrezgene id", "entrez id", "entrezid", "entrez", "locus id"), "entrez"
    ),
    **dict.fromkeys(("ensembl gene id", "ensembl id", "ensembl", "gene ids"), "ensembl"),
}
GENE_ANNOTATIONS = {
    *GENE_HEADERS,
    *("gene id", "geneid", "cytoband"),
    *(
        "description",
        "name",
        "gene",
        "gene type",
        "id ref",
        "probe id",
        "feature",
        "protein",
        "probe",
        "marker",
    ),
    *("chr", "chrom", "chromosome", "start", "end", "strand", "length", "gene length"),
}
# Where a sample comes from is no property of it, even if it is coded as a number.
ORIGINS = {"site", "batch"}
TOTALS = {"total", "totals", "sum", "grand total"}
# Whole numbers that often stand beside a table's genes, and must not be scaled with them.
COVARIATE = re.compile(
    r"(^|[ _.])(age|sex|gender|stage|grade|days|months|years?|time|status|event|weight|height|bmi|score)"
    r"($|[ _.(])|^mut[_.]|[_.]mut(ation|ated)?$",
    re.IGNORECASE,
)
# What HTSeq and STAR append to the genes Older HTSeq wrote no underscores.
READ_TALLIES = re.compile(
    r"(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def fold(name: str) -> str:
    """A header without its letter case and its spelling of spaces."""
    return " ".join(name.replace("_", " ").replace(".", " ").replace("-", " ").split()).casefold()


def fold_all(names: Collection[str]) -> list[str]:
    """As `fold`, and five times as fast for many."""
    folded = fold("\0".join(names)).replace(" \0", "\0").replace("\0 ", "\0").split("\0")
    return folded if len(folded) == len(names) else list(map(fold, names))


def id_rank(name: str) -> int | None:
    """How surely a header announces sample ids: 0 is surest, and None is not at all."""
    return folded_id_rank(fold(name))


def folded_id_rank(folded: str) -> int | None:
    found = _ANY_ID_HEADER.fullmatch(folded)
    return int(found.lastgroup[1:]) if found and found.lastgroup else None


def is_heading(cell: str) -> bool:
    """Whether a first cell heads a column of samples or of features, and so is not a feature itself."""
    return id_rank(cell) is not None or fold(cell) in GENE_ANNOTATIONS


def is_missing(cells: Iterable[str]) -> np.ndarray:
    lower = pc.utf8_lower(pa.array(cells, pa.string()))
    return np.asarray(pc.is_in(lower, pa.array(_FOLDED_MISSING)))


def are_misspelt_numbers(words: list[str]) -> bool:
    return 2 * sum(map(bool, map(_NEARLY_A_NUMBER.fullmatch, words))) > len(words)


def kept_apart(names: list[str]) -> tuple[list[str], list[str]]:
    """Distinct names, with repeats numbered as in "TP53 (2)", and the names that were repeated."""
    taken = set(names)
    if len(taken) == len(names):
        return list(names), []
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct, [name for name, count in seen.items() if count > 1]


def is_row_counter(cells: np.ndarray) -> bool:
    start = 1 if cells[0] == "1" else 0
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def as_text(values: Any) -> np.ndarray:
    """Typed values as they would stand in a text file, with whole floats written as integers."""
    cells = pd.Series(values)
    if pd.api.types.infer_dtype(cells.to_numpy(), skipna=False) == "string":
        return np.array(list(map(str.strip, cells.tolist())), object)
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # Lists.
        codes, distinct = pd.factorize(cells.map(str))
    plain = (
        int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in distinct.tolist()
    )
    return np.array([*(str(cell).strip() for cell in plain), ""], object)[codes]


def spelt_one_way(cells: pd.Series) -> pd.Series:
    """With accents composed. "Basal" beside "basal." may be one class or two, so it is refused."""
    cells = cells.str.normalize("NFC")
    spellings = cells.unique()
    plain = [
        " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split()) for name in spellings
    ]
    if (alike := pd.Index(plain).duplicated(keep=False)).any():
        raise InputError(
            f"{few(spellings[alike], 6)} in {cells.name!r} differ only in letter case, spacing or a full "
            "stop. Spell the same thing one way, and different things differently."
        )
    return cells
