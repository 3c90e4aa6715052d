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


Event = Annotated[
    str | None,
    _column(
        "For survival: the column that says who had the event. COLUMN=VALUE says which value is the event. "
        "With none, the time is an ordinary number."
    ),
]
FollowUp = Annotated[str | None, _column("For survival: the time of last contact, if it has its own column.")]
Entry = Annotated[
    str | None,
    _column("For survival: when each sample came under observation. With none, all did at time 0."),
]
Competing = Annotated[
    str | None, Option(metavar="VALUES", help="The values in the --event column that are competing events.")
]
Order = Annotated[str | None, Option(metavar="A,B,C", help="An ordinal outcome's levels, low to high.")]
Match = Annotated[str | None, _column("The column of pairs or matched sets of cases and controls.")]
Labels = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A sample sheet or CLS file with the outcome; repeatable.")
]


@dataclass(kw_only=True)
class FileOptions:
    """How to read a file. Here and in `DataOptions`, each field is the library's keyword of that name."""

    id_column: Annotated[str | None, _column("The column of sample ids.", "--id")] = None
    samples_in: Annotated[
        list[str] | None,
        Option(metavar="rows|columns", help="Where the samples are. Give it once, or once for each file."),
    ] = None
    ignore: Annotated[list[str] | None, _column("A column to leave out; repeatable.")] = None
    layer: Annotated[
        str | None, Option(help="What to read where a file offers several, such as raw, TPM or genus.")
    ] = None
    sheet: Annotated[
        str | None, Option(help="The sheet of a workbook to read.", show_default="the first with a table")
    ] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if kofn asks for it.")] = (
        None
    )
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
        Argument(help="Data files or folders. NAME=PATH names one, as in rna=counts.tsv."),
    ]
    target: Annotated[
        str | None, _column("The column of the outcome: a class, a number or a survival time.")
    ] = None
    event: Event = None
    follow_up: FollowUp = None
    entry: Entry = None
    competing: Competing = None
    order: Order = None
    match: Match = None
    labels: Labels = None
    group: Annotated[str | None, _column("The column of patients or sites. Each stays within one fold.")] = (
        None
    )
    batch: Annotated[str | None, _column("The column of batches to correct for.")] = None
    adjust: Annotated[
        list[str] | None,
        _column("A covariate to adjust for, such as age. It is not one of the k; repeatable."),
    ] = None
    cohort: Annotated[str | None, _column("The column of cohorts, where one table holds several.")] = None
    categorical: Annotated[
        list[str] | None, _column("Use this column as a feature with categories; repeatable.")
    ] = None
    cls_order: Annotated[
        str | None,
        Option(
            metavar="number|appearance",
            help="How a CLS file's 0 and 1 match its class names: by number (GenePattern) or by order of "
            "appearance (GSEA).",
        ),
    ] = None
    measurement: Measurement = None
    counts: Annotated[
        str,
        Option(
            metavar="auto|deseq2|total|no",
            help="How to scale raw counts: by DESeq2 size factors or by totals. no means that the values "
            "are not counts.",
        ),
    ] = "auto"
    min_coverage: Annotated[
        int | None,
        Option(
            help="Drop samples in which fewer genes than this have over 10 counts.",
            show_default="5000 for bulk RNA-seq",
        ),
    ] = None
    modality_bins: Annotated[
        list[str] | None,
        Option(metavar="NAME=N", help="How many bins to use for one file's features; repeatable."),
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
        announced(dataset)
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
            announced(cohort)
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


def announced(samples: Any) -> Any:
    """Say how the samples were read, and return them."""
    for line in samples.notes:
        note(line)
    return samples
