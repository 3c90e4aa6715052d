"""Olink's long export: a row for each sample and assay."""

import re

import numpy as np
import pandas as pd

from kofn.dataset.names import fold, is_missing
from kofn.errors import InputError
from kofn.io.read.sizes import check_size
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import counted, few

_ABOUT_ASSAYS = re.compile(
    r"uniprot|missing ?freq|panel( version| lot nr)?|block|.*lod|normalization|assay ?(warning|qc)|count"
    r"|.+npx|index|exploreversion|dataanalysisrefid"
)
_CONTROL = re.compile(r"control|ctrl|^ipc|^neg", re.IGNORECASE)


class Olink(Reader):
    """Olink's NPX in long form, with any columns that describe the samples."""

    name = "olink"

    def recognises(self, source: Source) -> bool:
        has_assays = any(map(source.has_columns, ("OlinkID", "Assay")))
        return (
            has_assays
            and source.has_columns("NPX")
            and any(map(source.has_columns, ("SampleID", "Sample ID")))
        )

    def read(self, source: Source) -> Table:
        named = source.options.named
        read = [
            name for name in source.header if fold(name) in named or not _ABOUT_ASSAYS.fullmatch(fold(name))
        ]
        text = [name for name in read if name and fold(name) != "npx"]
        table = source.table(columns=read, text=text)
        long = pd.DataFrame({name: table.text(table.column(name)) for name in text}, dtype=object)
        own = {fold(name).replace(" ", ""): name for name in text}
        sample, assay, symbol = (
            own["sampleid"],
            own.get("olinkid") or own["assay"],
            own.get("assay") or own["olinkid"],
        )

        is_control = np.zeros(len(long), bool)
        for column, usual in [("sampletype", "sample"), ("assaytype", "assay")]:
            if column in own and (is_usual := long[own[column]].isin([usual, usual.upper()])).any():
                is_control |= ~is_usual.to_numpy()
        repeated = long[sample][long.duplicated([sample, assay]) & ~is_control].unique()
        if measured := [name for name in repeated if not _CONTROL.search(name)]:
            raise InputError(
                f"{source.path} has more than one NPX of one assay for {few(measured)}. Keep one run of each."
            )
        is_kept = ~is_control & ~long[sample].isin(repeated).to_numpy()
        long, npx = long[is_kept], table.matrix([table.column("NPX")])[is_kept, 0]

        (rows, samples), (columns, assays) = pd.factorize(long[sample]), pd.factorize(long[assay])
        check_size(source.path, n_cells=len(samples) * len(assays))
        values = np.full((len(samples), len(assays)), np.nan)
        values[rows, columns] = npx
        symbols = long[symbol][~long[assay].duplicated()]
        about = long.drop(columns=[sample, assay, symbol, *filter(None, [own.get("assaytype")])])
        controls = [f"Left out {counted((~is_kept).sum(), 'row')} of controls."] if not is_kept.all() else []
        return Table.from_matrix(
            values,
            samples,
            symbols,
            sample_facts=_sample_facts(source, about, rows, samples),
            feature_facts={"symbol": symbols, "id": assays},
            measurement="as-is",
            notes=[f"Olink's NPX, from {counted(len(long), 'row')}.", *controls],
        )


def _sample_facts(
    source: Source, long: pd.DataFrame, rows: np.ndarray, samples: pd.Index
) -> dict[str, np.ndarray]:
    """The columns that have one value for each sample."""
    facts = {}
    for name, cells in long.items():
        codes, texts = pd.factorize(cells)
        pairs = pd.DataFrame({"row": rows, "code": codes}).drop_duplicates()
        is_filled = ~is_missing(texts.to_numpy())[pairs["code"]]
        torn = pairs["row"][is_filled][pairs["row"][is_filled].duplicated()]
        if len(torn) and fold(name) in source.options.named:
            raise InputError(f"{source.path} gives {few(samples[torn.unique()])} more than one {name!r}.")
        if not len(torn):
            pairs = (
                pairs.iloc[np.argsort(~is_filled, kind="stable")].drop_duplicates("row").sort_values("row")
            )
            facts[name] = texts.to_numpy()[pairs["code"]]
    return facts
