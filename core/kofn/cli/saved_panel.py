"""The options of the commands that start from a saved panel."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kofn.cli.data_options import (
    Competing,
    Entry,
    Event,
    FileOptions,
    FollowUp,
    Labels,
    Match,
    Order,
    announced,
)
from kofn.cli.fit_options import Mixed
from kofn.cli.measurement import Measurement, stated_kinds
from kofn.cli.output import note
from kofn.runtime.wording import option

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

        return announced(load_samples(paths, slides=slides, **self._keywords(panel)))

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
        str | None, Option(metavar="COLUMN", help="The column of the outcome.", show_default="the panel's")
    ] = None
    event: Event = None
    follow_up: FollowUp = None
    entry: Entry = None
    competing: Competing = None
    order: Order = None
    match: Match = None
    labels: Labels = None
    group: Annotated[str | None, Option(metavar="COLUMN", help="The column of sites or patients.")] = None

    def labelled(self, panel: "Panel") -> "Dataset":
        from kofn.io.loading import load_dataset

        keywords: dict[str, Any] = self._keywords(panel) | {
            "target": self.target or panel.stored.input.target,
            "categorical": list(panel.stored.preprocessing.encoding.categories),
            "adjust": panel.stored.covariates.as_stated() if panel.stored.covariates else (),
            "measurement": stated_kinds(self.measurement),
        }
        dataset = load_dataset(
            self.data,
            order=self.order,
            match=self.match or getattr(panel.predictor, "match", None),
            labels=self.labels,
            group=self.group,
            **self._survival_options(panel),
            **keywords,
        )
        return announced(dataset)

    def _survival_options(self, panel: "Panel") -> dict[str, Any]:
        """Those that were given, and else the panel's, since a forgotten one would bias every figure."""
        from kofn.runtime.checks import as_list

        names = ("event", "follow_up", "entry", "competing")
        given = {name: getattr(self, name) for name in names if getattr(self, name)}
        if panel.stored.classifier.target != "survival":
            return {"event": "none"} | given
        trained = panel.stored.input
        kept = {name: value for name, value in trained.survival_options.items() if name not in given}
        has_other_time = self.target not in (None, trained.target)
        has_other_status = self.event not in (None, trained.survival_options.get("event"))
        # The file then has its own coding, so only the design carries over.
        if has_other_time or has_other_status:
            kept = {name: value for name, value in kept.items() if name == "entry"}
        if kept:
            flags = " ".join(option(name, ",".join(as_list(value))) for name, value in kept.items())
            note(f"Reading the outcome as in training, with {flags}.")
        return kept | given


@dataclass
class ScaleOptions:
    """How the samples come to the panel's scale."""

    calibrate: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="For another platform or unit: a reference cohort of 20 or more samples that were measured "
            "as these were. It needs no labels.",
        ),
    ] = None
    mixed: Mixed = False
    like: Annotated[
        str | None,
        Option(metavar="COHORT", help="The training cohort whose assay and scale these samples share."),
    ] = None

    def keywords(self, reading: SampleOptions, panel: "Panel", slides: Path | None = None) -> dict[str, Any]:
        """Those of `Panel.predict`, with the reference cohort read."""
        keywords = {"mixed": self.mixed, "like": self.like, "measurement": stated_kinds(reading.measurement)}
        if not self.calibrate:
            return keywords
        note("\nThe reference cohort:")
        return keywords | {"calibrate": reading.unlabelled(self.calibrate, panel, slides)}
