"""Several samples from one patient: they share the patient's label, and belong in one fold."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kofn.dataset.names import PATIENT_RANK, fold, id_rank, is_missing
from kofn.dataset.sample_ids import PATIENT_BARCODE, barcode_length
from kofn.io.options import ReadOptions
from kofn.io.table import Table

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
