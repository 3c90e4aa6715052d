"""`kofn validate`."""

from kofn.cli.fit_options import (
    ExportFolder,
    Positive,
    PredictionsFile,
    Prevalence,
    ReportFile,
    check_export,
    check_outputs,
    check_suffix,
    write_page,
    write_tested,
)
from kofn.cli.output import AsJson, show_sections
from kofn.cli.saved_panel import LabelledOptions, PanelFile, ScaleOptions


def validate(
    panel_file: PanelFile,
    reading: LabelledOptions,
    scale: ScaleOptions,
    positive: Positive = None,
    prevalence: Prevalence = None,
    predictions: PredictionsFile = None,
    report: ReportFile = None,
    export: ExportFolder = None,
    as_json: AsJson = False,
) -> None:
    """Test a saved panel on labelled samples, with nothing refitted."""
    import kofn
    from kofn.report.validation import saved_panel_sections

    inputs = [panel_file, *reading.files(scale.calibrate), *(reading.labels or ())]
    check_outputs([predictions, report], inputs)
    check_export(export, [*inputs, predictions, report])
    check_suffix(predictions, "csv")
    check_suffix(report, "html")
    panel = kofn.load_panel(panel_file)
    dataset = reading.labelled(panel)
    options = scale.keywords(reading, panel)
    validation = kofn.validate(panel, dataset, positive=positive, prevalence=prevalence, **options)
    write_tested(validation, predictions)
    sections = saved_panel_sections(validation, panel.features)
    write_page(sections, f"A test of {panel_file.name}", report, export)
    show_sections(sections, as_json)
