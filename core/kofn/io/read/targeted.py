"""The targeted assays that a panel ends up on: qPCR and NanoString's nCounter."""

import re
from itertools import dropwhile, islice, takewhile
from typing import ClassVar

import numpy as np
import pandas as pd

from kofn.dataset.names import spelt_one_way
from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.read.tabular import Quantity, TabularReader
from kofn.io.table import Table
from kofn.matrices.frames import NOT_MEASURED

_CT = r"C[tqpт]|Crt|C\(t\)|Cq \(.*?\)"
_RESULTS_HEADER = re.compile(rf'(?=.*sample).*?(^|[\t,;])[ "]*({_CT})( mean)?[ "]*([\t,;]|$)', re.IGNORECASE)
_RESULTS_END = re.compile(r'"?(\[|\* |Analysis Type|Endogenous Control|RQ Min|Reference Sample)')
_SETTING = re.compile(r'"?\* .+=')
_LONGEST_PREAMBLE = 100
_LONGEST_LINE = 3000
_MOST_CYCLES = 60


class Qpcr(TabularReader):
    """Ct values by well, from QuantStudio, StepOne, 7500 or CFX. Several plates make one table."""

    name = "qpcr"
    unlisted = NOT_MEASURED
    marks = ("Well|Well Position|Target Name|Task|Content",)
    feature = "Target Name|Target|Detector Name|Detector|Fluor|Reporter"
    sample = "Sample Name|Sample"
    quantities = (Quantity("Ct", "ct", f"(?:{_CT})"), Quantity("Ct Mean", "ct", f"(?:{_CT}) Mean"))
    left_out: ClassVar = {
        "Task|Content": r"(?:ntc|nrt|std|standard|pos|neg|blocked|ipc).*",
        "Omit": "true|1",
        sample: "ntc",
    }
    describes_samples = "Biological Set Name|Biogroup Name|Biological Group.*"

    def recognises(self, source: Source) -> bool:
        return super().recognises(source) or any(line.startswith("* Block Type") for line in source.head)

    def evidence(self, source: Source) -> str:
        return "it has a Ct for each well's sample and target"

    def body(self, source: Source) -> Source:
        """A text export has sections, and its results may come last."""
        if source.cells is not None:
            return source
        lines = takewhile(lambda each: len(each[1]) < _LONGEST_LINE, source.peek())
        has_sections = _SETTING.match(source.first_line) or source.first_line.startswith("[")
        preamble = lines if has_sections else islice(lines, _LONGEST_PREAMBLE)
        header = next((each for each in preamble if _RESULTS_HEADER.match(each[1])), None)
        if header is None:
            return source.part([])
        results = dropwhile(lambda each: each[0] < header[0], source.peek())
        return source.part(takewhile(lambda each: not _RESULTS_END.match(each[1]), results))

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        is_ct = [bool(re.fullmatch(f"({_CT})( mean)?", name, re.IGNORECASE)) for name in cells.names]
        is_code = (cells.values <= 0) | (cells.values > _MOST_CYCLES)  # Such as 0 or 999, for no signal.
        cells.values[is_code & is_ct] = np.nan
        rows = super().rows(source, cells)
        spelt_one_way(pd.Series(rows["name"].unique(), name=source.path))
        return rows


class NanoString(TabularReader):
    """nCounter's RCC, one for each sample: the endogenous, housekeeping and protein probes."""

    name = "rcc"
    reads_one_sample = True
    counts_are_whole = True
    feature = "Name"
    quantities = (Quantity("Count", "counts"),)
    left_out: ClassVar = {"CodeClass": r"(?!(?:endogenous\d?|housekeeping|protein)$).*"}
    list_mark = "|"

    def recognises(self, source: Source) -> bool:
        return source.first_line.lstrip('"').startswith("<Header>")

    def body(self, source: Source) -> Source:
        lines = list(source.peek())
        marks = [place for place, (_, line) in enumerate(lines) if "Code_Summary>" in line]
        if len(marks) != 2:
            raise InputError(f"{source.path} is cut short: it has no whole <Code_Summary>.")
        return source.part(lines[marks[0] + 1 : marks[1]])
