"""GenePattern's CLS: a label for each sample of a GCT file, by position."""

import numpy as np

from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import few, option

CLS_TARGET = "class"


class Cls(Reader):
    """GenePattern's and GSEA's class labels, which have no ids."""

    name = "cls"
    endings = (".cls",)

    def read(self, source: Source) -> Table:
        labels = _labels(source, [line.strip() for _, line in source.lines() if line.strip()])
        facts = {CLS_TARGET: np.array(labels, object)}
        return Table(source.path, [], np.empty((len(labels), 0)), sample_facts=facts, samples_in="rows")


def _labels(source: Source, rows: list[str]) -> list[str]:
    path = source.path
    if len(rows) >= 3 and rows[0].lower() == "#numeric":
        if sum(row.startswith("#") for row in rows) > 2:
            raise InputError(f"{path} holds several numeric profiles. Keep the one that is the target.")
        return " ".join(rows[2:]).split()
    sizes = rows[0].split() if len(rows) >= 3 and rows[1].startswith("#") else []
    if len(sizes) < 2 or not all(size.isdecimal() for size in sizes):
        raise InputError(f"{path} is not a valid CLS file, which has lines of sizes, # names and labels.")
    names, labels = rows[1][1:].split(), " ".join(rows[2:]).split()
    if len(labels) != int(sizes[0]):
        raise InputError(f"{path} announces {sizes[0]} labels and has {len(labels):,}. It may be cut short.")
    return _class_names(path, labels, names, source.options.cls_order)


def _class_names(path: str, labels: list[str], names: list[str], order: str | None) -> list[str]:
    """Labels are the names, their numbers from 0, or any symbols, which take the names in order."""
    symbols = list(dict.fromkeys(labels))
    if set(symbols) <= set(names):
        return labels
    if set(symbols) <= set(numbers := list(map(str, range(len(names))))):
        if order is None and symbols != numbers[: len(symbols)] and len(symbols) == len(names):
            raise InputError(
                f"{path} starts with the label {symbols[0]}. GenePattern reads that as "
                f"{names[int(symbols[0])]!r}, and GSEA as {names[0]!r}. Give {option('cls_order', 'number')} "
                f"for the first, or {option('cls_order', 'appearance')} for the second."
            )
        symbols = symbols if order == "appearance" else numbers
    elif len(symbols) != len(names):
        raise InputError(f"{path} names the classes {few(names, 5)}, and its labels are {few(symbols, 5)}.")
    return [names[symbols.index(label)] for label in labels]
