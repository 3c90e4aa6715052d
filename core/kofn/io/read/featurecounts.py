"""featureCounts' output for a single BAM file. That for several is a plain table."""

from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

_ABOUT = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]


class FeatureCounts(Reader):
    """featureCounts' table of one BAM file, one for each sample."""

    name = "featurecounts"
    reads_one_sample = True

    def recognises(self, source: Source) -> bool:
        return source.header[:-1] == _ABOUT

    def read(self, source: Source) -> Table:
        bam = source.header[-1]
        table = source.table(columns=["Geneid", bam], text=["Geneid"])
        return Table.from_matrix(
            table.matrix([table.column(bam)]).T, [bam], table.text(0), measurement="counts"
        )
