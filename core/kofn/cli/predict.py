"""`kofn predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kofn.cli.fit_options import Prevalence, check_outputs, check_suffix
from kofn.cli.output import AsJson, note, show
from kofn.cli.saved_panel import PanelFile, SampleOptions, ScaleOptions


def predict(
    panel_file: PanelFile,
    reading: SampleOptions,
    scale: ScaleOptions,
    slides: Annotated[
        Path | None, Option(metavar="FILE", help="A table that gives each slide's patient.")
    ] = None,
    times: Annotated[
        list[str] | None,
        Option(metavar="T,T", help="The times at which to give the chance of survival, as in 12,60."),
    ] = None,
    prevalence: Prevalence = None,
    output: Annotated[
        Path | None, Option("--output", "--out", metavar="FILE", help="Write the predictions as CSV.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score new samples with a saved panel."""
    from kofn.panel.panel import load_panel
    from kofn.report.predictions import predictions_json, predictions_text, write_predictions

    check_outputs([output], [panel_file, slides, *reading.files(scale.calibrate)])
    check_suffix(output, "csv")
    panel = load_panel(panel_file)
    panel = panel.with_predictor(panel.predictor.for_population(prevalence=prevalence))
    samples = reading.unlabelled(reading.data, panel, slides)
    at = ",".join(times).replace(",", " ").split() if times else None
    predictions = panel.predict(samples, times=at, **scale.keywords(reading, panel, slides))
    if output:  # Before anything is printed, since the reader of a pipe may leave early.
        write_predictions(predictions, output)
    for line in (*predictions.notes, *panel.predictor.describe()):
        note(line)
    if output:
        note(f"Wrote {output}.")
    show(predictions_text(predictions, panel), predictions_json(predictions, panel), as_json)
