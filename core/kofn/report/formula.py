"""A panel's formula as lines of text, and as a workbook that scores one sample."""

import os
from itertools import groupby

from kofn.panel.formula import formula_of
from kofn.panel.known_scales import share_one_scale
from kofn.panel.panel import Panel
from kofn.runtime.files import replacing
from kofn.targets.formula import Formula, Step

CAPTION = (
    "The formula, in a spreadsheet's syntax. [name] is that column's value in the file's own units. Unlike "
    "kofn predict, it does not check that a sample is on the panel's scale."
)
_MOST_OF_A_SERIES = 4


def formula_lines(panel: Panel) -> list[tuple[str, str, str]]:
    """(name, expression, meaning) for each step. A long series shows its first and its last."""
    formula = formula_of(panel.stored)
    names = _places(formula, [f"[{name}]" for name in formula.inputs], [step.name for step in formula.steps])

    def line(step: Step) -> tuple[str, str, str]:
        return step.name, step.expression.format_map(names), step.meaning

    lines = []
    for series, group in groupby(formula.steps, lambda step: step.series):
        steps = list(group)
        if series and len(steps) > _MOST_OF_A_SERIES:
            omitted = f"{len(steps) - 2:,} more like these, all in the workbook of the formula"
            lines += [line(steps[0]), ("...", "", omitted), line(steps[-1])]
        else:
            lines += map(line, steps)
    return lines


def formula_code(panel: Panel) -> list[str]:
    lines = formula_lines(panel)
    width = max(len(name) for name, _, _ in lines)
    shown = []
    for name, expression, meaning in lines:
        parts = [f"= {expression}" if expression else "", f"# {meaning}" if meaning else ""]
        shown.append(f"{name:<{width}} {'   '.join(filter(None, parts))}")
    return shown


def write_formula(panel: Panel, path: str | os.PathLike[str]) -> None:
    """Write an xlsx workbook that turns one sample's values into the panel's prediction.

    Its sheet "sample" takes the values, by name, and shows the results. The sheet "steps" does the sums.

    Args:
        panel: A fitted or loaded panel.
        path: The file, which is replaced.

    Raises:
        InputError: The file cannot be written.

    Example:
        >>> import tempfile
        >>> from kofn.report.formula import write_formula
        >>> panel = kofn.fit_panel([[0, 5], [1, 5], [8, 5], [9, 5]], list("aabb"), k=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_formula(panel, f"{folder}/formula.xlsx")
    """
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    formula, book = formula_of(panel.stored), Workbook()
    sample, steps = book.active, book.create_sheet("steps")
    sample.title = "sample"
    cells = _places(
        formula,
        [f"sample!B{row}" for row in range(2, len(formula.inputs) + 2)],
        [f"B{row}" for row in range(2, len(formula.steps) + 2)],
    )

    def put(sheet: object, address: str, content: str, is_formula: bool = False) -> None:
        cell = sheet[address]  # type: ignore[index]
        cell.value = ILLEGAL_CHARACTERS_RE.sub("?", f"={content}" if is_formula else content)
        cell.data_type = "f" if is_formula else "s"  # A name that starts with = stays text.

    sample.append(["column", "value", None, "result"])
    steps.append(["step", "value", "meaning"])
    for row, name in enumerate(formula.inputs, 2):
        put(sample, f"A{row}", name)
    for row, step in enumerate(formula.steps, 2):
        put(steps, f"A{row}", step.name)
        put(steps, f"B{row}", step.expression.format_map(cells), is_formula=True)
        put(steps, f"C{row}", step.meaning)
    # An empty sheet would show the result for a sample of training medians.
    is_filled = f"COUNTA(B2:B{len(panel.features) + 1}) > 0"
    for row, (title, name) in enumerate(formula.results.items(), 2):
        put(sample, f"D{row}", title)
        put(sample, f"E{row}", f'IF({is_filled}, steps!{cells[name]}, "")', is_formula=True)
    if not share_one_scale(panel.stored.cohorts, panel.features):
        put(sample, "G1", f"For samples that were measured as the cohort {panel.stored.cohorts[0].name} was.")
    for sheet in (sample, steps):
        for cell in sheet[1]:
            cell.font = Font(bold=True)
        for column in "ABDE":
            sheet.column_dimensions[column].width = 22
    with replacing(path) as scratch:
        book.save(scratch)


def _places(formula: Formula, inputs: list[str], steps: list[str]) -> dict[str, str]:
    """What to write for each name in braces."""
    places = {f"#{place}": shown for place, shown in enumerate(inputs)}
    return places | {step.name: shown for step, shown in zip(formula.steps, steps, strict=True)}
