"""Arithmetic in a spreadsheet's own syntax, one named step a line."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    """One line of a formula.

    Attributes:
        expression: In it, `{name}` stands for an earlier step and `{#3}` for the input at that place, and
            text has its braces doubled.
        meaning: What the line is, in a few words.
        series: The same name for many like lines, of which a reader needs only the first and the last.
    """

    name: str
    expression: str
    meaning: str = ""
    series: str = ""


@dataclass
class Formula:
    """Steps that lead from a sample's values, in the file's own units, to what `predict` gives it.

    Attributes:
        inputs: The columns that it reads.
        steps: In order.
        results: {a column of the predictions: the step that holds it}.
    """

    inputs: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places = {name: place for place, name in enumerate(self.inputs)}

    def cell(self, column: str) -> str:
        if column not in self._places:
            self._places[column] = len(self.inputs)
            self.inputs.append(column)
        return f"{{#{self._places[column]}}}"

    def add(self, name: str, expression: str, meaning: str = "", series: str = "") -> str:
        self.steps.append(Step(name, expression, meaning, series))
        return f"{{{name}}}"

    def add_series(self, name: str, expressions: Iterable[str], meaning: str) -> str:
        """Add like steps, and return their range."""
        added = [self.add(f"{name}_{i}", each, meaning, name) for i, each in enumerate(expressions, 1)]
        return f"{added[0]}:{added[-1]}"


def number(value: float) -> str:
    return f"{value + 0.0:.8G}"


def signed(value: float) -> str:
    """`value` as a term that follows another."""
    return f" {'-' if value < 0 else '+'} {number(abs(value))}"


def quoted(value: object) -> str:
    """`value` as a spreadsheet's text."""
    return '"' + str(value).replace('"', '""').replace("{", "{{").replace("}", "}}") + '"'
