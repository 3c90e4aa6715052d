"""The slides that a run is given, and the table that it writes."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

import kofn

PathLike = str | os.PathLike[str]

# DICOM is left out: every file of a series opens as the same slide.
SLIDE_SUFFIXES = (
    ".avs",
    ".bif",
    ".czi",
    ".mrxs",
    ".ndpi",
    ".scn",
    ".svs",
    ".svslide",
    ".tif",
    ".tiff",
    ".vms",
    ".vmu",
)


def find_slides(given: PathLike | Iterable[PathLike]) -> dict[str, Path]:
    """Each slide's file by its name, from files and from folders at any depth."""
    sources = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not sources:
        raise kofn.InputError("No slides were given.")
    slides: dict[str, Path] = {}
    for source in sources:
        for path in _files_of(Path(source).expanduser()):
            name = os.fsencode(path.stem).decode(errors="backslashreplace")
            first = slides.setdefault(name, path)
            if first.resolve() != path.resolve():
                raise kofn.InputError(
                    f"{first} and {path} would both be the slide {name!r} in the table. Rename one."
                )
    return dict(sorted(slides.items()))


def _files_of(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise kofn.InputError(f"There is no file or folder {source}.")
    files: list[Path] = []
    for folder, subfolders, names in os.walk(source, onerror=_refuse_folder, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        shown = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        files += [path for path in shown if path.suffix.lower() in SLIDE_SUFFIXES]
    if not files:
        raise kofn.InputError(f"{source} holds no slide: no file ends in {', '.join(SLIDE_SUFFIXES)}.")
    return files


def _refuse_folder(error: OSError) -> None:
    raise kofn.InputError(f"Cannot list {error.filename}: {error.strerror}.") from error


def check_table(path: Path, slides: Iterable[str]) -> None:
    """Refuse, before hours of work, a table that cannot be written or would replace another kind of file."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise kofn.InputError(f"`output` must end in .csv or .parquet; got {path}.")
    formula = next((name for name in slides if name.lstrip().startswith(("=", "+", "-", "@"))), None)
    if formula and path.suffix.lower() == ".csv":
        raise kofn.InputError(
            f"A spreadsheet would run the slide name {formula!r} as a formula. Rename the file, or end "
            "`output` in .parquet."
        )
    if not path.parent.is_dir():
        raise kofn.InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.exists() and not work_folder(path).is_dir():
        raise kofn.InputError(
            f"{path} exists, and there is no {work_folder(path).name} beside it to show that an earlier run "
            "wrote it. Remove it, or choose another `output`."
        )


def work_folder(table: Path) -> Path:
    return table.with_name(f"{table.name}.work")


def write_table(table: pd.DataFrame, path: Path) -> None:
    with kofn.replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            table.to_csv(scratch, index=False)
