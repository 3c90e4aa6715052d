"""The table of results: one JSON object a line, described in docs/formats.md."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

import pandas as pd
from pydantic import ValidationError

from kofn.errors import InputError
from kofn.runtime.documents import Document
from kofn.runtime.files import replacing

ANSWERED = ("optimal", "feasible")


class Row(Document):
    format: Literal["kofn-bench"] = "kofn-bench"
    version: Literal[1] = 1
    key: str
    family: str
    instance: str
    n: int
    k: int | None
    objective: str
    sparsifier: str
    solver: str
    seed: int
    time_limit: float
    status: Literal["optimal", "feasible", "failed", "crashed", "timeout", "memory"]
    reason: str | None = None
    energy: float | None = None
    original_energy: float | None = None
    bound: float | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None
    stopped_by_clock: bool = False
    peak_gb: float | None = None
    selected: list[int] | None = None
    details: dict[str, Any]
    problem: str | None = None
    terms: int | None = None
    magnitude: float | None = None
    options: dict[str, Any]
    memory_limit: float
    threads: int
    versions: dict[str, str]
    hardware: dict[str, Any]
    finished: str
    maximise: bool = False
    value: float | None = None
    best_known: float | None = None
    one_family: bool | None = None
    trace: list[list[float]] | None = None
    control: dict[str, Any] | None = None


_LINE_START = b'{"format":"kofn-bench"'
# Optional, and written only where they say something.
_EXTRAS = ("maximise", "value", "best_known", "one_family", "trace", "control")


def read_rows(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A table that `kofn bench` wrote or is still writing, with every number bit for bit.

    Args:
        path: The JSON Lines file.

    Returns:
        One row for each run, with the fields that docs/formats.md lists.

    Raises:
        InputError: If the file cannot be read, or a line is no such row.

    Example:
        >>> _ = Path("pair.qs").write_text("2 2\\n1 1 -3\\n1 2 1\\n")
        >>> _ = Path("pair.toml").write_text('solvers = "tabu"\\ninstances = [{files = "pair.qs"}]')
        >>> _ = kofn.bench.run_bench("pair.toml")
        >>> read_rows("pair.jsonl")["energy"].tolist()
        [-3.0]
    """
    return as_frame(_read(Path(path)).values())


def as_frame(rows: Iterable[Row]) -> pd.DataFrame:
    frame = pd.DataFrame([vars(row) for row in rows], columns=list(Row.model_fields))
    figures = [name for name, field in Row.model_fields.items() if field.annotation == float | None]
    frame = frame.astype(dict.fromkeys(figures, float))
    return frame.assign(value=frame["value"].fillna(frame["original_energy"]))


def earlier_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.earlier{path.suffix}")


class RowFile:
    """The rows of the current spec. `add` returns once its row is on the disk."""

    def __init__(self, rows: dict[str, Row], file: IO[bytes]) -> None:
        self.rows, self._file = rows, file

    def add(self, row: Row) -> None:
        try:
            _write(self._file, [row])
        except OSError as error:
            raise InputError(f"Cannot store a row: {error.strerror}. Run again to resume.") from error
        self.rows[row.key] = row


@contextmanager
def open_table(path: Path, keys: Mapping[str, Mapping[str, Any]], retry: bool) -> Iterator[RowFile]:
    """Hold the table for one command. Rows with other keys move to a second file, and come back if wanted.

    `keys` has the wanted rows, each with the fields to bring up to date.
    """
    earlier = earlier_path(path)
    with ExitStack() as held:
        held.enter_context(_locked(path))
        known = (_read(earlier) if earlier.exists() else {}) | _read(path)
        kept = {
            key: row.model_copy(update=keys[key])
            for key, row in known.items()
            if key in keys and (row.status in ANSWERED or not retry)
        }
        others = [row for key, row in known.items() if key not in keys]
        # In this order, a kill at any point leaves each row in at least one of the files.
        if others:
            with replacing(earlier) as scratch, scratch.open("wb") as file:
                _write(file, known.values())
        with replacing(path) as scratch:
            table = RowFile(kept, held.enter_context(_locked(scratch)))
            _write(table._file, kept.values())
        if others:
            with replacing(earlier) as scratch, scratch.open("wb") as file:
                _write(file, others)
        else:
            earlier.unlink(missing_ok=True)
        yield table


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    import fcntl

    with ExitStack() as held:
        try:
            file = held.enter_context(path.open("ab"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise BlockingIOError
        except BlockingIOError as error:
            raise InputError(f"Another `kofn bench` is writing {path}. Wait for it, or stop it.") from error
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        yield file


def _line(row: Row) -> str:
    unsaid = {name for name in _EXTRAS if getattr(row, name) is Row.model_fields[name].default}
    return f"{row.model_dump_json(exclude=unsaid)}\n"


def _write(file: IO[bytes], rows: Iterable[Row]) -> None:
    file.write("".join(map(_line, rows)).encode())
    file.flush()
    os.fsync(file.fileno())


def _read(path: Path) -> dict[str, Row]:
    try:
        lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    rows = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                row = Row.model_validate_json(line)
                rows[row.key] = row
        except ValidationError as error:
            if number == len(lines) and _LINE_START.startswith(line[: len(_LINE_START)]):
                break  # A write that was cut short. Its run is repeated.
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise InputError(
                f"Line {number} of {path} is not a row of a kofn-bench table, version 1 ({cause}). "
                "The file is left as it is."
            ) from error
    return rows
