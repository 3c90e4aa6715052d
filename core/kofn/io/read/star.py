"""STAR's ReadsPerGene.out.tab."""

from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

_STRANDS = ["unstranded", "forward", "reverse"]


class Star(Reader):
    """STAR's ReadsPerGene.out.tab, one for each sample."""

    name = "star"
    reads_one_sample = True

    def recognises(self, source: Source) -> bool:
        return source.header[:1] == ["N_unmapped"] and len(source.header) == 1 + len(_STRANDS)

    def read(self, source: Source) -> Table:
        strand, note = source.chosen_layer(_STRANDS)  # Unstranded counts suit every kind of library.
        table = source.table(header=["gene", *_STRANDS], text=["gene"])
        values = table.matrix([table.column(strand)]).T
        return Table.from_matrix(values, [""], table.text(0), measurement="counts", notes=[note])
