"""The one way from files to a Dataset."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.assays import checked_measurement
from kofn.dataset.covariates import with_covariates
from kofn.dataset.dataset import Dataset
from kofn.dataset.matching import matched, matched_if_pairs, with_sets
from kofn.dataset.measurements import with_measurements
from kofn.errors import InputError
from kofn.io.events import TARGET_AS_GIVEN, with_events
from kofn.io.join.joined import Joined, summary
from kofn.io.join.patients import repeated_patients
from kofn.io.join.study import join_study
from kofn.io.labels import describe_classes, in_order
from kofn.io.options import Paths, ReadOptions, taking_keywords
from kofn.io.stacking import measured, refuse_unstated_cycles, stacked, with_shared_patients
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import counted, few, option


@taking_keywords(ReadOptions)
def load_dataset(paths: Paths, options: ReadOptions) -> Dataset:
    """Read one or more data files and their labels, joined by sample id.

    Args:
        paths: A data file, a folder, a DataFrame or an AnnData object; several of them; or {modality: one}.
            With several, features are named "modality:feature". "NAME=PATH" also names a modality.
            Files with the same features and different samples are cohorts, and are named alike.
        target: The column of labels, in `labels` or else in a data file. A CLS file needs none.
        event: For survival, where `target` is the time: the column of statuses; "STATUS=VALUE" to state
            which values are events; or "none" for a time that is not censored.
        follow_up: The column of times of last contact, where `target` has only those of the events.
        entry: For survival: the column of the times at which samples came under observation; or "none".
        competing: For survival: the values of the status that are competing events.
        order: The labels from the lowest to the highest, for an ordinal outcome.
        match: The column of pairs or matched sets, in which cases are compared with their own controls.
        labels: A sample sheet, as a file, a DataFrame or a Series; or several.
        group: The column of sites or patients.
        batch: The column of batches to correct for.
        adjust: Covariates, from any file: in the model, but never features. "NAME=number" or
            "NAME=categories" states how to read one.
        cohort: The column of cohorts, where one table holds several, each on its own scale.
        id_column: The column of sample ids, in whichever files have it.
        samples_in: "rows", "columns" or "auto"; one for all data files, or one for each.
        categorical: Columns to use as unordered categories.
        ignore: Columns that are no features.
        layer: Which of a file's matrices or quantities to read, such as an h5ad's "raw" or Salmon's "TPM".
        sheet: For a workbook; by default the first that holds a table.
        decimal: "." or ",", where the numbers do not show it.
        annotation: A GEO platform table or a map that gives the features' genes; or several. Transcripts
            are summed to their genes.
        cls_order: Whether a CLS file's 0 and 1 are its names by "number", as in GenePattern, or in order of
            "appearance", as in GSEA. It is needed only where the two differ.
        measurement: "counts", "intensities", "log-intensities", "abundances", "ct" or "as-is", where the
            values do not show it: one kind for all files, or {modality or feature: kind}.
        counts: "auto" recognises raw counts; "deseq2" and "total" state their scaling; "no" denies them.
        min_coverage: The fewest genes with more than 10 counts that a sample may have.
        bins: What `Dataset.bins` gives the modalities that have no number of their own.
        modality_bins: {modality: bins}.
        features: A first cohort's `feature_facts` or names, when this is a second. They are then named alike,
            and the columns named in `group`, `match`, `batch`, `categorical`, `ignore` and `id_column` may
            be absent.

    Raises:
        InputError: A file cannot be read, the files do not join, or something in them is ambiguous.
        LimitError: A file is past the limits on size.

    Example:
        >>> pd.DataFrame({"id": ["a", "b"], "dx": ["ill", "well"], "TP53": [7.5, 3.1]}).to_csv("t.csv")
        >>> kofn.load_dataset("t.csv", target="dx").y.to_dict()
        {'a': 'ill', 'b': 'well'}
    """
    cohorts, options = join_study(paths, options)
    if len(cohorts) > 1 or options.cohort:
        return _of_cohorts(cohorts, options)
    (joined,) = cohorts.values()
    return _of_one_cohort(joined, options)


@taking_keywords(ReadOptions)
def load_cohorts(paths: Paths, options: ReadOptions) -> dict[str, Dataset]:
    """As `load_dataset`, but each cohort stays a Dataset of its own, under the name of its first file."""
    cohorts, options = join_study(paths, options)
    files = {name: {block.name for block in joined.blocks} for name, joined in cohorts.items()}
    datasets = {}
    for name, joined in cohorts.items():
        measurement = options.measurement
        if isinstance(measurement, Mapping):
            others = set().union(*files.values()) - files[name]
            measurement = {key: kind for key, kind in measurement.items() if key not in others} or None
        datasets[name] = _of_one_cohort(joined, replace(options, measurement=measurement))
    return datasets


def _of_one_cohort(joined: Joined, options: ReadOptions) -> Dataset:
    dataset = with_measurements(
        with_covariates(with_events(_as_dataset(joined, options), joined.fields, options), options.adjust),
        measurement=options.measurement,
        counts=options.counts,
        min_coverage=options.min_coverage,
        is_second_cohort=options.features is not None,
    )
    fields = _patient_fields(joined, dataset, options)
    return _with_design(_grouped_by_patient(_summed_up(dataset), fields, dataset.X.index), options)


def _of_cohorts(cohorts: dict[str, Joined], options: ReadOptions) -> Dataset:
    if options.features is not None or (options.cohort and len(cohorts) > 1):
        raise InputError(
            f"The files {few(cohorts, 5)} hold different samples, and so are cohorts. "
            + (f"Leave out {option('cohort')}." if options.cohort else "Give one external cohort at a time.")
        )
    parts, fields, named_like = {}, [], options
    files = {block.name for joined in cohorts.values() for block in joined.blocks}
    for name, joined in cohorts.items():
        given = [block.name for block in joined.blocks]
        dataset = with_events(_as_dataset(joined, named_like), joined.fields, options)
        members = _by_column(dataset, joined.origins(options.cohort), name)
        if named_like is options:
            named_like = replace(options, features=dataset.feature_facts, modality_bins=None)
            if isinstance(options.measurement, Mapping):
                named = files | members.keys()
                checked_measurement(dataset, {n: k for n, k in options.measurement.items() if n not in named})
        by_file = _modalities_by_file(given, joined, dataset)
        for cohort, part in members.items():
            meanings = by_file
            if options.cohort:
                # A cohort's name then stands for its samples, also where a file has that name.
                meanings = {name: found for name, found in by_file.items() if name not in members}
                meanings[cohort] = list(dict.fromkeys(part.modalities))
            parts[cohort] = measured(part, options, meanings)
            fields.append(_patient_fields(joined, parts[cohort], options))
    if len(cohorts) > 1 or len(files) == 1:  # Of several files, no option could name one in one cohort.
        refuse_unstated_cycles(parts)
    ids = fields[0].index.append([each.index for each in fields[1:]])
    dataset = _summed_up(with_covariates(stacked(parts), options.adjust))
    dataset = with_shared_patients(_grouped_by_patient(dataset, pd.concat(fields).fillna(""), ids), ids)
    return _with_design(dataset, options)


def _modalities_by_file(given: list[str], joined: Joined, dataset: Dataset) -> dict[str, list[str]]:
    """{a name in the options: the modalities that it stands for}. Prefixes can divide a file into several."""
    modalities = list(dict.fromkeys(dataset.modalities))
    if len(given) == 1:
        prefixes = [name for name in modalities if name != joined.blocks[0].name]
        return {name: [name] for name in prefixes} | {given[0]: modalities}
    return {name: [block.name] for name, block in zip(given, joined.blocks, strict=True)}


def _with_design(dataset: Dataset, options: ReadOptions) -> Dataset:
    """With the order and the matched sets. A panel judges a second cohort's labels itself."""
    is_first = options.features is None
    if options.order:
        dataset = replace(dataset, order=in_order(dataset.y, options.order))
        if is_first:
            dataset.target()  # It refuses a label that the order lacks.
        return dataset
    if options.match and dataset.sets is not None:
        return (matched if is_first else with_sets)(dataset, dataset.sets)
    return matched_if_pairs(dataset, dataset.groups) if options.group else dataset


