"""A step of the import: each feature's kind of measurement, and the normaliser that follows from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.assays import Measurement, modalities_in, settle_kinds
from kofn.dataset.dataset import Dataset
from kofn.dataset.renaming import named_like
from kofn.errors import InputError
from kofn.matrices.frames import to_matrix, total
from kofn.preprocess.coverage import screen_coverage
from kofn.preprocess.design import FEWEST_IN_BATCH, refuse_confounding
from kofn.preprocess.detection import HIGHEST_LOG
from kofn.preprocess.kinds import KINDS, Assay, Kind
from kofn.preprocess.libraries import suits_deseq2
from kofn.preprocess.marking import mark_raw_counts
from kofn.preprocess.normaliser import Normaliser
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import counted, few, option

COUNT_MODES = ("auto", "deseq2", "total", "no")

_TREATMENTS = {
    "intensities": "intensities, to be logged; 0 or an empty cell means undetected",
    "log-intensities": "logged intensities; an empty cell means undetected",
    "abundances": "unlogged amounts, to be logged",
    "ct": "Ct values, to be negated so that they rise with expression; an empty cell means undetected",
}
# Beside an assay, fewer features than this are clinical measurements, which share no input amount.
_FEWEST_IN_ASSAY = 20


def with_measurements(
    dataset: Dataset,
    *,
    measurement: Measurement = None,
    counts: str = "auto",
    min_coverage: int | None = None,
    is_second_cohort: bool = False,
) -> Dataset:
    """The dataset with its kinds and its normaliser, without the samples that have too few counts.

    `load_dataset` documents the options.
    """
    if counts not in COUNT_MODES:
        raise InputError(f"{option('counts')} must be one of {', '.join(COUNT_MODES)}; got {counts!r}.")
    if min_coverage is not None:
        whole_number(option("min_coverage"), min_coverage, 0)
    modalities = modalities_in(dataset)
    kinds = settle_kinds(dataset, modalities, measurement, counts, not is_second_cohort)
    genes, assays, notes = {}, [], list(dataset.notes)
    is_kept = np.ones(len(dataset.X), bool)
    for modality in modalities:
        own = kinds[modality.features].to_numpy()
        for kind in [kind for kind in KINDS if kind != "as-is" and (own == kind).any()]:
            names = modality.features[own == kind]
            if kind == "counts":
                genes[modality.name] = tuple(names)
                notes += _screen(dataset.X, modality.name, names, counts, min_coverage, is_kept)
            else:
                assays.append(modality.assay(kind, own == kind))
                notes += _account(modality.name, assays[-1], len(own))
        others = modality.features[pd.isna(own) | (own == "as-is")]
        if 0 < 2 * len(others) < len(own):
            notes.append(f"  Not of that kind, and so left as they are: {few(others)}.")
    wants_counts = counts in ("deseq2", "total") or measurement == "counts" or min_coverage
    if wants_counts and not genes and not is_second_cohort:
        raise InputError(
            f"{option('counts')} and {option('min_coverage')} need raw counts, and no file can hold such: "
            "none may be negative, and some must be above 2."
        )

    dataset = dataset if is_kept.all() else dataset.take(np.flatnonzero(is_kept))
    if genes:
        mark_raw_counts(dataset.X, (gene for names in genes.values() for gene in names))
    corrects_batches = dataset.batches is not None and not is_second_cohort
    if corrects_batches:
        notes.append(check_batches(dataset.batches, dataset.y))
    normaliser = None
    if genes or assays or corrects_batches:
        size_factors: Any = "auto" if counts == "no" else counts
        normaliser = Normaliser(genes, size_factors=size_factors, min_coverage=min_coverage, assays=assays)
    facts = dataset.feature_facts
    stated = _stated(facts)
    if measurement is not None:
        stated = kinds
    facts = facts.assign(measurement=kinds, stated_measurement=stated)
    return replace(dataset, feature_facts=facts, normaliser=normaliser, notes=tuple(notes))


def stated_kinds(facts: pd.DataFrame | None, features: Sequence[str]) -> dict[str, str]:
    """The kinds that a format or the user stated for these features, as against those that were inferred."""
    if facts is None:
        return {}
    return _stated(facts).reindex(features).dropna().to_dict()


def _stated(facts: pd.DataFrame) -> pd.Series:
    """Until the kinds are settled, `measurement` holds only what the format states."""
    for column in ("stated_measurement", "measurement"):
        if column in facts:
            return facts[column]
    return pd.Series(None, facts.index, object)


def named_as(wanted: pd.DataFrame, dataset: Dataset) -> tuple[Dataset, list[str]]:
    """`dataset` with its features under the `wanted` names, and notes on what that took."""
    X, facts, notes = named_like(wanted, dataset.X, dataset.feature_facts)
    if X is dataset.X:
        return dataset, notes
    named = replace(dataset, X=X, feature_facts=facts)
    if dataset.normaliser is not None:  # It knows the columns by their old names.
        normaliser = with_measurements(named, min_coverage=0, is_second_cohort=True).normaliser
        named = replace(named, normaliser=normaliser)
    return named, notes


def normaliser_with_references(dataset: Dataset, count: int, barred: Sequence[str]) -> Normaliser:
    """The dataset's normaliser, set to measure each assay against `count` of its features, none `barred`."""
    own = dataset.normaliser or Normaliser({})
    genes = {gene for names in (own.counts or {}).values() for gene in names}
    assays, modalities = list(own.assays), modalities_in(dataset)
    for modality in modalities:
        is_measured = modality.can_be("log-intensities")
        features = modality.features[is_measured]
        is_small = len(features) < _FEWEST_IN_ASSAY and len(modalities) > 1
        if not len(features) or is_small or modality.features.isin(genes).any():
            continue
        parts = [assay for assay in assays if assay.features[0] in modality.features]
        assays = [assay for assay in assays if assay not in parts]
        if parts and 2 * len((largest := max(parts, key=lambda part: len(part.features))).features) > len(
            features
        ):
            assays += [replace(part, takes_references=part is largest) for part in parts]
            continue
        is_plain = ~features.isin([name for part in parts for name in part.features])
        rows = modality.rows[:, is_measured][:, is_plain]
        if not (rows < 0).any() and np.nanmax(rows, initial=0) > HIGHEST_LOG:
            kind: Kind = parts[0].kind if parts else "abundances"
            assays.append(Assay(kind, tuple(features), takes_references=True))
        else:  # They are logs already, whatever the few columns beside them are.
            assays += [*parts, Assay("as-is", tuple(features[is_plain]), takes_references=True)]
    if not genes and own.counts is not None and not any(assay.takes_references for assay in assays):
        raise InputError(f"{option('references')} needs measured amounts, and these features are codes.")
    return own.with_params(assays=assays, references=count, not_references=barred)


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


