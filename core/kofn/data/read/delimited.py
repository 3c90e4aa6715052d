"""CSV and TSV, which covers the tables of cBioPortal, Xena and LinkedOmics."""

import csv
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from kofn.data.options import ReadOptions
from kofn.data.read.cells import UNIT
from kofn.data.read.layout import HEAD_ROWS, read_records
from kofn.data.read.text import Lines
from kofn.data.table import Table
from kofn.errors import InputError


def read_delimited(path: str, lines: Lines, options: ReadOptions) -> Table:
    head, sample = [], []
    for number, line in lines:
        head.append((number, line))
        if line.strip() and not line.startswith("#"):
            sample.append(line)
        if len(sample) >= HEAD_ROWS:
            break
    separator = _separator(sample)
    return read_records(path, records(path, chain(head, lines), separator), options, separator)


def _separator(lines: list[str]) -> str:
    """The mark that cuts most lines into one number of cells. Commas come last, as they may be decimal."""

    def agreeing(mark: str) -> int:
        counts = Counter("".join(line.split('"')[::2]).count(mark) for line in lines)
        del counts[0]
        return max(counts.values(), default=0) if 2 * counts.total() >= len(lines) else 0

    best = max("\t;,|", key=agreeing)
    if agreeing(best):
        return best
    return " " if len(lines) > 1 and agreeing(" ") >= len(lines) - 1 and " " in lines[0] else ","


def records(path: str, lines: Iterable[tuple[int, str]], separator: str) -> Lines:
    """Each row's cells joined by `UNIT`. Only the part of a line that has quotes goes through `csv`."""
    lines = iter(lines)
    for number, line in lines:
        last_quote = line.rfind('"')
        if last_quote < 0 or (line.startswith("#") and line.count('"') % 2):
            yield number, line.rstrip("\n").replace(separator, UNIT)
            continue
        if (cells_in_quotes := _all_quoted(line.rstrip("\n"), separator)) is not None:
            yield number, cells_in_quotes
            continue
        end = line.find(separator, last_quote)
        is_closed = line.count('"') % 2 == 0
        quoted, rest = (line[:end], line[end:]) if is_closed and end >= 0 else (line, "")
        source = [quoted] if is_closed else chain([line], (text for _, text in lines))
        try:
            cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=not is_closed))
        except csv.Error as error:
            raise InputError(f"{path}, line {number:,} has a quote that is not closed ({error}).") from error
        yield number, UNIT.join(cells) + rest.rstrip("\n").replace(separator, UNIT)


def _all_quoted(line: str, separator: str) -> str | None:
    """The record, if every cell is quoted and holds no quote. This is three times as fast as `csv`."""
    if len(line) < 2 or line[0] != '"' or line[-1] != '"':
        return None
    record = line[1:-1].replace(f'"{separator}"', UNIT)
    return None if '"' in record else record
