"""At import: which columns are raw counts, which samples are too shallow, and the normaliser that follows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.data.dataset import Dataset
from kofn.data.features import Block
from kofn.data.joining import Joined
from kofn.data.names import COVARIATE
from kofn.errors import InputError
from kofn.matrices.frames import to_matrix, total
from kofn.preprocess.coverage import screen_coverage
from kofn.preprocess.design import FEWEST_IN_BATCH, refuse_confounding
from kofn.preprocess.detection import countable_columns, judge, sampled
from kofn.preprocess.marking import mark_raw_counts
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import counted, few, option

COUNT_MODES = ("auto", "deseq2", "total", "no")

_PREFIX = re.compile(r"([A-Za-z_]+):.")


def modalities_of(block: Block) -> list[str]:
    """Each numeric feature's modality. Files that were merged earlier show theirs as in "rna:TP53"."""
    found = [_PREFIX.match(name) for name in block.names]
    if not block.prefix and 2 * sum(map(bool, found)) > len(found):
        return [prefix[1] if prefix else block.name for prefix in found]
    return [block.name] * len(block.names)


def with_measurements(
    dataset: Dataset, *, counts: str = "auto", min_coverage: int | None = None, is_second_cohort: bool = False
) -> Dataset:
    """The dataset with its normaliser, without the samples that have too few counts, and notes on both."""
    if counts not in COUNT_MODES:
        raise InputError(f"{option('counts')} must be one of {', '.join(COUNT_MODES)}; got {counts!r}.")
    if min_coverage is not None:
        whole_number(option("min_coverage"), min_coverage, 0)
    genes = {} if counts == "no" else _count_columns(dataset, counts)
    if not genes and not is_second_cohort and (counts in ("deseq2", "total") or min_coverage):
        raise InputError(
            f"{option('counts')} and {option('min_coverage')} need raw counts, and no file was taken for "
            "such: none may be negative, and most must be whole numbers."
        )
    dataset = _screened(dataset, genes, counts, min_coverage)
    if genes:
        mark_raw_counts(dataset.X, (gene for names in genes.values() for gene in names))
    if dataset.batches is not None and not is_second_cohort:
        dataset = replace(dataset, notes=(*dataset.notes, check_batches(dataset.batches, dataset.y)))
    elif not genes:
        return dataset
    from kofn.preprocess.normaliser import Normaliser  # scikit-learn takes a second to import.

    size_factors: Any = "auto" if counts == "no" else counts
    return replace(dataset, normaliser=Normaliser(genes, size_factors=size_factors))


def _screened(
    dataset: Dataset, genes: dict[str, tuple[str, ...]], mode: str, min_coverage: int | None
) -> Dataset:
    X, notes, kept = dataset.X, list(dataset.notes), np.ones(len(dataset.X), bool)
    for modality, names in genes.items():
        values = to_matrix(X if len(names) == X.shape[1] else X[list(names)])
        passes, minimum, note = screen_coverage(values, min_coverage)
        is_empty = total(values, axis=1) == 0
        method = _method(mode, (values > 0)[np.flatnonzero(passes & ~is_empty)])
        notes += [
            f"{modality!r} holds raw counts ({counted(len(names), 'gene')}), to be filtered and scaled to "
            f"log-CPM {method}. If they are no counts, give {option('counts', 'no')}.",
            f"  {note}",
        ]
        if others := few(_numeric_by_modality(dataset)[modality].difference(names, sort=False)):
            notes.append(f"  No counts, and so left as they are: {others}.")
        for fails, reason in [(~passes, f"a coverage under {minimum:,}"), (is_empty, "no counts")]:
            if (lost := fails & kept).any():
                notes.append(f"Dropped {counted(lost.sum(), 'sample')} with {reason}: {few(X.index[lost])}.")
            kept &= ~fails
    if not kept.any():
        raise InputError(
            f"No sample has {min_coverage or 1:,} genes with more than 10 counts. Lower "
            f"{option('min_coverage')}."
        )
    return replace(dataset if kept.all() else dataset.take(np.flatnonzero(kept)), notes=tuple(notes))


def _numeric_by_modality(dataset: Dataset) -> dict[str, pd.Index]:
    modalities = dataset.feature_facts["modality"][[kind.kind in "iuf" for kind in dataset.X.dtypes]]
    return {name: modalities.index[modalities == name] for name in modalities.unique()}