def _screen(
    X: pd.DataFrame, modality: str, genes: pd.Index, mode: str, min_coverage: int | None, is_kept: np.ndarray
) -> list[str]:
    """Strike the samples with too few counts from `is_kept`, and give the account."""
    values = to_matrix(X if len(genes) == X.shape[1] else X[genes], "csc")
    passes, minimum, bands = screen_coverage(values, min_coverage)
    is_empty = total(values, axis=1) == 0
    if not (is_kept & passes & ~is_empty).any():
        raise InputError(
            f"No sample has {minimum or 1:,} genes with more than 10 counts. Lower {option('min_coverage')}."
        )
    is_usable = passes & ~is_empty
    usable = values if is_usable.all() else (values > 0)[np.flatnonzero(is_usable)]
    by_total = mode == "total" or (mode != "deseq2" and not suits_deseq2(usable))
    method = "by each sample's total" if by_total else "with DESeq2's size factors"
    notes = [
        f"{modality!r} holds raw counts ({counted(len(genes), 'gene')}), to be filtered and scaled to "
        f"log-CPM {method}. {option('measurement')} states another kind.",
        f"  {bands}",
    ]
    for fails, reason in [(~passes, f"a coverage under {minimum:,}"), (is_empty, "no counts")]:
        if (lost := fails & is_kept).any():
            notes.append(f"Dropped {counted(lost.sum(), 'sample')} with {reason}: {few(X.index[lost])}.")
        is_kept &= ~fails
    return notes


def _account(modality: str, assay: Assay, width: int) -> list[str]:
    where = f" in {few(assay.features)}" if 2 * len(assay.features) <= width else ""
    notes = [
        f"{modality!r} holds{where} {_TREATMENTS[assay.kind]}. {option('measurement')} states another kind."
    ]
    if assay.is_levelled:
        notes.append("  The samples differ in their overall level, so each is scaled by its median ratio.")
    if assay.unmeasured:
        notes.append(
            f"  Empty in whole batches, where a gap is taken as not measured: {few(assay.unmeasured)}."
        )
    return notes
