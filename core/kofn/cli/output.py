"""Results go to standard output, and everything else to standard error."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kofn.report.text import as_data, as_text
from kofn.runtime.progress import Progress
from kofn.runtime.sections import Section
from kofn.runtime.wording import printable

if TYPE_CHECKING:
    from kofn.dataset.dataset import Dataset
    from kofn.selection.selecting import Selector
    from kofn.targets.target import Target

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Also print the solver's proof and every table.")]


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def audited(dataset: "Dataset", selector: "Selector") -> "Dataset":
    """Say what the audit found before the long work starts."""
    with Progress("Checking for leaks"):
        dataset = selector.audit(dataset)
    for finding in dataset.findings or ():
        note(finding.message)
    return dataset


def note_target(target: "Target | None") -> None:
    if target is not None and target.kind != "classes":  # The account of the import lists classes.
        note(target.describe())


def show(text: str, data: dict[str, Any], as_json: bool) -> None:
    print(_strict_json(data) if as_json else printable(text))


def show_sections(sections: list[Section], as_json: bool, is_verbose: bool = True) -> None:
    show(as_text(sections, is_verbose), as_data(sections), as_json)


def _strict_json(data: dict[str, Any]) -> str:
    """JSON has no NaN or infinity, so they become null."""
    return json.dumps(json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None))


def _plain(value: Any) -> Any:
    """A plugin's details may hold NumPy values."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
