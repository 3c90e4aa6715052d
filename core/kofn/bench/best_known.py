"""Published best values of problem files, which a spec gives as a table or as a CSV file."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kofn.errors import InputError
from kofn.model.problem import Problem

_DECIMALS_WITHIN = 1e-6


class Known(NamedTuple):
    """`value` is in the file's own sense. `sense` is "min" or "max", or empty where the source has none."""

    value: float
    sense: str = ""

    def checked(self, problem: Problem, file: Path) -> float:
        own = "max" if problem.maximise else "min"
        if self.sense not in ("", own):
            raise InputError(
                f"The best-known value of {file} is a {self.sense}, but the file states a {own}."
            )
        return self.value


def allowance(value: float) -> float:
    """How far a true optimum may lie from its published value, which is rounded unless it is whole."""
    return 0.0 if value % 1 == 0 else _DECIMALS_WITHIN * abs(value)


def known_values(source: Path | Mapping[str, float], files: Sequence[Path]) -> dict[Path, Known]:
    """An entry names a file by the end of its path, with or without the endings."""
    entries = _read(source) if isinstance(source, Path) else {name: Known(source[name]) for name in source}
    found: dict[Path, Known] = {}
    for name, known in entries.items():
        matches = [file for file in files if _is_named(file, name)]
        if not matches and not isinstance(source, Path):
            raise InputError(f"best_known names {name!r}, which is none of its section's files.")
        if len({file.parent for file in matches}) > 1:
            raise InputError(
                f"best_known names {name!r}, which fits files in several folders. Add the folder."
            )
        for file in matches:
            if found.setdefault(file, known) != known:
                raise InputError(f"best_known gives {file} two different values.")
    if not found:
        raise InputError(f"{source} names none of its section's files, such as {files[0].name!r}.")
    return found


def _is_named(file: Path, name: str) -> bool:
    *folders, last = Path(name).parts or [""]
    is_in_folder = file.resolve().parent.parts[len(file.resolve().parent.parts) - len(folders) :] == tuple(
        folders
    )
    return is_in_folder and (file.name == last or file.name.startswith(f"{last}."))


def _read(path: Path) -> dict[str, Known]:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    first_line = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=first_line.count), skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    header = [cell.lower().replace(" ", "_").replace("-", "_") for cell in rows[0][1]] if rows else []
    if not {"file", "best_known"} <= set(header):
        raise InputError(
            f"{path} must start with the column names file and best_known; got {first_line[:60]!r}."
        )
    entries: dict[str, Known] = {}
    for line, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        if not (given := row.get("best_known")):
            continue
        try:
            known = Known(float(given), row.get("sense", "").lower()[:3])
        except ValueError:
            known = Known(math.nan)
        if not math.isfinite(known.value) or any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} must give best_known as one number, such as -12.5; got {cells}."
            )
        if entries.setdefault(row.get("file", ""), known) != known:
            raise InputError(f"Line {line} of {path} gives {row['file']} a second value.")
    return entries
