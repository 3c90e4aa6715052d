"""The options of the commands that fit a panel: its classifier, and the files to write."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kofn.cli.output import note
from kofn.errors import InputError
from kofn.runtime.files import check_output

if TYPE_CHECKING:
    from kofn.evaluation.results import Evaluation
    from kofn.evaluation.verdict import Verdict
    from kofn.panel.panel import Panel

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler; the results are the same.")
]

Prevalence = Annotated[
    float | None,
    Option(help="The share of positives for which probabilities hold.", show_default="as in training"),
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
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class that the panel is a test for.")
    ] = None
    specificity: Annotated[float | None, Option(help="Set the cut-off for this, from held-out samples.")] = (
        None
    )
    sensitivity: Annotated[float | None, Option(help="The same, for this.")] = None
    prevalence: Prevalence = None
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the panel for `kofn predict`.")] = None
    report: Annotated[Path | None, Option(metavar="FILE", help="Write one self-contained HTML page.")] = None
    formula: Annotated[
        Path | None, Option(metavar="FILE", help="Write an xlsx workbook that scores one sample.")
    ] = None

    @property
    def model(self) -> dict[str, Any]:
        """The keywords of `fit_panel`."""
        return {"classifier": self.classifier, "positive": self.positive, "prevalence": self.prevalence}

    @property
    def aim(self) -> dict[str, Any]:
        """The keywords of `evaluate` that set a cut-off."""
        return {"specificity": self.specificity, "sensitivity": self.sensitivity}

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

    def write(self, panel: "Panel", evaluation: "Evaluation | None", verdict: "Verdict | None") -> None:
        if self.save:
            panel.save(self.save)
            note(f"Wrote {self.save}.")
        if self.formula:
            from kofn.report.formula import write_formula

            write_formula(panel, self.formula)
            note(f"Wrote {self.formula}.")
        if self.report:
            from kofn.report.html import repeat_command
            from kofn.report.panel_page import write_panel_page

            write_panel_page(panel, evaluation, verdict, self.report, repeat_command())
            note(f"Wrote {self.report}.")
