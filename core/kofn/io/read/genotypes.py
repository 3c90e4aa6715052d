"""Genotypes: VCF, and PLINK's text files."""

import re
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import counted

_FIXED = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_MISSING = -9
_VCF_FIELDS = 9
_BLOCK_CELLS = 1_000_000
_CALL = re.compile(r"[/|]?\d+([/|]\d+)*")


class Vcf(Reader):
    """VCF: the copies of each alternative allele, for the variants that pass their filters."""

    name = "vcf"

    def recognises(self, source: Source) -> bool:
        return source.first_line.lstrip('"').startswith("##fileformat=VCF")

    def read(self, source: Source) -> Table:
        lines = (line.rstrip() for _, line in source.lines(is_strict=False) if not line.isspace())
        header = next((line for line in lines if line.startswith("#CHROM")), "").split("\t")
        if len(header) <= _VCF_FIELDS:
            raise InputError(
                f"{source.path} has no samples: no line has #CHROM, FORMAT and ids between tabs."
            )
        parts, n_records = [], 0
        while block := list(islice(lines, 1 + _BLOCK_CELLS // len(header))):
            parts.append(_alleles(source.path, block, len(header)))
            n_records += len(block)
        if not any(len(alleles) for alleles, _ in parts):
            raise InputError(f"{source.path} has no variant that passes its filters and has genotypes (GT).")
        alleles = pd.concat([alleles for alleles, _ in parts])
        return Table.from_matrix(
            np.concatenate([copies for _, copies in parts]).T,
            header[_VCF_FIELDS:],
            alleles["name"],
            feature_facts={"id": alleles["id"], "code": ["genotype"] * len(alleles)},
            measurement="as-is",
            notes=[f"Read {counted(n_records, 'record')}. Each ALT allele that passes FILTER is a feature."],
            samples_in="columns",
        )


def _alleles(path: str, lines: list[str], width: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The alternative alleles of these records, and each one's copies in each sample."""
    found = []
    for row, line in enumerate(lines):
        if line.count("\t") != width - 1:
            raise InputError(f"{path} is cut short or damaged: {line[:30]!r} does not have {width:,} fields.")
        chromosome, position, ids, reference, others, _, status, _, keys, _ = line.split("\t", _VCF_FIELDS)
        if status not in ("PASS", ".") or not keys.startswith("GT"):
            continue
        for number, allele in enumerate(others.split(","), 1):
            if allele not in (".", "*", "<*>", "<NON_REF>"):
                place = "_".join([chromosome.removeprefix("chr"), position, reference, allele])
                found.append((place if ids == "." else ids.partition(";")[0], place, row, number))
    alleles = pd.DataFrame(found, columns=["name", "id", "row", "number"]).astype({"row": int, "number": int})
    cells = pc.list_slice(pc.split_pattern(pa.array(lines, pa.large_string()), "\t"), _VCF_FIELDS).flatten()
    calls = pc.list_element(pc.split_pattern(cells, ":", max_splits=1), 0).dictionary_encode()
    numbers = range(1 + max(alleles["number"], default=0))
    copies = np.array(
        [[_copies(call, n) for call in calls.dictionary.to_pylist()] for n in numbers], np.float32
    )
    codes = calls.indices.to_numpy().reshape(len(lines), -1)
    return alleles, copies[alleles["number"].to_numpy()[:, None], codes[alleles["row"]]]


def _copies(call: str, allele: int) -> float:
    """Of an allele in a genotype such as 0/1. They are missing if any of it is."""
    return re.split("[/|]", call).count(str(allele)) if _CALL.fullmatch(call) else np.nan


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
        described = {column for column, name in enumerate(names) if is_sheet or name in _FIXED}
        described.update(table.text_columns)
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
