"""What the search engines and repositories of mass spectrometry write, for proteins and for metabolites."""

import re
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from kofn.io.read.source import Source
from kofn.io.read.tabular import Quantity, TabularReader, matching
from kofn.io.table import Table

_DECOY = r"(?:rev|con|cont|contam|crap|decoy)[_-].*"
_FILE_AND_CHANNEL = r"\W+(F\d+)(?:\W+(1[1-3]\d[NC]?D?|Light|Medium|Heavy))?\b.*"
_RUN_AND_QUANTITY = r"(?:\[\d+\] |X\.\d+\.\.)?(.+) {}(?: \(Settings\))?"
_MOST_FALSE_PROTEINS = 0.01


def _intensities(*names: str, columns: str = "") -> tuple[Quantity, ...]:
    """A quantity of each name. Those that are comparable between runs come first."""
    return tuple(Quantity(name, "intensities", columns.format(name)) for name in names)


class MaxQuant(TabularReader):
    """MaxQuant's proteinGroups.txt, without decoys and contaminants."""

    name = "maxquant"
    feature = "Majority protein IDs|Protein IDs"
    quantities = _intensities(
        "LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ", columns="{} (.+)"
    )
    not_samples = "iBAQ peptides"
    about: ClassVar = {"symbol": "Gene names"}
    left_out: ClassVar = {
        feature: _DECOY,
        "Reverse|Decoy|Potential contaminant|Contaminant|Only identified by site": r"\+",
    }
    list_mark = ";"
    is_ragged = True


class DiaNn(TabularReader):
    """DIA-NN's matrix of protein groups or of precursors."""

    name = "diann"
    marks = ("Protein.Group", "First.Protein.Description|Protein.Names")
    feature = "Precursor.Id|Protein.Group"
    quantities = _intensities("quantity", columns="(.+)")
    not_samples = r"(First )?Protein .*|Genes|N .*Sequences|Proteotypic|\w+ Sequence|Precursor .*"
    about: ClassVar = {"symbol": "Genes", "id": feature}
    left_out: ClassVar = {"Protein.Group": _DECOY}
    list_mark = ";"


class DiaNnGenes(TabularReader):
    """DIA-NN's matrix of genes or gene groups."""

    name = "diann-genes"
    feature = "Genes"
    quantities = _intensities("quantity", columns=r"(.+\.(?:raw|d|mzML|wiff|dia))")


class DiaNnReport(TabularReader):
    """DIA-NN's main report, as text or Parquet: the protein groups that pass a q-value of 1%."""

    name = "diann-report"
    feature = "Protein.Group"
    sample = "Run|File.Name"
    quantities = _intensities("PG.MaxLFQ", "PG.Normalised", "PG.Quantity")
    about: ClassVar = {"symbol": "Genes", "id": feature, "q": "Global.PG.Q.Value"}
    left_out = DiaNn.left_out
    lists_undetected = False
    list_mark = ";"

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        rows = super().rows(source, cells)
        return rows[~(pd.to_numeric(rows.pop("q"), "coerce") > _MOST_FALSE_PROTEINS)] if "q" in rows else rows


class SpectronautReport(TabularReader):
    """Spectronaut's normal report, with a row for each run and protein group or precursor."""

    name = "spectronaut-report"
    feature = "PG.ProteinGroups|PG.ProteinAccessions|PG.UniProtIds|PG.Genes"
    sample = "R.FileName|R.Label"
    quantities = _intensities("PG.Quantity", "PG.MS2Quantity", "PG.MS1Quantity")
    about: ClassVar = {"symbol": "PG.Genes", "id": feature}
    left_out: ClassVar = {feature: _DECOY, "EG.IsDecoy": "true"}
    describes_samples = "R Condition|R Replicate"
    lists_undetected = False
    list_mark = ";"


class Spectronaut(SpectronautReport):
    """Spectronaut's pivot report, with a column for each run."""

    name = "spectronaut"
    sample = ""
    quantities = _intensities("PG.Quantity", "PG.MS2Quantity", "PG.MS1Quantity", columns=_RUN_AND_QUANTITY)

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        """A report of precursors repeats its protein's quantity in each row."""
        return super().rows(source, cells).drop_duplicates("id")


class SpectronautPeptides(TabularReader):
    """Spectronaut's pivot report of precursors or peptides, without the quantities of their proteins."""

    name = "spectronaut-peptides"
    feature = "EG.PrecursorId|EG.ModifiedSequence|PEP.GroupingKey|PEP.StrippedSequence"
    quantities = _intensities("EG.TotalQuantity", "PEP.Quantity", columns=_RUN_AND_QUANTITY)


