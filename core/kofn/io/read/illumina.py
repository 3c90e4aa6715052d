"""Illumina BeadChip tables, as GenomeStudio exports them and as GEO keeps them "non-normalized"."""

import re

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import GENE_ANNOTATIONS, fold
from kofn.errors import InputError
from kofn.io.read.scales import unless_logged
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

_DETECTION = re.compile(r"detection[ ._-]*p[ ._-]*val", re.IGNORECASE)
# GenomeStudio writes the name of the quantity before or after that of the sample.
_SIGNAL, _BETA, _METHYLATED, _UNMETHYLATED = (
    re.compile(rf"[ ._-]*(?<![a-z])({quantity})(?![a-z])[ ._-]*", re.IGNORECASE)
    for quantity in ("avg.signal", "avg.beta", "methylated.signal|signal.b", "unmethylated.signal|signal.a")
)
_BETA_OFFSET = 100  # Illumina's own, which steadies the ratio of two faint signals.


class Illumina(Reader):
    """Illumina's non-normalised tables, without the detection p-value beside each sample."""

    name = "illumina"

    def recognises(self, source: Source) -> bool:
        return sum(bool(_DETECTION.search(name)) for name in source.header[:200]) > (len(source.header) > 3)

    def read(self, source: Source) -> Table:
        table = source.table(columns=[name for name in source.header if not _DETECTION.search(name)])
        others = [c for c, name in enumerate(table.names) if not _DETECTION.search(name)]
        about = [c for c in others if c in table.text_columns or _is_about_probes(table.names[c])] or [0]
        betas, signals, methylated, unmethylated = (
            {mark.sub("", table.names[c]): c for c in others if mark.search(table.names[c])}
            for mark in (_BETA, _SIGNAL, _METHYLATED, _UNMETHYLATED)
        )
        measurement: str | None = "as-is"
        if betas:
            samples, values = list(betas), table.matrix(list(betas.values()))
        elif methylated:
            if methylated.keys() != unmethylated.keys():
                raise InputError(f"{source.path} does not have both signals of methylation for every sample.")
            samples = list(methylated)
            on, off = (
                table.matrix([side[name] for name in samples]).clip(0) for side in (methylated, unmethylated)
            )
            values = on / (on + off + _BETA_OFFSET)
        else:
            columns = list(signals.values()) or [column for column in others if column not in about]
            samples, values = list(signals) or [table.names[c] for c in columns], table.matrix(columns)
            measurement = unless_logged("intensities", values)
        probes = next(
            (column for column in about if table.folded[column] in ("probe id", "id ref")), about[0]
        )
        return Table.from_matrix(
            values.T,
            samples,
            table.text(probes),
            feature_facts=gene_facts({table.names[c]: table.text(c) for c in about if c != probes}),
            measurement=measurement,
            notes=["Set aside the detection p-values."],
            samples_in="columns",
        )


def _is_about_probes(name: str) -> bool:
    return fold(name) in GENE_ANNOTATIONS or fold(name) in ("probeid", "array address id", "")
