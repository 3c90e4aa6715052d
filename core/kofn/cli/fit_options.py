"""The options of the commands that fit a panel: its classifier, and the files to write."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kofn.cli.output import note
from kofn.errors import InputError
from kofn.runtime.files import check_output
from kofn.runtime.sections import Section

if TYPE_CHECKING:
    from kofn.evaluation.validation import Validation
    from kofn.panel.panel import Panel

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler; the results are the same.")
]

Prevalence = Annotated[
    float | None,
    Option(help="The share of positives among those to be tested, as in 0.1.", show_default="as in training"),
]

Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that the test is to detect.")]
Mixed = Annotated[bool, Option("--mixed", help="Confirm that the reference cohort holds every class.")]
PredictionsFile = Annotated[
    Path | None, Option(metavar="FILE", help="Write each tested sample's prediction as CSV.")
]
ReportFile = Annotated[Path | None, Option(metavar="FILE", help="Write the report as one HTML page.")]
ExportFolder = Annotated[
    Path | None, Option(metavar="FOLDER", help="Write each figure as SVG and PDF, and each table as CSV.")
]

_OTHER_FORMATS = {".xlsx", ".xls", ".parquet", ".pdf", ".docx", ".png", ".gz", ".zip"}
_EXPORTED = ("figure-", "table-", "captions.txt", "methods.txt")


def check_suffix(output: Path | None, written: str) -> None:
    """Excel refuses to open a CSV file that is called .xlsx."""
    if output and output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{output} would hold {written.upper()}. Give it a name that ends in .{written}.")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, outputs that would write over an input or over each other."""
    inputs, named = list(inputs), set()
    for output in filter(None, outputs):
        check_output(output, inputs)
        if output.resolve() in named:
            raise InputError(f"Two outputs are both called {output}. Give each its own file.")
        named.add(output.resolve())


def check_export(folder: Path | None, others: Iterable[Path | None]) -> None:
    """Refuse, before any work, a folder in which an export might write over one of these other files."""
    if folder is None:
        return
    if not folder.parent.is_dir() or (folder.exists() and not folder.is_dir()):
        raise InputError(f"Cannot make the folder {folder}: it is a file, or {folder.parent} does not exist.")
    for other in filter(None, others):
        path = other.resolve()
        is_named_alike = path.name.lower().startswith(_EXPORTED)
        if path == folder.resolve() or (is_named_alike and path.parent == folder.resolve()):
            raise InputError(f"--export {folder} might write over {other}. Choose another folder.")


def write_tested(validation: "Validation", path: Path | None) -> None:
    if path:
        from kofn.report.predictions import write_validation

        write_validation(validation, path)
        note(f"Wrote {path}.")


def write_page(sections: list[Section], title: str, path: Path | None, folder: Path | None) -> None:
    if path:
        from kofn.report.html import repeat_command, write_sections

        write_sections(sections, title, path, repeat_command())
        note(f"Wrote {path}.")
    if folder:
        from kofn.report.export import export_sections

        export_sections(sections, folder)
        note(f"Wrote the figures and tables into {folder}.")


@dataclass
class FitOptions:
    classifier: Annotated[
        str | None,
        Option(
            metavar="logistic|svc",
            help="The model: linear (logistic, ridge or Cox), or an SVM.",
            show_default="logistic",
        ),
    ] = None
    positive: Positive = None
    specificity: Annotated[float | None, Option(help="Set the cut-off for this specificity, as in 0.95.")] = (
        None
    )
    sensitivity: Annotated[float | None, Option(help="Set the cut-off for this sensitivity.")] = None
    prevalence: Prevalence = None
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the panel for `kofn predict`.")] = None
    report: ReportFile = None
    export: ExportFolder = None
    formula: Annotated[
        Path | None, Option(metavar="FILE", help="Write an xlsx workbook that scores one sample.")
    ] = None
    order_table: Annotated[
        Path | None, Option(metavar="FILE", help="Write the features to order, with their prices, as CSV.")
    ] = None

    @property
    def model(self) -> dict[str, Any]:
        """The keywords of `PanelModel` that were given."""
        names = ("classifier", "positive", "prevalence", "specificity", "sensitivity")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.save, self.report, self.formula, self.order_table) if path]

    @property
    def writes_page(self) -> bool:
        return bool(self.report or self.export)

    def check(self, inputs: Iterable[Path | None], *more_outputs: Path | None) -> None:
        inputs = list(inputs)
        check_outputs([*self.outputs, *more_outputs], inputs)
        check_export(self.export, [*inputs, *self.outputs, *more_outputs])
        check_suffix(self.save, "json")
        check_suffix(self.order_table, "csv")
        check_suffix(self.report, "html")
        if self.formula and self.formula.suffix.lower() != ".xlsx":
            raise InputError(f"{self.formula} would be a workbook. Give it a name that ends in .xlsx.")

    def write(self, panel: "Panel", sections: list[Section], title: str) -> None:
        if panel.features:
            self._write_panel(panel)
        elif self.save or self.formula or self.order_table:
            note("No feature was chosen, so no file of the panel was written.")
        write_page(sections, title, self.report, self.export)

    def _write_panel(self, panel: "Panel") -> None:
        if self.save:
            panel.save(self.save)
            note(f"Wrote {self.save}.")
        if self.formula:
            from kofn.report.formula import write_formula

            write_formula(panel, self.formula)
            note(f"Wrote {self.formula}.")
        if self.order_table:
            from kofn.report.costs import order_table
            from kofn.report.predictions import write_csv

            write_csv(order_table(panel), self.order_table)
            note(f"Wrote {self.order_table}.")
