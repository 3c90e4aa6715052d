"""The options that name the data."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kofn.cli.measurement import Measurement, stated_kinds
from kofn.cli.output import note
from kofn.errors import InputError
from kofn.runtime.wording import options_renamed

if TYPE_CHECKING:
    from kofn.dataset.dataset import Dataset

_OF_FIRST_COHORT = ("samples_in", "min_coverage", "modality_bins", "cohort")


def _column(text: str, *flags: str) -> Any:
    return Option(*flags, metavar="COLUMN", help=text)


@dataclass(kw_only=True)
class FileOptions:
    """How to read a file. Here and in `DataOptions`, each field is the library's keyword of that name."""

    id_column: Annotated[str | None, _column("The column of sample ids.", "--id")] = None
    samples_in: Annotated[
        list[str] | None, Option(metavar="rows|columns", help="Once for all data files, or once for each.")
    ] = None
    ignore: Annotated[list[str] | None, _column("A column that is no feature; repeatable.")] = None
    layer: Annotated[
        str | None, Option(help="Which of a file's matrices or quantities, such as raw, TPM or genus.")
    ] = None
    sheet: Annotated[str | None, Option(help="For a workbook.", show_default="the first with a table")] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="Where the numbers do not show it.")] = None
    annotation: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="A GEO platform table, or a map of probes or transcripts to genes; repeatable.",
        ),
    ] = None


@dataclass
class DataOptions(FileOptions):
    data: Annotated[
        list[Path],
        Argument(help="Files or folders in any format that `kofn plugins` lists, as PATH or MODALITY=PATH."),
    ]
    target: Annotated[str | None, _column("The column that holds the label, or the time.")] = None
    event: Annotated[
        str | None, _column("For survival, with the time as target: the status, or STATUS=VALUE; or none.")
    ] = None
    follow_up: Annotated[str | None, _column("The time of last contact, if apart from the event's.")] = None
    labels: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A sample sheet or a CLS file; repeatable.")
    ] = None
    group: Annotated[str | None, _column("The column of sites or patients; never a feature.")] = None
    batch: Annotated[str | None, _column("The column of batches to correct for.")] = None
    adjust: Annotated[
        list[str] | None, _column("A covariate: in the model, but not among the k; repeatable.")
    ] = None
    cohort: Annotated[str | None, _column("The column of cohorts, where one table holds several.")] = None
    categorical: Annotated[list[str] | None, _column("A feature of unordered categories; repeatable.")] = None
    cls_order: Annotated[
        str | None, Option(metavar="number|appearance", help="Which class a CLS file's 0 is, where in doubt.")
    ] = None
    measurement: Measurement = None
    counts: Annotated[
        str,
        Option(metavar="auto|deseq2|total|no", help="Whether there are raw counts, and how to scale them."),
    ] = "auto"
    min_coverage: Annotated[
        int | None,
        Option(
            help="The fewest genes with over 10 counts in a sample.", show_default="5000 for bulk RNA-seq"
        ),
    ] = None
    modality_bins: Annotated[
        list[str] | None, Option(metavar="NAME=N", help="The bins of one file's features; repeatable.")
    ] = None

    def __post_init__(self) -> None:
        self._features: Any = []

    @property
    def files(self) -> list[Path]:
        from kofn.io.sources import named_files

        return [*map(Path, named_files(self.data).values()), *(self.labels or ()), *(self.annotation or ())]

    def load(self, bins: int = 5) -> "Dataset":
        """Read the data, and say what was read. `bins` is for the modalities that have none of their own."""
        from kofn.io.loading import load_dataset

        dataset = load_dataset(self.data, **self.keywords(), bins=bins)
        _announce(dataset)
        self._features = dataset.feature_facts
        return dataset

    def load_external(
        self, paths: Sequence[Path], labels: Any = None, measurement: Any = None
    ) -> dict[str, "Dataset"]:
        """Read further labelled cohorts with the same target. Each one's layout and scale may be its own."""
        from kofn.io.loading import load_cohorts

        keywords = self.keywords()
        keywords.update(dict.fromkeys(_OF_FIRST_COHORT))
        keywords.update(labels=labels, measurement=measurement, features=self._features)
        with options_renamed(labels="external_labels", measurement="external_measurement"):
            cohorts = load_cohorts(paths, **keywords)
        for cohort in cohorts.values():
            _announce(cohort)
        return cohorts

    def keywords(self) -> dict[str, Any]:
        """The options as `kofn.load_dataset` takes them."""
        given = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "data"}
        parsed = {"measurement": stated_kinds(self.measurement), "modality_bins": self._bins_by_modality()}
        return given | parsed

    def _bins_by_modality(self) -> dict[str, int]:
        pairs = [flag.rpartition("=") for flag in self.modality_bins or ()]
        if not all(name and count.isdecimal() for name, _, count in pairs):
            raise InputError(f"--modality-bins takes NAME=N, such as rna=3; got {self.modality_bins}.")
        return {name: int(count) for name, _, count in pairs}


def _announce(dataset: "Dataset") -> None:
    for line in dataset.notes:
        note(line)
