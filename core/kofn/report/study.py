"""The report of `kofn select` and `kofn evaluate`, as one list of sections."""

import os
from dataclasses import dataclass
from typing import Self

from kofn.errors import InputError
from kofn.evaluation.null_check import check_against_null
from kofn.evaluation.results import Evaluation
from kofn.evaluation.verdict import Verdict
from kofn.panel.model import PanelModel
from kofn.panel.panel import Panel
from kofn.panel.training import Training
from kofn.report.evaluation import evaluation_sections
from kofn.report.methods import methods_paragraph
from kofn.report.panel import features_section, model_sections, provenance_section, samples_sections
from kofn.report.validation import account_section, added_value_data, headline_section, verdict_section
from kofn.runtime.sections import Paragraph, Section
from kofn.runtime.wording import counted

_NO_NAMES = ("y", "label", "class", "target")


@dataclass(frozen=True)
class Study:
    """What a run found. A selection that nobody asked to save has no `panel`."""

    training: Training
    verdict: Verdict | None
    panel: Panel | None = None
    evaluation: Evaluation | None = None

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        assert evaluation.panel.training is not None
        return cls(evaluation.panel.training, evaluation.verdict, evaluation.panel, evaluation)

    @property
    def title(self) -> str:
        title = f"A panel of {counted(len(self.training.selection.names), 'feature')}"
        target = str(self.training.dataset.y.name or "y")
        return title if target.lower() in _NO_NAMES else f"{title} for {target}"

    def sections(self) -> list[Section]:
        sections = [verdict_section(self.verdict), self._summary()]
        if self.evaluation:
            sections.append(headline_section(self.evaluation.validation))
        sections.append(features_section(self.training))
        if self.evaluation:
            sections += evaluation_sections(self.evaluation)
        if self.panel:
            methods = Paragraph(methods_paragraph(self.panel, self.evaluation))
            sections += [
                *model_sections(self.panel),
                Section("Methods", [methods], on_screen=False),
                *samples_sections(self.training),
                account_section("How the data was read", self.training.dataset.notes),
                provenance_section(self.panel),
            ]
        return sections

    def _summary(self) -> Section:
        """The terminal has shown the findings already, before the long work."""
        dataset = self.training.dataset
        findings = dataset.findings or ()
        words = [
            f"The panel was chosen from {counted(dataset.X.shape[1], 'feature')} of "
            f"{counted(len(dataset.X), 'sample')}."
        ]
        if not findings:
            words.append("The audit found no leak to mend.")
        if self.evaluation:
            words.append(f"These are its scores {self.evaluation.validation.where}.")
        else:
            words.append("It has not been tested on other samples; kofn evaluate does that.")
        blocks = [
            *(Paragraph(finding.message, "warning") for finding in findings),
            Paragraph(" ".join(words)),
        ]
        sizes = {} if dataset.cohorts is None else dataset.cohorts.value_counts(sort=False).to_dict()
        covariates = [] if dataset.covariates is None else dataset.covariates.columns
        data = {
            "findings": [finding.record() for finding in findings],
            "cohorts": {name: {"n_samples": size} for name, size in sizes.items()} or None,
            **added_value_data(covariates, self.verdict.added_value if self.verdict else {}),
        }
        return Section("", blocks, data, on_screen=False)


def write_report(result: Evaluation | Panel, path: str | os.PathLike[str], *, command: str = "") -> None:
    """Write what `evaluate` or `fit_panel` returned as one HTML file that needs no network.

    Args:
        result: An evaluation, or a panel that was fitted in this process.
        path: The file to write.
        command: What repeats the run, to be shown on the page.

    Raises:
        InputError: The panel was loaded from a file, or `path` cannot be written.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> kofn.write_report(kofn.fit_panel(*load_wine(return_X_y=True), k=2), "wine.html")
    """
    from kofn.report.html import write_sections  # Matplotlib takes a second to import.

    if isinstance(result, Evaluation):
        study = Study.of(result)
    elif result.training is None:
        raise InputError("A saved panel does not hold its samples. Write the report where it is fitted.")
    else:
        model = PanelModel(selector=result.training.chooser, classifier=result.stored.classifier.kind)
        study = Study(result.training, check_against_null(model, result.training), result)
    write_sections(study.sections(), study.title, path, command)