def _by_column(dataset: Dataset, column: pd.Series | None, name: str) -> dict[str, Dataset]:
    if column is None:
        return {name: dataset}
    column = column[dataset.X.index]
    if column.nunique() == 1:
        raise InputError(f"{column.name!r} names one cohort only. Leave out {option('cohort')}.")
    parts = {cohort: dataset.take(np.flatnonzero(column == cohort)) for cohort in column.unique()}
    return {
        cohort: replace(part, notes=()) if cohort != column.iloc[0] else part
        for cohort, part in parts.items()
    }


def _summed_up(dataset: Dataset) -> Dataset:
    return replace(dataset, notes=(*dataset.notes, summary(dataset.X), describe_classes(dataset.y)))


def _as_dataset(joined: Joined, options: ReadOptions) -> Dataset:
    assert options.target
    (X, facts), y = joined.features(options.features), joined.labels(options.target)
    groups, batches = joined.origins(options.group), joined.origins(options.batch)
    feature_facts = _with_bins(facts, joined, options)
    sets = None
    if options.match in joined.fields:
        sets = pd.Series(joined.fields[options.match], joined.ids, name=options.match)
    return Dataset(
        X,
        y,
        joined.sample_facts,
        feature_facts,
        groups,
        batches,
        notes=tuple(joined.notes),
        covariates=covariate_fields(joined, options),
        files=joined.files,
        sets=sets,
    )


