"""One sample's values beside the features' names, with no header. HTSeq writes counts this way."""

import re

import numpy as np

from kofn.dataset.genes import ENSEMBL_GENE, gene_facts
from kofn.dataset.names import fold, is_heading, is_missing
from kofn.io.read.layout import has_numbers
from kofn.io.read.source import Source
from kofn.io.table import Table, has_fractions
from kofn.model.reader import Reader

_WITH_SYMBOL = re.compile(r"\S+\t[^\t]*[A-Za-z][^\t]*\t\d+\s*")


class Htseq(Reader):
    """HTSeq's counts, or any one sample's names and values with no header."""

    name = "htseq"
    reads_one_sample = True

    def recognises(self, source: Source) -> bool:
        first = source.header
        if source.is_sample_sheet or not source.first_line or len(first) not in (2, 3):
            return False
        is_header = is_heading(first[0]) or fold(first[0]) in source.options.named
        if len(first) == 3:  # HTSeq can put the symbol between the two.
            return bool(ENSEMBL_GENE.fullmatch(first[0]) and _WITH_SYMBOL.fullmatch(source.first_line))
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
