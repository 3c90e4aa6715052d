"""What the tools that count reads write."""

import re
from typing import ClassVar

import numpy as np

from kofn.dataset.genes import ENSEMBL_GENE, gene_facts
from kofn.dataset.names import fold, is_heading, is_missing
from kofn.io.read.layout import has_numbers
from kofn.io.read.source import Source
from kofn.io.read.tabular import Quantity, TabularReader
from kofn.io.table import Table, has_fractions
from kofn.model.reader import Reader

_WITH_SYMBOL = re.compile(r"\S+\t[^\t]*[A-Za-z][^\t]*\t\d+\s*")


def _quantities(counts: str, abundances: str = "") -> tuple[Quantity, ...]:
    kinds = dict.fromkeys(counts.split(), "counts") | dict.fromkeys(abundances.split(), "abundances")
    return tuple(Quantity(name, kind) for name, kind in kinds.items())


class Salmon(TabularReader):
    """Salmon's quant.sf or quant.genes.sf, one for each sample."""

    name = "salmon"
    reads_one_sample = True
    marks = ("EffectiveLength", "NumReads")
    feature = "Name"
    quantities = _quantities("NumReads", "TPM")


class Kallisto(TabularReader):
    """kallisto's abundance.tsv, one for each sample."""

    name = "kallisto"
    reads_one_sample = True
    marks = ("eff_length", "est_counts")
    feature = "target_id"
    quantities = _quantities("est_counts", "tpm")


class RsemGenes(TabularReader):
    """RSEM's genes.results, one for each sample."""

    name = "rsem"
    reads_one_sample = True
    marks = ("transcript_id(s)", "expected_count")
    feature = "gene_id"
    quantities = _quantities("expected_count", "TPM FPKM")


class RsemIsoforms(RsemGenes):
    """RSEM's isoforms.results, one for each sample."""

    name = "rsem-isoforms"
    marks = ("IsoPct", "expected_count")
    feature = "transcript_id"
    about: ClassVar = {"ensembl": "gene_id"}


class Gdc(TabularReader):
    """GDC's STAR gene counts, one file for each sample."""

    name = "gdc"
    reads_one_sample = True
    counts_are_whole = True
    marks = ("unstranded", "stranded_first")
    feature = "gene_id"
    quantities = _quantities(
        "unstranded stranded_first stranded_second", "tpm_unstranded fpkm_unstranded fpkm_uq_unstranded"
    )
    about: ClassVar = {"symbol": "gene_name"}


class GdcMirna(TabularReader):
    """GDC's miRNA quantification, one file for each sample."""

    name = "gdc-mirna"
    reads_one_sample = True
    counts_are_whole = True
    marks = ("cross-mapped",)
    feature = "miRNA_ID"
    quantities = _quantities("read_count", "reads_per_million_miRNA_mapped")

    def recognises(self, source: Source) -> bool:
        return super().recognises(source) and not source.has_columns("isoform_coords")


class FeatureCountsTable(TabularReader):
    """featureCounts' table of several BAM files."""

    name = "featurecounts-table"
    marks = ("Chr", "Start", "End", "Strand", "Length")
    feature = "Geneid"
    quantities = (Quantity("counts", "counts", r"(.+\.(?:bam|sam|cram))"),)
    about: ClassVar = {"symbol": "gene_name"}


class FeatureCounts(FeatureCountsTable):
    """featureCounts' table of one BAM file, one for each sample."""

    name = "featurecounts"
    reads_one_sample = True
    quantities = (Quantity("counts", "counts", "(.+)"),)
    not_samples = "Geneid|Chr|Start|End|Strand|Length|gene .+"

    def recognises(self, source: Source) -> bool:
        return super().recognises(source) and sum(map(len, self._offered(source).values())) == 1


class Star(TabularReader):
    """STAR's ReadsPerGene.out.tab, one for each sample."""

    name = "star"
    reads_one_sample = True
    counts_are_whole = True
    feature = "gene"
    quantities = _quantities("unstranded forward reverse")  # Unstranded counts suit every kind of library.

    def recognises(self, source: Source) -> bool:
        return source.header[:1] == ["N_unmapped"] and len(source.header) == 4

    def body(self, source: Source) -> Source:
        return source.part(header=["gene", "unstranded", "forward", "reverse"])


class Htseq(Reader):
    """HTSeq's counts, or any one sample's names and values with no header."""

    name = "htseq"
    reads_one_sample = True

    def recognises(self, source: Source) -> bool:
        first = source.header
        if source.is_sample_sheet or not source.first_line or len(first) not in (2, 3):
            return False
        if len(first) == 3:  # HTSeq can put the symbol between the two.
            return bool(ENSEMBL_GENE.fullmatch(first[0]) and _WITH_SYMBOL.fullmatch(source.first_line))
        is_header = is_heading(first[0]) or fold(first[0]) in source.options.named
        return not is_header and (has_numbers(first[1:]) or bool(is_missing(first[1:]).any()))

    def read(self, source: Source) -> Table:
        has_symbols = len(source.header) == 3
        text = ["feature", "symbol"] if has_symbols else ["feature"]
        table = source.table(header=[*text, "value"], text=text)
        values = table.matrix([table.column("value")]).T
        are_counts = "\t" in source.first_line and bool(np.all(values >= 0)) and not has_fractions(values)
        return Table.from_matrix(
            values,
            [""],
            table.text(0),
            feature_facts=gene_facts({"symbol": table.text(1)}) if has_symbols else None,
            measurement="counts" if are_counts else None,
        )
