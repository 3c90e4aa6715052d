"""MaxQuant's proteinGroups.txt."""

import numpy as np

from kofn.dataset.genes import gene_facts
from kofn.errors import InputError
from kofn.io.read.scales import unless_logged
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import counted

# Each is followed by a space and the sample's name. LFQ comes first, as it is comparable between runs.
_QUANTITIES = ("LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ")
_PROTEINS = ("Majority protein IDs", "Protein IDs")
_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")


class MaxQuant(Reader):
    """MaxQuant's proteinGroups.txt, without decoys and contaminants."""

    name = "maxquant"

    def recognises(self, source: Source) -> bool:
        return any(map(source.has_columns, _PROTEINS)) and any(_samples(source, q) for q in _QUANTITIES)

    def read(self, source: Source) -> Table:
        quantity, note = source.chosen_layer([each for each in _QUANTITIES if _samples(source, each)])
        samples, about = _samples(source, quantity), [*_PROTEINS, *_FLAGS, "Gene names"]
        table = source.table(columns=[*samples, *about], text=about, is_ragged=True)
        values = table.matrix([column for column, name in enumerate(table.names) if name in samples])
        if np.isnan(values[-1, -1]) and not np.isnan(values[:-1]).any():
            raise InputError(f"{source.path} is cut short: its last row lacks some samples.")
        groups = next(cells for name in _PROTEINS if (cells := table.field(name)) is not None)
        is_kept = np.array([not group.startswith(("REV__", "CON__")) for group in groups])
        for flags in map(table.field, _FLAGS):
            is_kept &= True if flags is None else flags != "+"
        symbols = table.field("Gene names")
        left_out = f"Left out {counted((~is_kept).sum(), 'group')} of decoys, contaminants or modified sites."
        return Table.from_matrix(
            values[is_kept].T,
            [name[len(quantity) + 1 :] for name in table.names if name in samples],
            _leading(groups[is_kept]),
            feature_facts=None if symbols is None else gene_facts({"symbol": _leading(symbols[is_kept])}),
            measurement=unless_logged("intensities", values),
            notes=[note, f"{left_out} The others go by their leading protein."],
            samples_in="columns",
        )


def _samples(source: Source, quantity: str) -> set[str]:
    """The quantity's columns. R writes points for the spaces."""
    starts = (f"{quantity} ".lower(), f"{quantity} ".lower().replace(" ", "."))
    return {name for name in source.header if name.lower().startswith(starts)} - {"iBAQ peptides"}


def _leading(groups: np.ndarray) -> np.ndarray:
    """The other members of a group change from one search to the next."""
    return np.array([group.partition(";")[0] for group in groups], object)
