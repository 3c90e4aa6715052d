"""The report of `kofn select` and `kofn evaluate`, as one list of sections."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kofn.errors import InputError
from kofn.evaluation.null_check import check_against_null
from kofn.evaluation.pooling import PooledValidation
from kofn.evaluation.results import Evaluation
from kofn.evaluation.validation import Validation
from kofn.evaluation.verdict import Verdict
from kofn.panel.panel import Panel
from kofn.panel.procedure import Procedure
from kofn.panel.training import Training
from kofn.report.costs import cost_sections
from kofn.report.coverage import coverage_section
from kofn.report.effects import statistics_of
from kofn.report.evaluation import evaluation_sections
from kofn.report.markers import choice_section, markers_section, together_section, were_given
from kofn.report.methods import methods_sections
from kofn.report.panel import model_sections, provenance_section, values_section
from kofn.report.participants import participants_sections
from kofn.report.validation import (
    account_section,
    added_value_data,
    headline_section,
    pooled_sections,
    saved_panel_sections,
    verdict_section,
)
from kofn.runtime.checks import as_list
from kofn.runtime.sections import Paragraph, Section
from kofn.runtime.wording import counted, listed
from kofn.targets.target import Label

Result = Evaluation | Panel | Validation

_NO_NAMES = ("y", "label", "class", "target")
# The usual rule of thumb (Peduzzi 1996).
_EVENTS_PER_TERM = 10


@dataclass(frozen=True)
class Study:
    """What a run found. A selection that nobody asked to save has no `panel`.

    Attributes:
        positive: The class that the markers' effects are for, if one was named.
    """

    training: Training
    verdict: Verdict | None
    panel: Panel | None = None
    evaluation: Evaluation | None = None
    positive: Label | None = None

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        panel = evaluation.panel
        assert panel.training is not None
        return cls(panel.training, evaluation.verdict, panel, evaluation, panel.predictor.positive)

    @property
    def title(self) -> str:
        title = f"A panel of {counted(len(self.training.selection.names), 'feature')}"
        target = str(self.training.dataset.y.name or "y")
        return title if target.lower() in _NO_NAMES else f"{title} for {target}"

    def sections(self, for_page: bool = True) -> list[Section]:
        """Without `for_page`, those that only a page shows are not worked out."""
        training = self.training
        if not training.selection.names:
            return self._without_features()
        sections = [self._verdict(), self._summary(), self._findings()]
        if self.evaluation:
            sections.append(headline_section(self.evaluation.validation))
        sections += [markers_section(training, self.positive), self._too_few_events()]
        if for_page and self.panel and not self.panel.predictor.sections():  # Else it has its own such table.
            sections.append(together_section(training, self.positive))
        sections += [*cost_sections(training, self.evaluation), coverage_section(training, self.evaluation)]
        sections += participants_sections(training, for_page)
        if for_page:
            sections += [
                values_section(training),
                account_section("How they were read", training.dataset.notes),
            ]
        if self.evaluation:
            sections += evaluation_sections(self.evaluation)
        sections.append(choice_section(training))
        if self.panel:
            sections += model_sections(self.panel)
        if self.panel and for_page:
            sections += [*methods_sections(self.panel, self.evaluation), provenance_section(self.panel)]
        return sections

    def _without_features(self) -> list[Section]:
        """What k="auto" has to say where it finds nothing."""
        training = self.training
        words = f"No feature was chosen. {training.search.scope.note}"
        sections = [verdict_section(Verdict("chance", words)), choice_section(training), self._summary()]
        sections += cost_sections(training, None)
        return [sections[0], self._findings(), *(Section("", data=each.data) for each in sections[1:])]

    def _verdict(self) -> Section:
        if self.verdict:
            return verdict_section(self.verdict)
        search = self.training.search
        words = "This panel has not been tested on other samples."
        if search.table.target is not None and len(search.included) < len(self.training.selection.names):
            words = "This panel shows a signal in its own samples, but has not been tested on others."
        return Section("", [Paragraph(words, "lead")], {"verdict": None}, is_brief=True)

    def _findings(self) -> Section:
        """The terminal has shown them already, before the long work."""
        findings = self.training.dataset.findings or ()
        blocks = [Paragraph(finding.message, "warning") for finding in findings]
        blocks = blocks or [Paragraph("The audit found no leak.", "aside")]
        return Section("", blocks, {"findings": [finding.record() for finding in findings]}, on_screen=False)

    def _summary(self) -> Section:
        dataset = self.training.dataset
        samples = f"{counted(len(dataset.X), 'sample')} ({listed(outcome_counts(self.training), 4)})"
        words = f"The panel was chosen from {counted(dataset.X.shape[1], 'feature')} in {samples}."
        if were_given(self.training):
            words = f"The panel's features were given, and its model was fitted to {samples}."
        sizes = {} if dataset.cohorts is None else dataset.cohorts.value_counts(sort=False).to_dict()
        covariates = [] if dataset.covariates is None else dataset.covariates.columns
        data = {
            "cohorts": {name: {"n_samples": size} for name, size in sizes.items()} or None,
            **added_value_data(covariates, self.verdict.added_value if self.verdict else {}),
        }
        return Section("", [Paragraph(words)], data, is_brief=True)

    def _too_few_events(self) -> Section:
        training = self.training
        events, what = statistics_of(training).events()
        covariates = training.dataset.covariate_design()
        n_terms = len(training.selection.names) + (0 if covariates is None else covariates.shape[1])
        data = {"events_per_term": events / n_terms}
        if events >= _EVENTS_PER_TERM * n_terms:
            return Section("", data=data)
        words = (
            f"Too few events: {events:,} {what} for {counted(n_terms, 'term')} in the model. The usual "
            f"minimum is {_EVENTS_PER_TERM} for each term. Other samples would give other markers and "
            "effects."
        )
        return Section("", [Paragraph(words, "warning")], data, is_brief=True)


def outcome_counts(training: Training) -> list[str]:
    groups = statistics_of(training).outcome_groups()
    return [f"{name}: {members.sum():,}" for name, members in groups.items()]


def write_report(result: Result, path: str | os.PathLike[str], *, command: str = "") -> None:
    """Write what `evaluate`, `fit_panel` or `validate` returned as one HTML file that needs no network.

    Args:
        result: An evaluation, a panel that was fitted in this process, or a validation.
        path: The file to write.
        command: What repeats the run, to be shown on the page.

    Raises:
        InputError: The panel was loaded from a file, or `path` cannot be written.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> kofn.write_report(kofn.fit_panel(*load_wine(return_X_y=True), k=2), "wine.html")
    """
    from kofn.report.html import write_sections  # Matplotlib takes a second to import.

    write_sections(*_sections_and_title(result), path, command)


def export_report(
    result: Result, folder: str | os.PathLike[str], *, formats: str | Sequence[str] = ("svg", "pdf")
) -> None:
    """Write each figure and table of the report as a file, with their captions and the methods as text.

    Args:
        result: As for `write_report`.
        folder: It is made if need be. Files of the same names are replaced, and others stay.
        formats: Those of the figures. Tables are CSV.

    Raises:
        InputError: As for `write_report`, or a format is unknown.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> kofn.export_report(kofn.fit_panel(*load_wine(return_X_y=True), k=2), "paper", formats="svg")
        >>> len(pd.read_csv("paper/table-the-panel.csv"))
        2
    """
    from kofn.report.export import export_sections

    export_sections(_sections_and_title(result)[0], Path(folder), as_list(formats))


def _sections_and_title(result: Result) -> tuple[list[Section], str]:
    if isinstance(result, PooledValidation):
        return [verdict_section(result.verdict), *pooled_sections(result)], "A test of a panel"
    if isinstance(result, Validation):
        return saved_panel_sections(result), "A test of a panel"
    if isinstance(result, Evaluation):
        study = Study.of(result)
    elif result.training is None:
        raise InputError("A saved panel does not hold its samples. Write the report where it is fitted.")
    else:
        model = Procedure(selector=result.training.chooser, classifier=result.stored.classifier.kind)
        verdict = check_against_null(model, result.training)
        study = Study(result.training, verdict, result, positive=result.predictor.positive)
    return study.sections(), study.title
