"""PLINK's text files: genotypes (.raw), samples (.fam) and phenotypes."""

import numpy as np
import pandas as pd

from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

_FIXED = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_MISSING = -9


class Plink(Reader):
    """PLINK's .raw, .fam and phenotype files, in which -9 is missing."""

    name = "plink"
    endings = (".fam",)

    def recognises(self, source: Source) -> bool:
        first = [name.lstrip("#") for name in source.header[:2]]
        return super().recognises(source) or first == _FIXED[:2] or source.header[:1] == ["#IID"]

    def read(self, source: Source) -> Table:
        table = source.table(header=_FIXED if source.ending in self.endings else None, text=_FIXED)
        names = [name.lstrip("#") for name in table.names]
        is_sheet = source.is_sample_sheet and "PHENOTYPE" not in names
        described = {c for c, name in enumerate(names) if is_sheet or name in _FIXED} | set(
            table.text_columns
        )
        facts = {names[column]: _known(names[column], table.text(column)) for column in sorted(described)}
        ids = facts["IID"]
        if pd.Index(ids).has_duplicates and "FID" in facts:  # They need only differ within a family.
            ids = facts["FID"] + "_" + ids
        columns = [column for column in range(len(names)) if column not in described]
        values = table.matrix(columns)
        values[values == _MISSING] = np.nan
        features = [names[column] for column in columns]
        codes = {"code": ["genotype"] * len(features)} if "PHENOTYPE" in names else None
        return Table.from_matrix(
            values, ids, features, sample_facts=facts, feature_facts=codes, measurement="as-is"
        )


def _known(name: str, cells: np.ndarray) -> np.ndarray:
    """Empty for -9, and for 0 as a parent, as a sex, or beside the 1 and 2 of controls and cases."""
    if name in ("FID", "IID"):
        return cells
    numbers = pd.to_numeric(cells, errors="coerce")
    is_status = name.startswith("PHENO") and set(numbers[numbers > 0]) == {1, 2}
    is_unknown = (numbers == 0) & (is_status or name in ("PAT", "MAT", "SEX"))
    return np.where((numbers == _MISSING) | is_unknown, "", cells)