class ProteomeDiscoverer(TabularReader):
    """Proteome Discoverer's table of proteins: the master proteins, by file and channel, as in "F1 127N"."""

    name = "proteome-discoverer"
    feature = "Accession"
    quantities = (
        Quantity("Normalized", "intensities", rf"Abundances\W+Normalized{_FILE_AND_CHANNEL}"),
        Quantity("Abundance", "intensities", rf"(?:Abundance|Area){_FILE_AND_CHANNEL}"),
        Quantity("Scaled", "intensities", rf"Abundances\W+Scaled{_FILE_AND_CHANNEL}"),
        Quantity("Grouped", "intensities", r"Abundances\W+Grouped\W+(?!CV\b|Count\b|Standard\b)(\w.*)"),
    )
    about: ClassVar = {"symbol": "Gene Symbol", "description": "Description"}
    left_out: ClassVar = {
        "Contaminant": "true",
        "Master": ".*candidate|.*rejected|none",
        "Protein FDR Confidence: Combined|Protein FDR Confidence Combined": "low",
    }
    list_mark = ";"

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        rows = super().rows(source, cells)
        if "description" in rows and "symbol" not in rows:  # UniProt's FASTA headers name the gene.
            rows = rows.assign(symbol=rows["description"].str.extract(r"\bGN=(\S+)")[0].fillna(""))
        return rows.drop(columns="description", errors="ignore")


class FragPipe(TabularReader):
    """FragPipe's combined_protein.tsv or combined_peptide.tsv."""

    name = "fragpipe"
    marks = ("Protein ID", "Entry Name")
    feature = "Modified Sequence|Peptide Sequence|Protein ID|Protein"
    quantities = (
        *_intensities("MaxLFQ Intensity", "MaxLFQ Razor Intensity", columns="(.+) {}"),
        *_intensities("Razor Intensity", "Intensity", "Total Intensity", columns=r"(\S+) {}"),
        Quantity("Spectral Count", "counts", r"(\S+) Spectral Count"),
    )
    not_samples = "(Combined|Summarized) .*"
    about: ClassVar = {"symbol": "Gene|Gene Names"}
    left_out: ClassVar = {"Protein": _DECOY}
    list_mark = " "


class MetaboLights(TabularReader):
    """MetaboLights' metabolite assignment file, m_*_maf.tsv, for mass spectrometry or NMR."""

    name = "metabolights"
    marks = ("metabolite_identification", "database_identifier")
    feature = "metabolite_identification|database_identifier|mass_to_charge|chemical_shift|retention_time"
    quantities = _intensities("abundance", columns="(.+)")
    not_samples = (
        "database.*|chemical (formula|shift)|smiles|inchi.*|metabolite identification|mass to charge|charge"
        "|fragmentation|modifications|retention (time|index)|taxid|species|reliability|uri|search engine.*"
        "|smallmolecule abundance.*|multiplicity|identifier|ri|rt|m/?z"
    )
    about: ClassVar = {"mass": "mass_to_charge|chemical_shift", "time": "retention_time"}

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        """Mass and retention time name an unknown peak, and tell the peaks of one compound apart."""
        rows = super().rows(source, cells).reindex(columns=["name", "mass", "time"], fill_value="")
        peaks = (rows["mass"] + "@" + rows["time"]).str.strip("@")
        is_unknown = (rows["name"] == rows["mass"]) | matching(rows["name"], "unknown|unidentified")
        is_repeated = rows["name"].duplicated(keep=False) & (peaks != "")
        return rows["name"].mask(is_repeated, rows["name"] + " " + peaks).mask(is_unknown, peaks).to_frame()


class MzTab(TabularReader):
    """The small molecules of an mzTab-M file, by assay."""

    name = "mztab-m"
    feature = "chemical_name|database_identifier|SML_ID"
    quantities = _intensities("abundance", columns=r"abundance (assay\[\d+\])")
    about: ClassVar = {"id": "SML_ID"}
    list_mark = "|"

    def recognises(self, source: Source) -> bool:
        return any(re.match(r'"?MTD\W+mzTab-', line) for line in source.head)

    def body(self, source: Source) -> Source:
        return source.part(each for each in source.peek() if each[1].lstrip('"').startswith(("SMH", "SML")))

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        """The number of a row names an unknown molecule, and tells the peaks of one compound apart."""
        rows = super().rows(source, cells)
        numbers = "SML " + rows["id"]
        names = rows["name"].mask(rows["name"].duplicated(keep=False), rows["name"] + " " + numbers)
        return names.mask(rows["name"] == rows["id"], numbers).to_frame()

    def read(self, source: Source) -> Table:
        table = super().read(source)
        lines = (each for each in source.peek() if each[1].lstrip('"').startswith("MTD"))
        metadata = {row[1]: row[2] for row in source.part(lines).rows(is_strict=False) if len(row) > 2}
        groups: dict[str, str] = {}
        for key, assays in metadata.items():
            if key.startswith("study_variable") and key.endswith("-assay_refs"):
                group = metadata.get(key.removesuffix("-assay_refs"), "")
                groups |= dict.fromkeys(re.findall(r"assay\[\d+\]", assays), group)
        assays = pd.Series(table.index)
        facts = {
            "study_variable": assays.map(groups),
            "sample": (assays + "-sample_ref").map(metadata).map(metadata),
        }
        return replace(
            table,
            index=assays.map(metadata).fillna(assays).to_numpy(object),
            sample_facts={
                name: each.fillna("").to_numpy(object) for name, each in facts.items() if each.any()
            },
        )
