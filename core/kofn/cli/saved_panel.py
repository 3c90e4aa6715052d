"""The options of the commands that start from a saved panel."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kofn.cli.data_options import Competing, Entry, FileOptions, Match, Order
from kofn.cli.fit_options import Mixed
from kofn.cli.measurement import Measurement, stated_kinds
from kofn.cli.output import note

if TYPE_CHECKING:
    from kofn.dataset.dataset import Dataset
    from kofn.io.samples import Samples
    from kofn.panel.panel import Panel

PanelFile = Annotated[Path, Argument(metavar="PANEL", help="A file that --save wrote.")]


@dataclass
class SampleOptions(FileOptions):
    data: Annotated[list[Path], Argument(help="The samples, in any format that `select` reads.")]
    measurement: Measurement = None

    def files(self, *more: list[Path] | None) -> list[Path]:
        """Every input, with these further data files."""
        from kofn.io.sources import named_files

        tables = [Path(path) for paths in (self.data, *more) if paths for path in named_files(paths).values()]
        return [*tables, *(self.annotation or ())]

    def unlabelled(self, paths: list[Path], panel: "Panel", slides: Path | None = None) -> "Samples":
        from kofn.io.samples import load_samples

        return _announced(load_samples(paths, slides=slides, **self._keywords(panel)))

    def _keywords(self, panel: "Panel") -> dict[str, Any]:
        scale = panel.stored.preprocessing
        return {field.name: getattr(self, field.name) for field in fields(FileOptions)} | {
            "features": panel.feature_facts,
            "batch": scale.batch_column,
            "categorical": [*scale.encoding.categories, *panel.covariates],  # As text, from any file.
        }


@dataclass
class LabelledOptions(SampleOptions):
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The label, or the time.", show_default="the panel's")
    ] = None
    event: Annotated[
        str | None, Option(metavar="COLUMN", help="For survival: the status, or STATUS=VALUE.")
    ] = None
    follow_up: Annotated[
        str | None, Option(metavar="COLUMN", help="The time of last contact, if apart from the event's.")
    ] = None
    entry: Entry = None
    competing: Competing = None
    order: Order = None
    match: Match = None
    labels: Annotated[list[Path] | None, Option(metavar="FILE", help="A sample sheet; repeatable.")] = None
    group: Annotated[str | None, Option(metavar="COLUMN", help="The column of sites or patients.")] = None

    def labelled(self, panel: "Panel") -> "Dataset":
        from kofn.io.loading import load_dataset

        keywords: dict[str, Any] = self._keywords(panel) | {
            "target": self.target or panel.stored.input.target,
            "categorical": list(panel.stored.preprocessing.encoding.categories),
            "adjust": panel.stored.covariates.as_stated() if panel.stored.covariates else (),
            "measurement": stated_kinds(self.measurement),
        }
        is_survival = panel.stored.classifier.target == "survival"
        dataset = load_dataset(
            self.data,
            event=self.event or (None if is_survival else "none"),
            entry=self.entry,
            competing=self.competing,
            order=self.order,
            match=self.match or getattr(panel.predictor, "match", None),
            follow_up=self.follow_up,
            labels=self.labels,
            group=self.group,
            **keywords,
        )
        return _announced(dataset)


@dataclass
class ScaleOptions:
    """How the samples come to the panel's scale."""

    calibrate: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="A cohort on the samples' scale, if that is not the panel's. No label is used.",
        ),
    ] = None
    mixed: Mixed = False
    like: Annotated[
        str | None, Option(metavar="COHORT", help="The panel's cohort that these samples were measured as.")
    ] = None

    def keywords(self, reading: SampleOptions, panel: "Panel", slides: Path | None = None) -> dict[str, Any]:
        """Those of `Panel.predict`, with the reference cohort read."""
        keywords = {"mixed": self.mixed, "like": self.like, "measurement": stated_kinds(reading.measurement)}
        if not self.calibrate:
            return keywords
        note("\nThe reference cohort:")
        return keywords | {"calibrate": reading.unlabelled(self.calibrate, panel, slides)}


def _announced(samples: Any) -> Any:
    for line in samples.notes:
        note(line)
    return samples
