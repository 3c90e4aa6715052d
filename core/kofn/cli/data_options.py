"""The options that name the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kofn.cli.output import note
from kofn.errors import InputError

if TYPE_CHECKING:
    from kofn.data.dataset import Dataset


def _column(text: str, *flags: str) -> Any:
    return Option(*flags, metavar="COLUMN", help=text)


@dataclass
class DataOptions:
    data: Annotated[
        list[Path],
        Argument(help="CSV, TSV, xlsx, Parquet, h5ad, GCT or GEO files, as FILE or MODALITY=FILE."),
    ]
    target: Annotated[str | None, _column("The column that holds the label.")] = None
    labels: Annotated[Path | None, Option(metavar="FILE", help="A table of labels, or a CLS file.")] = None
    group: Annotated[str | None, _column("The column of sites or patients; never a feature.")] = None
    batch: Annotated[str | None, _column("The column of batches to correct for.")] = None
    id_column: Annotated[str | None, _column("The column of sample ids.", "--id")] = None
    samples_in: Annotated[
        list[str] | None, Option(metavar="rows|columns", help="Once for all data files, or once for each.")
    ] = None
    categorical: Annotated[list[str] | None, _column("A feature of unordered categories; repeatable.")] = None
    ignore: Annotated[list[str] | None, _column("A column that is no feature; repeatable.")] = None
    layer: Annotated[str | None, Option(help="For h5ad: X, raw or a layer.", show_default="X")] = None
    sheet: Annotated[str | None, Option(help="For xlsx.", show_default="the first with a table")] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="Where the numbers do not show it.")] = None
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
        self._features: list[str] | None = None

    @property
    def files(self) -> list[Path]:
        from kofn.data.sources import named_files

        return [*map(Path, named_files(self.data).values()), *filter(None, [self.labels])]

    def load(self, bins: int = 5) -> "Dataset":
        """Read the data, and say what was read. `bins` is for the modalities that have none of their own."""
        dataset = self._read(
            self.data,
            self.labels,
            samples_in=self.samples_in,
            counts=self.counts,
            min_coverage=self.min_coverage,
            bins=bins,
            modality_bins=self._bins_by_modality(),
        )
        self._features = dataset.X.columns.tolist()
        return dataset

    def load_external(self, path: Path | Sequence[Path], labels: Path | None = None) -> "Dataset":
        """Read a second labelled cohort with the same target. Its layout and scale may be its own."""
        return self._read(path, labels, counts=self.counts, features=self._features or [])

    def _read(self, paths: Path | Sequence[Path], labels: Path | None, **options: Any) -> "Dataset":
        from kofn.data.loading import load_dataset

        dataset = load_dataset(
            paths,
            target=self.target,
            labels=labels,
            group=self.group,
            batch=self.batch,
            id_column=self.id_column,
            categorical=self.categorical or (),
            ignore=self.ignore or (),
            layer=self.layer,
            sheet=self.sheet,
            decimal=self.decimal,
            **options,
        )
        for line in dataset.notes:
            note(line)
        return dataset

    def _bins_by_modality(self) -> dict[str, int]:
        pairs = [flag.rpartition("=") for flag in self.modality_bins or ()]
        if not all(name and count.isdecimal() for name, _, count in pairs):
            raise InputError(f"--modality-bins takes NAME=N, such as rna=3; got {self.modality_bins}.")
        return {name: int(count) for name, _, count in pairs}
