"""The options of the commands that fit a panel: its classifier, and the files to write."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kofn.cli.output import note
from kofn.errors import InputError
from kofn.runtime.files import check_output

if TYPE_CHECKING:
    from kofn.evaluation.results import Evaluation
    from kofn.panel.panel import Panel

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler; the results are the same.")
]

_OTHER_FORMATS = {".xlsx", ".xls", ".parquet", ".pdf", ".docx", ".png", ".gz", ".zip"}


def check_suffix(output: Path | None, written: str) -> None:
    """Excel refuses to open a CSV file that is called .xlsx."""
    if output and output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{output} would hold {written.upper()}. Give it a name that ends in .{written}.")


@dataclass
class FitOptions:
    classifier: Annotated[str, Option(metavar="logistic|svc", help="What predicts from the panel.")] = (
        "logistic"
    )
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the panel for `kofn predict`.")] = None
    report: Annotated[Path | None, Option(metavar="FILE", help="Write one self-contained HTML page.")] = None
    formula: Annotated[
        Path | None, Option(metavar="FILE", help="Write an xlsx workbook that scores one sample.")
    ] = None

    def check(self, inputs: Iterable[Path | None], *more_outputs: Path | None) -> None:
        outputs, inputs = [*filter(None, (self.save, self.report, self.formula, *more_outputs))], list(inputs)
        for place, output in enumerate(outputs):
            check_output(output, inputs)
            if output.resolve() in map(Path.resolve, outputs[:place]):
                raise InputError(f"Two outputs are both called {output}. Give each its own file.")
        check_suffix(self.save, "json")
        check_suffix(self.report, "html")
        if self.formula and self.formula.suffix.lower() != ".xlsx":
            raise InputError(f"{self.formula} would be a workbook. Give it a name that ends in .xlsx.")

    def write(self, panel: "Panel", evaluation: "Evaluation | None" = None) -> None:
        if self.save:
            panel.save(self.save)
            note(f"Wrote {self.save}.")
        if self.formula:
            from kofn.report.formula import write_formula

            write_formula(panel, self.formula)
            note(f"Wrote {self.formula}.")
        if self.report:
            from kofn.report.html import repeat_command
            from kofn.report.panel_page import write_report

            write_report(evaluation or panel, self.report, command=repeat_command())
            note(f"Wrote {self.report}.")