def _with_bins(facts: pd.DataFrame, joined: Joined, options: ReadOptions) -> pd.DataFrame:
    modalities, stated = facts["modality"].unique().tolist(), options.modality_bins or {}
    if unknown := [name for name in stated if name not in modalities]:
        raise InputError(f"There is no modality {unknown[0]!r}; there are {few(modalities, 10)}.")
    own = {block.name: block.bins for block in joined.blocks if block.bins}
    own |= {name: whole_number(f"The bins of {name}", count, 2) for name, count in stated.items()}
    return facts.assign(bins=[own.get(name, options.bins) for name in facts["modality"]]) if own else facts


def _patient_fields(joined: Joined, dataset: Dataset, options: ReadOptions) -> pd.DataFrame:
    kept = joined.ids.get_indexer(dataset.X.index)
    taken = {*options.roles, TARGET_AS_GIVEN}
    fields = {name: cells[kept] for name, cells in joined.fields.items() if name not in taken}
    return pd.DataFrame(fields, dataset.X.index, dtype=object)


def _grouped_by_patient(dataset: Dataset, fields: pd.DataFrame, ids: pd.Index) -> Dataset:
    """`ids` are the samples' as their files have them."""
    columns = [(name, cells.to_numpy()) for name, cells in fields.items()]
    if dataset.groups is not None or (patients := repeated_patients(columns, ids)) is None:
        return dataset
    undo = f", and {option('ignore', [patients.name])} leaves these out" if patients.name in fields else ""
    note = (
        f"The samples come from {counted(patients.nunique(), 'patient')} (by {patients.name!r}), so "
        f"cross-validation keeps each whole. {option('group')} names other groups{undo}."
    )
    return replace(dataset, groups=patients.set_axis(dataset.X.index), notes=(*dataset.notes, note))


def covariate_fields(joined: Joined, options: ReadOptions) -> pd.DataFrame | None:
    """The text of the columns that `adjust` names, for `with_covariates` to read."""
    fields = {name: joined.fields[name] for name in options.covariates}
    return pd.DataFrame(fields, joined.ids) if fields else None