def _count_columns(dataset: Dataset, mode: str) -> dict[str, tuple[str, ...]]:
    """Stated counts are those modalities that look like counts or, if none does, those that can be."""
    likely, possible = {}, {}
    for modality, names in _numeric_by_modality(dataset).items():
        names = names[[not COVARIATE.search(name.removeprefix(f"{modality}:")) for name in names]]
        if not len(names):
            continue
        rows = sampled(to_matrix(dataset.X if len(names) == dataset.X.shape[1] else dataset.X[names]))
        found, verdict = tuple(names[countable_columns(rows)]), judge(rows)
        if verdict == "unsure" and mode == "auto":
            raise InputError(
                f"{modality!r} may hold raw counts, in which library size would pose as biology, but its "
                f"{len(names)} columns of whole numbers do not settle it. Give {option('counts', 'total')} "
                f"to scale them to log-CPM, or {option('counts', 'no')} to use them as they are."
            )
        if verdict != "other":
            likely[modality] = found
        elif mode != "auto" and judge(rows, is_stated=True) == "counts":
            possible[modality] = found
    return likely or possible


def _method(mode: str, is_counted: Any) -> str:
    from kofn.preprocess.scaling import suits_deseq2

    if mode == "total" or (mode == "auto" and not suits_deseq2(is_counted)):
        return "by each sample's total"
    return "with DESeq2's size factors"


def check_batches(batches: pd.Series, y: pd.Series) -> str:
    """Refuse batches that cannot be corrected, and say what will be done about the others."""
    sizes = batches.value_counts()
    small = sizes.index[sizes < FEWEST_IN_BATCH]
    if len(small) == len(sizes):
        raise InputError(
            f"No batch in {batches.name!r} has {FEWEST_IN_BATCH} samples, so none can be corrected."
        )
    refuse_confounding(batches.to_numpy(str), y)
    rest = f"; those under {FEWEST_IN_BATCH} samples are left as they are: {few(small)}" if len(small) else ""
    return f"{counted(len(sizes) - len(small), 'batch')} of {batches.name} will be corrected{rest}."


def screen_counts(joined: Joined, mode: str, min_coverage: int | None) -> dict[str, tuple[str, ...]]:
    """{modality: its raw-count features}. Samples with too few counts leave `joined`."""
    counts, kept = {}, np.ones(len(joined.ids), bool)
    for block, modality, columns in _block_count_columns(joined, mode) if mode != "no" else ():
        counts[modality] = tuple(block.prefix + block.names[column] for column in columns)
        values = block.values if len(columns) == len(block.names) else block.values[:, columns]
        passes, minimum, note = screen_coverage(values, min_coverage)
        is_empty = total(values, axis=1) == 0
        method = _method(mode, (values > 0)[np.flatnonzero(passes & ~is_empty)])
        joined.notes += [
            f"{modality!r} holds raw counts ({counted(len(columns), 'gene')}), to be filtered and scaled to "
            f"log-CPM {method}. If they are no counts, give --counts no.",
            f"  {note}",
        ]
        others = np.setdiff1d(np.flatnonzero(np.array(modalities_of(block)) == modality), columns)
        if names := few(block.names[column] for column in others):
            joined.notes.append(f"  No counts, and so left as they are: {names}.")
        for fails, reason in [(~passes, f"a coverage under {minimum:,}"), (is_empty, "no counts")]:
            if (lost := fails & kept).any():
                joined.notes.append(
                    f"Dropped {counted(lost.sum(), 'sample')} with {reason}: {few(joined.ids[lost])}."
                )
            kept &= ~fails
    if not kept.any():
        raise InputError(
            f"No sample has {min_coverage or 1:,} genes with more than 10 counts. Lower --min-coverage."
        )
    if not kept.all():
        joined.keep(kept)
    return counts


def _block_count_columns(joined: Joined, mode: str) -> list[tuple[Block, str, np.ndarray]]:
    """Stated counts are those modalities that look like counts or, if none does, those that can be."""
    likely, possible = [], []
    for block in joined.blocks:
        rows, modalities = sampled(block.values), np.array(modalities_of(block))
        is_covariate = np.array([bool(COVARIATE.search(name)) for name in block.names], bool)
        for modality in dict.fromkeys(modalities[~is_covariate].tolist()):
            columns = np.flatnonzero((modalities == modality) & ~is_covariate)
            part = rows[:, columns]
            found, verdict = (block, modality, columns[countable_columns(part)]), judge(part)
            if verdict == "unsure" and mode == "auto":
                raise InputError(
                    f"{block.path} may hold raw counts, in which library size would pose as biology, but "
                    f"its {len(columns)} columns do not settle it. Give {option('counts', 'total')} "
                    f"to scale them to log-CPM, or {option('counts', 'no')} to use them as they are."
                )
            if verdict != "other":
                likely.append(found)
            elif mode != "auto" and judge(part, is_stated=True) == "counts":
                possible.append(found)
    return likely or possible


def make_normaliser(counts: dict[str, tuple[str, ...]], mode: Any) -> Any:
    from kofn.preprocess.normaliser import Normaliser  # scikit-learn takes a second to import.

    return Normaliser(counts, size_factors="auto" if mode == "no" else mode)
