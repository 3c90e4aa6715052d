"""Proteins by affinity: Olink's NPX, long or wide, and SomaScan's ADAT."""

import re
from typing import ClassVar

import numpy as np
import pandas as pd

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.read.tabular import Quantity, TabularReader, matching, unless_logged
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import counted, few

_CONTROL = ".*(?:control|ctrl).*|ipc.*|neg.*"
_ABOUT_ASSAYS = re.compile(
    r"\W*(\w+ )?(lod|.loq|lql|missing data( freq\.?)?|normali[sz]ation|assay warning|unit)"
    r'( level)?"?\s*[\t,;]',
    re.IGNORECASE,
)


class Olink(TabularReader):
    """Olink's NPX in long form, with any columns that describe the samples."""

    name = "olink"
    feature = "Assay|OlinkID"
    sample = "SampleID|Sample ID"
    quantities = (Quantity("NPX", "as-is"),)
    about: ClassVar = {"symbol": feature, "id": "OlinkID|Assay", "type": "SampleType|Sample_Type"}
    left_out: ClassVar = {"AssayType": ".*ctrl"}
    describes_samples = (
        "(?!(uniprot|missing ?freq|panel( version| lot nr)?|block|.*lod|normalization"
        "|assay ?(warning|qc|type)|count|.*npx|index|exploreversion|dataanalysisrefid)$).*"
    )

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        rows = super().rows(source, cells)
        if "type" in rows and (is_sample := matching(rows.pop("type"), "sample")).any():
            rows = rows[is_sample]  # Without that word, the column is the user's own.
        repeated = rows["sample"][rows.duplicated(["sample", "id"])]
        return rows[~rows["sample"].isin(_only_controls(source, repeated))] if len(repeated) else rows


class OlinkWide(Reader):
    """Olink's NPX or concentrations in wide form, without the columns and rows of quality control."""

    name = "olink-wide"

    def recognises(self, source: Source) -> bool:
        starts = {_key(re.split("[\t,;]", line, maxsplit=1)[0]) for line in source.head}
        return {"assay", "olinkid"} <= starts

    def read(self, source: Source) -> Table:
        above = {}
        for row in source.rows():
            above[_key(row[0])] = row
            if {"assay", "olinkid"} <= above.keys():
                break
        columns = pd.DataFrame([above["assay"], above["olinkid"]], ["assay", "id"]).T.fillna("")
        is_assay = matching(columns["id"], r"OID\d+") & ~matching(columns["assay"], r"\w+ (?:ctrl|control).*")
        header = [f"column {place}" for place in columns.index]
        lines = (each for each in source.lines() if not _ABOUT_ASSAYS.match(each[1]))
        table = source.part(lines, separator=source.separator).table(header=header, text=header[:1])
        table.names[1:] = columns["assay"][1 : len(table.names)]
        samples = pd.Series(table.text(0))
        is_kept = ~samples.isin(
            ["", *_only_controls(source, samples[samples.duplicated() & (samples != "")])]
        )
        values = table.matrix(np.flatnonzero(is_assay).tolist())[is_kept]
        plates = np.flatnonzero(matching(columns["assay"], "plate id"))[:1]
        return Table.from_matrix(
            values,
            samples[is_kept],
            columns["assay"][is_assay],
            sample_facts={table.names[column]: table.text(column)[is_kept] for column in plates},
            feature_facts={"symbol": columns["assay"][is_assay], "id": columns["id"][is_assay]},
            measurement="abundances" if any(key.startswith("quantified") for key in above) else "as-is",
            notes=[f"Left out {counted((~is_assay).sum() - 1, 'column')} of plates and quality control."],
        )


class SomaScan(Reader):
    """SomaScan's ADAT: the protein reagents by SeqId, without calibrators, buffers and QC samples."""

    name = "adat"

    def recognises(self, source: Source) -> bool:
        return any(line.lstrip('"').startswith("^HEADER") for line in source.head)

    def read(self, source: Source) -> Table:
        rows = source.rows(is_strict=False)
        if not any(row[0] == "^TABLE_BEGIN" for row in rows):
            raise InputError(f"{source.path} is cut short: it ends before the line ^TABLE_BEGIN.")
        # Each row about the reagents leaves blank the columns about the samples, which the next row names.
        about, row = {}, next(rows, ["?"])
        while not row[0]:
            n_facts = next(place for place, cell in enumerate(row) if cell)
            about[row[n_facts]] = pd.Series(row[n_facts + 1 :], dtype=object)
            row = next(rows, ["?"])
        if "SeqId" not in about or "SampleId" not in row:
            raise InputError(f"{source.path} is cut short, or has no SeqId or no SampleId.")
        reagents = pd.DataFrame(about).fillna("")
        reagents = reagents[reagents["SeqId"] != ""]
        facts = row[:n_facts]
        table = source.table(header=[*facts, "", *reagents["SeqId"]], text=facts)
        samples = pd.DataFrame({name: table.text(column) for column, name in enumerate(facts)})
        if "Type" in reagents:
            reagents = reagents[matching(reagents["Type"], ".*protein")]
        if "SampleType" in samples:
            samples = samples[~matching(samples["SampleType"], "calibrator|buffer|qc|blank")]
        values = table.matrix((n_facts + 1 + reagents.index).tolist())[samples.index]
        genes = reagents.rename(columns={"EntrezGeneSymbol": "symbol"}).filter(["symbol"])
        n_controls = len(table.rows) - len(samples)
        return Table.from_matrix(
            values,
            samples.pop("SampleId"),
            reagents["SeqId"],
            sample_facts=samples.loc[:, (samples != "").any()],
            feature_facts=gene_facts({name: cells.to_numpy() for name, cells in genes.items()}),
            measurement=unless_logged("intensities", values),
            notes=[
                f"Left out {counted(n_controls, 'control sample')}, and the reagents that bind no protein."
            ],
        )


def _key(cell: str) -> str:
    return fold(cell.strip('" ')).replace(" ", "")


def _only_controls(source: Source, repeated: pd.Series) -> np.ndarray:
    """Each plate repeats the controls. Any other sample that is there twice is refused."""
    if len(samples := repeated[~matching(repeated, _CONTROL)].unique()):
        raise InputError(
            f"{source.path} has more than one NPX of one assay for {few(samples)}. Keep one run of each."
        )
    return repeated.unique()
