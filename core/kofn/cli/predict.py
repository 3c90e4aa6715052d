"""`kofn predict`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kofn.cli.data_options import FileOptions
from kofn.cli.fit_options import Prevalence, check_suffix
from kofn.cli.measurement import Measurement, stated_kinds
from kofn.cli.output import AsJson, note, show
from kofn.runtime.files import check_output

if TYPE_CHECKING:
    from kofn.io.samples import Samples
    from kofn.panel.panel import Panel


@dataclass
class SampleOptions(FileOptions):
    slides: Annotated[Path | None, Option(metavar="FILE", help="A table of each slide's patient.")] = None

    def load(self, paths: list[Path], panel: "Panel") -> "Samples":
        from kofn.io.samples import load_samples

        fitted = panel.stored.preprocessing
        samples = load_samples(
            paths,
            features=panel.feature_facts,
            batch=fitted.batch_column,
            categorical=[*fitted.encoding.categories, *panel.covariates],  # As text, from any file.
            **vars(self),
        )
        for line in samples.notes:
            note(line)
        return samples


def predict(
    panel_file: Annotated[Path, Argument(metavar="PANEL", help="A file that --save wrote.")],
    data: Annotated[list[Path], Argument(help="The samples, in any format that `select` reads.")],
    reading: SampleOptions,
    calibrate: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="An unlabelled cohort on the samples' scale, if that is not the panel's."
        ),
    ] = None,
    mixed: Annotated[bool, Option("--mixed", help="That cohort is known to hold all the classes.")] = False,
    like: Annotated[
        str | None, Option(metavar="COHORT", help="The panel's cohort that these samples were measured as.")
    ] = None,
    times: Annotated[
        list[str] | None,
        Option(metavar="T,T", help="For survival: when to give the chance of it, as in 12,60."),
    ] = None,
    measurement: Measurement = None,
    prevalence: Prevalence = None,
    output: Annotated[Path | None, Option("--output", "--out", metavar="FILE", help="Write a CSV.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score new samples with a saved panel."""
    from kofn.io.sources import named_files
    from kofn.panel.panel import load_panel
    from kofn.report.predictions import predictions_json, predictions_text, write_predictions

    if output:
        tables = [Path(path) for paths in (data, calibrate) if paths for path in named_files(paths).values()]
        check_output(output, [panel_file, reading.slides, *(reading.annotation or ()), *tables])
        check_suffix(output, "csv")
    panel = load_panel(panel_file)
    classifier = panel.stored.classifier.for_population(prevalence=prevalence)
    panel = replace(panel, stored=panel.stored.model_copy(update={"classifier": classifier}))
    samples, reference = reading.load(data, panel), None
    if calibrate:
        note("\nThe reference cohort:")
        reference = reading.load(calibrate, panel).X
    at = ",".join(times).replace(",", " ").split() if times else None
    predictions = panel.predict(
        samples.X,
        calibrate=reference,
        mixed=mixed,
        like=like,
        batches=samples.batches,
        times=at,
        measurement=stated_kinds(measurement),
    )
    if output:  # Before anything is printed, since the reader of a pipe may leave early.
        write_predictions(predictions, output)
    for line in (*predictions.notes, *panel.stored.classifier.describe()):
        note(line)
    if output:
        note(f"Wrote {output}.")
    show(predictions_text(predictions, panel), predictions_json(predictions, panel), as_json)
