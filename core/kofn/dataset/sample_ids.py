"""Finding samples by id, under the spellings that other programs give them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kofn.dataset.names import fold_all
from kofn.errors import InputError
from kofn.runtime.wording import few

PATIENT_BARCODE = 12
_SAMPLE_BARCODE = 15
_MOST_MARKS = 16
# The endings of what aligners, scanners and mass spectrometers write for one sample.
_RUN_ENDING = (
    r"(?:[._-]?Aligned\..*?)?(?:[._](?:sorted|markdup|dedup))*"
    r"\.(?:bam|sam|cram|cel|svs|rcc|raw|d|wiff|mzml|mzxml|htrms)(?:\.gz|\.dia)?$"
)
_FILE_NAME = rf"(?i)^(?:.*[/\\])?(.+?){_RUN_ENDING}"
# What the tools call their output, whatever the sample.
_TOOL_NAME = re.compile(
    r"(^|[._-])(quant|abundance|rsem|((filtered|raw)_\w+_bc_)?matrix|profile|(kraken2?[._])?k?report)(\..*)?$"
    r"|[._-]?ReadsPerGene\..*$"
)
_BARCODE = re.compile(r"TCGA[-.]\w\w[-.]\w{4}([-.]\d\d|$)", re.IGNORECASE)


def aligned(X: Any, values: Any, what: str) -> Any:
    """`values` in the order of the rows of `X`, where both are pandas objects whose indexes hold ids.

    Anything else is paired by position, as in scikit-learn, and is returned as it is. So are whole numbers
    under no name, which are what is left of row numbers, unless both sides have the very same ones.

    Args:
        X: The samples.
        values: One value or row for each sample.
        what: What messages call `values`.

    Raises:
        InputError: Some sample has no value, or it is unclear whether the indexes are ids.

    Example:
        >>> X = pd.DataFrame({"gene": [1.0, 2.0]}, ["a", "b"])
        >>> aligned(X, pd.Series({"b": "ill", "a": "well"}), "y").tolist()
        ['well', 'ill']
    """
    if not all(isinstance(each, pd.DataFrame | pd.Series) for each in (X, values)):
        return values
    if X.index.equals(values.index):
        return values
    indexes = X.index, values.index
    wanted, offered = (np.array([str(name) for name in index], object) for index in indexes)
    if np.array_equal(wanted, offered):
        return values
    is_shuffled = set(wanted) == set(offered)
    if not is_shuffled and any(index.dtype.kind in "iu" and index.name is None for index in indexes):
        return values
    by_position = f"or give {what}.to_numpy() to pair them by position"
    if any(index.name is None and index.equals(pd.RangeIndex(len(index))) for index in indexes):
        raise InputError(
            f"X and {what} have the same row numbers in different orders. Give {what}.loc[X.index] to pair "
            f"them by those numbers, {by_position}."
        )
    if values.index.has_duplicates:
        repeated = few(values.index[values.index.duplicated()].unique())
        raise InputError(
            f"X and {what} list their samples differently, and {what} repeats {repeated}. Give each sample "
            f"its own id, {by_position}."
        )
    for positions, _ in pairings(offered, wanted):
        if (positions >= 0).all():
            return values.iloc[positions].set_axis(X.index)
    raise InputError(
        f"X has samples that {what} lacks: {few(wanted[~pd.Index(wanted).isin(offered)])}; {what} has "
        f"{few(offered)}. Index both by the same ids, {by_position}."
    )


def pairings(offered: np.ndarray, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """For each spelling that pairs any ids, strictest first: each wanted id's place or -1, and how."""
    for ours, theirs, how in _spellings(offered, wanted):
        positions = _positions(ours, theirs)
        if (positions >= 0).any():
            yield positions, how
        if (positions >= 0).all() or np.bincount(positions + 1, minlength=len(ours) + 1)[1:].all():
            return


