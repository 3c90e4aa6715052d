"""`kofn evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kofn.cli.data_options import DataOptions
from kofn.cli.fit_options import FitOptions, Mixed, PredictionsFile, Scheduler, check_suffix, write_tested
from kofn.cli.measurement import stated_kinds
from kofn.cli.next_steps import next_steps
from kofn.cli.output import AsJson, Verbose, audited, note, note_target, show_sections
from kofn.cli.search_options import PanelOptions, RunOptions
from kofn.errors import InputError

if TYPE_CHECKING:
    from kofn.dataset.dataset import Dataset

_BASELINES = (
    "all-features, random, mutual-information, extra-trees, mifs-nd, mrmr, jmi, lasso; for survival, "
    "all-features, random, univariate-cox, lasso-cox; lasso-conditional with --match; "
    "lasso-ordinal with --order"
)


@dataclass
class ValidationOptions:
    folds: Annotated[int, Option(help="Folds of the cross-validation.")] = 5
    repeats: Annotated[int, Option(help="How many times to repeat it with new folds.")] = 1
    baselines: Annotated[
        str, Option(metavar="NAMES", help=f"Selectors to compare with: all, none, or some of {_BASELINES}.")
    ] = "all"
    sweep: Annotated[
        str | None,
        Option(
            metavar="SIZES",
            help="Other panel sizes to test, as in 2,5,20 or 1-8, or none. With --budget, other budgets.",
            show_default="a few",
        ),
    ] = None
    permutations: Annotated[int, Option(help="How many shuffles for a permutation test.")] = 0

    def sizes(self, are_budgets: bool) -> list[float] | None:
        if self.sweep is None:
            return None
        spans = [] if self.sweep.lower() == "none" else self.sweep.replace(",", " ").split()
        if are_budgets:
            try:
                return list(map(float, spans))
            except ValueError:
                raise InputError(f"--sweep takes budgets such as 10,25.5,80; got {self.sweep!r}.") from None
        ends = [span.split("-") for span in spans]
        if not all(len(pair) <= 2 and all(end.isdecimal() and len(end) < 7 for end in pair) for pair in ends):
            raise InputError(f"--sweep takes sizes such as 2,5,20 or 1-8, or none; got {self.sweep!r}.")
        bounds = [sorted(map(int, pair)) for pair in ends]
        return [k for pair in bounds for k in range(pair[0], pair[-1] + 1)]


@dataclass
class ExternalOptions:
    external: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A second cohort to test on. Repeat it for more cohorts or modalities."),
    ] = None
    external_labels: Annotated[
        list[Path] | None, Option(metavar="FILE", help="As --labels, for the --external files.")
    ] = None
    external_measurement: Annotated[
        list[str] | None, Option(metavar="KIND", help="As --measurement, for the --external files.")
    ] = None
    align: Annotated[
        bool, Option(help="Bring the external values to the first cohort's scale. No label is used.")
    ] = True
    mixed: Mixed = False

    @property
    def files(self) -> list[Path]:
        from kofn.io.sources import named_files

        if self.external_labels and not self.external:
            raise InputError("--external-labels needs the cohort itself, with --external.")
        if not self.external:
            return []
        return [*map(Path, named_files(self.external).values()), *(self.external_labels or ())]

    def load(self, source: DataOptions) -> "Dataset | dict[str, Dataset] | None":
        if not self.external:
            return None
        note("\nTo test on:")
        measurement = stated_kinds(self.external_measurement)
        cohorts = source.load_external(self.external, self.external_labels, measurement)
        return cohorts if len(cohorts) > 1 else next(iter(cohorts.values()))


def evaluate(
    source: DataOptions,
    panel: PanelOptions,
    run: RunOptions,
    how: ValidationOptions,
    second: ExternalOptions,
    fit: FitOptions,
    predictions: PredictionsFile = None,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Choose a panel and test it on held-out samples. Other selectors are shown beside it."""
    import kofn
    from kofn.report.study import Study

    fit.check([*source.files, *second.files, *panel.files], predictions)
    check_suffix(predictions, "csv")
    selector = panel.selector(run)
    protocol: dict[str, Any] = vars(how) | {"sweep": how.sizes(panel.budget is not None)}
    with kofn.use_threads(run.jobs), kofn.use_scheduler(scheduler):
        evaluation = kofn.evaluate(
            audited(source.load(panel.bins), selector),
            selector=selector,
            external=second.load(source),
            align=second.align,
            mixed=second.mixed,
            **fit.model,
            **protocol,
        )
    write_tested(evaluation.validation, predictions)
    study = Study.of(evaluation)
    sections = study.sections(for_page=fit.writes_page)
    fit.write(evaluation.panel, sections, study.title)
    note_target(evaluation.selection.target)
    show_sections([*sections, next_steps(study, fit, verbose)], as_json, verbose)
