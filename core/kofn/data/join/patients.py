"""Several samples from one patient: they share the patient's label, and belong in one fold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.data.join.keys import own_key, refuse_repeats
from kofn.data.join.samples import PATIENT_BARCODE, barcode_length
from kofn.data.names import PATIENT_RANK, fold, id_rank, is_missing
from kofn.data.options import ReadOptions
from kofn.data.table import Table

_FEWEST_PATIENTS = 3  # Two values are more likely a flag, as in patient or control.


def patient_columns(table: Table, options: ReadOptions) -> list[str]:
    """Those that the user has given no other use."""
    taken = {fold(name) for name in (options.target, options.batch, *options.ignore) if name}
    names = [*table.sample_facts, *(table.names[column] for column in table.id_ranks)]
    return [name for name in names if id_rank(name) == PATIENT_RANK and fold(name) not in taken]


def repeated_patients(columns: Iterable[tuple[str, np.ndarray]], ids: pd.Index) -> pd.Series | None:
    """Each sample's patient, by the first column or else the barcodes, if some patient has several."""
    own = ids.to_numpy(str).astype(object)
    found = [(name, np.where(is_missing(cells), own, cells)) for name, cells in columns]
    if barcode_length(own):
        short = [name[:PATIENT_BARCODE] if barcode_length(np.array([name])) else name for name in own]
        found.append(("TCGA barcode", np.array(short, object)))
    patients = (pd.Series(cells, ids, name=name) for name, cells in found)
    return next((each for each in patients if _FEWEST_PATIENTS <= each.nunique() < len(ids)), None)


def labels_by_sample(labels: Table, data: Table, options: ReadOptions) -> Table:
    """A table of patients, with a row for each of their samples in `data`. Any other is left as it is."""
    listed, samples = own_key(labels, replace(options, group=None)), own_key(data, options)
    if not (listed and listed.is_of_patients and samples and not samples.is_of_patients):
        return labels
    for column in patient_columns(data, options):
        cells = data.field(column)
        assert cells is not None
        patients = pd.Index(cells[data.rows])
        if patients[patients.isin(listed.ids) & (patients != "")].has_duplicates:
            break
    else:
        return labels
    if len(set(listed.ids)) < len(listed.ids):  # Then its rows are no patients, and need ids of their own.
        return labels
    refuse_repeats(data, samples)
    rows = pd.Index(listed.ids).get_indexer(patients)
    fields = {
        name: np.append(cells[labels.rows], "")[rows]
        for name in (*options.roles, *options.categorical, *options.ignore)
        if fold(name) != fold(column) and (cells := labels.field(name)) is not None
    }
    return Table(
        labels.path, [], np.empty((len(rows), 0)), index=samples.ids, sample_facts=fields, samples_in="rows"
    )