def _positions(offered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    places = pc.index_in(pa.array(wanted, pa.string(), mask=wanted == ""), pa.array(offered, pa.string()))
    return np.asarray(places.fill_null(-1), int)


def _spellings(ours: np.ndarray, theirs: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    yield ours, theirs, ""
    loose = loosely(ours), loosely(theirs)
    if all(len(set(after)) == len(set(before)) for after, before in zip(loose, (ours, theirs), strict=True)):
        yield *loose, ", ignoring letter case, punctuation, leading zeros and file endings"
    our_length, their_length = barcode_length(ours), barcode_length(theirs)
    if our_length and their_length and not set(loose[0]) & set(loose[1]):
        is_patient = min(our_length, their_length) < _SAMPLE_BARCODE
        length = PATIENT_BARCODE if is_patient else _SAMPLE_BARCODE
        short = [_first_of_each(shortened_barcodes(ids, length), ids) for ids in (ours, theirs)]
        unit = (
            "patient, with each patient's first tumour sample"
            if is_patient
            else "sample, with its first vial"
        )
        yield short[0], short[1], f", cutting TCGA barcodes to the {unit}"


def loosely(ids: np.ndarray) -> np.ndarray:
    """Without letter case, nor what programs do to names: dots for dashes, an X, leading zeros, a path."""
    names = pa.array(ids, pa.string())
    for pattern in (r"^(\d+)\.0$", _FILE_NAME):
        names = pc.replace_substring_regex(names, pattern, r"\1")
    return np.asarray(
        pc.replace_substring_regex(pa.array(fold_all(names.to_pylist()), pa.string()), r"^x?0*(\d.*)", r"\1"),
        object,
    )


def run_names(ids: list[str]) -> list[str]:
    """Where all of these are the paths of raw or aligned files, their samples' names."""
    paths = [re.subn(_RUN_ENDING, "", name.replace("\\", "/"), flags=re.IGNORECASE) for name in ids]
    if not all(is_run for _, is_run in paths):
        return ids
    return _first_distinct([path.split("/")[::-1] for path, _ in paths]) or ids


def sample_names(paths: list[str]) -> list[str]:
    """The files' names without the endings that all share, or else the nearest folders that differ."""
    files = [Path(os.path.abspath(path)) for path in paths]
    pieces = [_TOOL_NAME.sub("", file.name).split(".") for file in files]
    while min(map(len, pieces)) > 1 and len({own[-1] for own in pieces}) == 1:
        pieces = [own[:-1] for own in pieces]
    levels = [[".".join(own), *file.parent.parts[::-1]] for own, file in zip(pieces, files, strict=True)]
    return _first_distinct(levels) or paths


def _first_distinct(candidates: list[list[str]]) -> list[str]:
    """Each sample has names, best first. These are the best that every sample has and none shares."""
    levels = zip(*candidates, strict=False)
    return next((list(names) for names in levels if all(names) and len(set(names)) == len(names)), [])


def barcode_length(ids: np.ndarray) -> int | None:
    """The usual length of these TCGA barcodes, if most are such."""
    lengths = [len(name) for name in ids if _BARCODE.match(name)]
    return int(np.median(lengths)) if 2 * len(lengths) > len(ids) else None


def shortened_barcodes(ids: np.ndarray, length: int) -> np.ndarray:
    """TCGA barcodes cut to `length`. Normal tissue gets no id, as it must not take its patient's label."""
    short = [name.replace(".", "-").upper() for name in ids]
    is_normal = [length == PATIENT_BARCODE and _BARCODE.match(name) and name[13:15] >= "10" for name in short]
    return np.array(
        ["" if normal else name[:length] for name, normal in zip(short, is_normal, strict=True)], object
    )


def _first_of_each(short: np.ndarray, full: np.ndarray) -> np.ndarray:
    """Where shortened barcodes coincide, keep the lowest full one: the primary tumour's first vial."""
    order = np.argsort(full, kind="stable")
    lowest = pd.Series(full[order], order).groupby(short[order]).transform("first").sort_index()
    return np.where(full == lowest.to_numpy(), short, "")


def affixed(offered: np.ndarray, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """As `pairings`, where one side's ids are the other's with one fixed prefix or suffix."""
    if barcode_length(offered) or barcode_length(wanted):
        return  # The suffix of a barcode tells tumour from normal tissue.
    for longer, shorter in ((offered, wanted), (wanted, offered)):
        known = set(shorter) - {""}
        cuts = [next((cut for cut in _cuts(name) if cut[1] in known), None) for name in longer]
        affixes = {(cut[0], cut[2]) for cut in cuts if cut}
        cores = np.array([cut[1] if cut else "" for cut in cuts], object)
        # gene_1 and gene_2 are not the samples 1 and 2, unless the two lists are the same throughout.
        if len(affixes) == 1 and (set(cores) == known or not "".join(cores).isdecimal()):
            positions = _positions(*((cores, wanted) if longer is offered else (offered, cores)))
            yield positions, f", without {' and '.join(map(repr, filter(None, affixes.pop())))}"


def _cuts(name: str) -> list[tuple[str, str, str]]:
    """Every (prefix, core, suffix) with punctuation or a space at the cuts, the longest core first."""
    marks = [found.start() for found in re.finditer(r"[\W_]", name)][:_MOST_MARKS]
    ends = (*marks, name.find("Aligned."), len(name))  # STAR puts no mark before its ending.
    spans = [(start + 1, end) for start in (-1, *marks) for end in ends if end > start + 1]
    spans.sort(key=lambda span: span[0] - span[1])
    return [(name[:start], name[start:end], name[end:]) for start, end in spans]
