"""Lists of mutations (MAF, as in cBioPortal's data_mutations.txt), as one 0/1 indicator for each gene."""

import numpy as np
import pandas as pd

from kofn.data.names import is_missing
from kofn.data.read.sizes import check_size
from kofn.data.read.source import Source
from kofn.data.table import Table
from kofn.model.reader import Reader

_SILENT = {"Silent", "Intron", "3'UTR", "5'UTR", "3'Flank", "5'Flank", "IGR", "RNA"}


class Maf(Reader):
    """A list of mutations, as one 0/1 feature for each gene."""

    name = "maf"

    def recognises(self, source: Source) -> bool:
        return source.has_columns("Hugo_Symbol", "Tumor_Sample_Barcode")

    def read(self, source: Source) -> Table:
        return mutation_indicators(source.table())


def mutation_indicators(table: Table) -> Table:
    genes, samples = (
        table.text(table.folded.index(name)) for name in ("hugo symbol", "tumor sample barcode")
    )
    counted = ~is_missing(genes) & (genes != "Unknown")
    if (effects := table.field("Variant_Classification")) is not None:
        counted &= ~pd.Index(effects).isin(_SILENT)
    rows, ids = pd.factorize(samples)
    columns, names = pd.factorize(genes[counted], sort=True)
    check_size(table.path, n_cells=len(ids) * len(names))
    values = np.zeros((len(ids), len(names)), np.float32)
    values[rows[counted], columns] = 1
    note = (
        f"Made 0/1 gene indicators from {counted.sum():,} mutations, leaving out {(~counted).sum():,} that "
        "are silent, non-coding or in no gene. A sample that is not listed counts as not sequenced."
    )
    return Table(table.path, names.tolist(), values, index=ids, samples_in="rows", notes=(*table.notes, note))
