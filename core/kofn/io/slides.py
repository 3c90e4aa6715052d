"""Slideflow's feature tables, pooled from tiles or slides to one vector for each patient."""

import re

import numpy as np
import pandas as pd

from kofn.dataset.names import PATIENT_RANK, id_rank
from kofn.dataset.sample_ids import PATIENT_BARCODE, barcode_length, loosely, shortened_barcodes
from kofn.errors import InputError
from kofn.io.features import refuse_words
from kofn.io.options import ReadOptions
from kofn.io.table import Table
from kofn.runtime.wording import counted, few

QUARTILES = 4

_FEATURE = re.compile(r"(f|feat|feature|activations?|emb|embedding|dim)? ?\d+")
_SLIDE = re.compile(r"slide( ?id| ?name)?")


def pooled(table: Table, sheets: list[Table], options: ReadOptions) -> Table:
    """Embeddings by patient, with the help of the first sheet that lists slides. Others pass through."""
    if not _holds_slides(table):
        return table
    listing = next((sheet for sheet in sheets if _slides(sheet) is not None), sheets[0] if sheets else None)
    return _pool_slides(table, listing, options)


def _holds_slides(table: Table) -> bool:
    """A column of slides beside numbered features. Beside a column of samples, a slide is a microarray."""
    if table.index is not None or _slides(table) is None or 0 in map(id_rank, table.names):
        return False
    numbers = [int(re.sub(r"\D", "", name)) for name in table.folded if _FEATURE.fullmatch(name)]
    return len(numbers) > 1 and min(numbers) <= 1 and 2 * len(numbers) > len(table.names) - 10


def _pool_slides(table: Table, labels: Table | None, options: ReadOptions) -> Table:
    """The mean of each slide's tiles, then of each patient's slides, so that slides weigh the same."""
    slides = _slides(table)
    assert slides is not None
    if (slides == "").any():
        raise InputError(f"{table.path}: row {np.argmax(slides == '') + 1:,} names no slide.")
    columns = np.flatnonzero([bool(_FEATURE.fullmatch(name)) for name in table.folded])
    refuse_words(table, table.words[table.words["column"].isin(columns)], slides)
    patients, source = _patients(table, slides, labels)
    by_slide = pd.DataFrame(table.values, copy=False).groupby([patients, slides], sort=False).mean()[columns]
    pooled = by_slide.groupby(level=0, sort=False).mean().drop(index="", errors="ignore")
    facts = {
        name: _one_each(table, name, patients, cells)[pooled.index].to_numpy(object)
        for name in (*options.roles, *options.categorical)
        if (cells := table.field(name)) is not None
    }
    notes = [
        f"Slide embeddings: averaged {counted(len(slides), 'row')} into {counted(len(by_slide), 'slide')}, "
        f"and those into {counted(len(pooled), 'patient')} ({source}). They are binned in quartiles."
    ]
    if (patients == "").any():
        notes.append(f"Left out slides of normal tissue: {few(dict.fromkeys(slides[patients == '']))}.")
    aside = [
        name for name, folded in zip(table.names, table.folded, strict=True) if not _FEATURE.fullmatch(folded)
    ]
    if aside := [name for name in aside if id_rank(name) is None and name not in facts]:
        notes.append(f"Set aside columns that are not embeddings: {few(aside, 5)}.")
    return Table(
        table.path,
        [table.names[column] for column in columns],
        pooled.to_numpy(),
        index=pooled.index.to_numpy(object),
        sample_facts=facts,
        samples_in="rows",
        bins=QUARTILES,
        notes=(*table.notes, *notes),
    )


def _slides(table: Table) -> np.ndarray | None:
    return next(
        (table.text(column) for column, name in enumerate(table.folded) if _SLIDE.fullmatch(name)), None
    )


def _listed_patients(table: Table) -> np.ndarray | None:
    columns = (column for column, rank in table.id_ranks.items() if rank == PATIENT_RANK)
    return next((table.text(column) for column in columns), None)


def _patients(table: Table, slides: np.ndarray, labels: Table | None) -> tuple[np.ndarray, str]:
    """Each row's patient, and where that is known from."""
    if (patients := _listed_patients(table)) is not None:
        return np.where(patients == "", slides, patients), "by its column of patients"
    if labels is not None and (listed := _slides(labels)) is not None:
        if (patients := _listed_patients(labels)) is None:
            return slides, f"one for each slide, as {labels.path} has no column of patients"
        known = _one_each(labels, "patient", listed, patients)
        respelt = known.set_axis(loosely(known.index))
        respelt = respelt[~respelt.index.duplicated(keep=False)]
        codes, names = pd.factorize(slides)
        found = [known.get(a) or respelt.get(b) or a for a, b in zip(names, loosely(names), strict=True)]
        return np.array(found, object)[codes], f"as {labels.path} lists them"
    is_labelled = labels is not None and any(slides[0] in labels.text(c) for c in labels.typed_columns)
    if not is_labelled and barcode_length(pd.unique(slides)):
        return shortened_barcodes(slides, PATIENT_BARCODE), "by their TCGA barcodes"
    return slides, "one for each slide, as no file has a column of patients"


def _one_each(table: Table, name: str, owners: np.ndarray, cells: np.ndarray) -> pd.Series:
    pairs = pd.DataFrame({"owner": owners, "cell": cells})[(cells != "") & (owners != "")].drop_duplicates()
    if (torn := pairs["owner"][pairs["owner"].duplicated()]).size:
        raise InputError(f"{table.path} gives {few(torn.unique())} more than one {name!r}.")
    return pairs.set_index("owner")["cell"].reindex(pd.unique(owners), fill_value="")
