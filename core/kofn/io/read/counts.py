"""The tools that write one sample's reads under a fixed header. Each states only its columns."""

from typing import ClassVar

from kofn.dataset.genes import gene_facts
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader


class ColumnOfCounts(Reader):
    """A row for each feature, with its name in the first column.

    Attributes:
        marks: The columns that tell the format, of which the first names the features.
        layers: {column: its measurement}. The first is read, unless `layer` names another.
        about: Columns that may give the genes' symbols or ids.
    """

    reads_one_sample = True
    marks: ClassVar[tuple[str, ...]]
    layers: ClassVar[dict[str, str]]
    about: ClassVar[tuple[str, ...]] = ()

    def recognises(self, source: Source) -> bool:
        return source.has_columns(*self.marks, next(iter(self.layers)))

    def read(self, source: Source) -> Table:
        layer, note = source.chosen_layer([name for name in self.layers if source.has_columns(name)])
        table = source.table(columns=[self.marks[0], layer, *self.about], text=[self.marks[0], *self.about])
        facts = gene_facts({name: cells for name in self.about if (cells := table.field(name)) is not None})
        return Table.from_matrix(
            table.matrix([table.column(layer)]).T,
            [""],
            table.text(table.column(self.marks[0])),
            feature_facts=facts,
            measurement=self.layers[layer],
            notes=[note],
        )


class Salmon(ColumnOfCounts):
    """Salmon's quant.sf or quant.genes.sf, one for each sample."""

    name = "salmon"
    marks = ("Name", "EffectiveLength")
    layers: ClassVar = {"NumReads": "counts", "TPM": "abundances"}


class Kallisto(ColumnOfCounts):
    """kallisto's abundance.tsv, one for each sample."""

    name = "kallisto"
    marks = ("target_id", "eff_length")
    layers: ClassVar = {"est_counts": "counts", "tpm": "abundances"}


class RsemGenes(ColumnOfCounts):
    """RSEM's genes.results, one for each sample."""

    name = "rsem"
    marks = ("gene_id", "transcript_id(s)")
    layers: ClassVar = {"expected_count": "counts", "TPM": "abundances", "FPKM": "abundances"}


class RsemIsoforms(ColumnOfCounts):
    """RSEM's isoforms.results, one for each sample."""

    name = "rsem-isoforms"
    marks = ("transcript_id", "IsoPct")
    layers = RsemGenes.layers
    about = ("gene_id",)


class Gdc(ColumnOfCounts):
    """GDC's STAR gene counts, one file for each sample."""

    name = "gdc"
    marks = ("gene_id", "stranded_first", "stranded_second")
    layers: ClassVar = {
        **dict.fromkeys(("unstranded", "stranded_first", "stranded_second"), "counts"),
        **dict.fromkeys(("tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"), "abundances"),
    }
    about = ("gene_name",)


class GdcMirna(ColumnOfCounts):
    """GDC's miRNA quantification, one file for each sample."""

    name = "gdc-mirna"
    marks = ("miRNA_ID", "cross-mapped")
    layers: ClassVar = {"read_count": "counts", "reads_per_million_miRNA_mapped": "abundances"}

    def recognises(self, source: Source) -> bool:
        return super().recognises(source) and not source.has_columns("isoform_coords")
