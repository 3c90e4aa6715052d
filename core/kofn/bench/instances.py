"""What the runs start from: subsets of a table, or stored problems."""

import glob
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kofn.bench.best_known import known_values
from kofn.bench.spec import Files, Subsets
from kofn.errors import InputError
from kofn.model.problem import Problem
from kofn.model.problem_file import format_of, load_problem

_READING = {
    "target",
    "id_column",
    "samples_in",
    "categorical",
    "ignore",
    "layer",
    "sheet",
    "decimal",
    "counts",
}


@dataclass(frozen=True)
class Instance:
    """
    Attributes:
        family: The name of its [[instances]] section. A family's sizes make one curve.
        content: A problem, or the features and labels that each objective is built on.
        digest: Of that content, so that a changed file is noticed.
        annotations: Fields of its rows on which no run depends, so that they can change without a new run.
    """

    family: str
    name: str
    n: int
    k: int | None
    content: Problem | tuple[pd.DataFrame, np.ndarray]
    digest: str
    annotations: dict[str, Any] = field(default_factory=dict)


def digest(*parts: Any) -> str:
    """A fingerprint of arrays and JSON values."""
    hashed = [
        hashlib.sha256(part.tobytes()).hexdigest() if isinstance(part, np.ndarray) else part for part in parts
    ]
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()[:24]


def problem_digest(problem: Problem) -> str:
    energy = problem.hamiltonian
    arrays = [array for _, terms in sorted(energy.arrays(energy.form).items()) for array in terms]
    return digest(problem.n, problem.k, energy.form, *arrays)


def family_name(section: Subsets | Files) -> str:
    if isinstance(section, Files):
        return section.name or ", ".join(section.files)
    k = section.k if isinstance(section.k, int) else f"{section.k:g} n"
    return section.name or f"{Path(section.table[0]).name.split('.')[0]}, k = {k}"


def input_files(section: Subsets | Files, folder: Path) -> list[Path]:
    """Paths in a spec start from its own folder."""
    if isinstance(section, Subsets):
        return [_path(name, folder) for name in filter(None, [*section.table, section.labels])]
    source = _best_known_source(section, folder)
    return [*_problem_files(section, folder), *([source] if isinstance(source, Path) else [])]


def _best_known_source(section: Files, folder: Path) -> Path | dict[str, float] | None:
    return _path(section.best_known, folder) if isinstance(section.best_known, str) else section.best_known


def _problem_files(section: Files, folder: Path) -> list[Path]:
    found = []
    for pattern in section.files:
        literal = _path(pattern, folder)
        matches = glob.glob(str(_path(pattern, Path())), root_dir=folder, recursive=True)
        if not matches and not literal.exists():
            raise InputError(f"No problem file matches {literal}.")
        found += [literal] if literal.exists() else [folder / match for match in sorted(matches)]
    return [file for file in dict.fromkeys(found) if file != _best_known_source(section, folder)]


def load_instances(section: Subsets | Files, folder: Path) -> Iterator[Instance]:
    if isinstance(section, Subsets):
        yield from _subsets(section, folder)
        return
    files, source = _problem_files(section, folder), _best_known_source(section, folder)
    known = known_values(source, files) if source and files else {}
    for file in files:
        problem = load_problem(file, format_of(file) or section.format)
        name = file.relative_to(folder) if file.is_relative_to(folder) else file
        content = digest(problem_digest(problem), dict(problem.hints), problem.maximise)
        annotations = {
            "best_known": known[file].checked(problem, file) if file in known else None,
            "one_family": section.one_family,
        }
        yield Instance(
            family_name(section), name.as_posix(), problem.n, problem.k, problem, content, annotations
        )


def _path(name: str, folder: Path) -> Path:
    return folder / Path(name).expanduser()


def _subsets(section: Subsets, folder: Path) -> Iterator[Instance]:
    from kofn.io.loading import load_dataset

    data = load_dataset(
        [_path(name, folder) for name in section.table],
        labels=_path(section.labels, folder) if section.labels else None,
        **section.model_dump(include=_READING),
    )
    if data.cohorts is not None:
        raise InputError(f"{', '.join(section.table)} are cohorts on their own scales. Give each a section.")
    table = data.X if data.normaliser is None else data.normaliser.fit_transform(data.X)
    labels, varying = data.y.to_numpy(), np.flatnonzero(table.nunique() > 1)
    if max(section.sizes) > len(varying):
        raise InputError(
            f"The spec asks for subsets of {max(section.sizes):,} features, and only {len(varying):,} vary "
            f"in {', '.join(section.table)}."
        )
    for size in sorted(set(section.sizes)):
        for number in range(1, section.subsets + 1):
            # Each has its own stream, so that adding a size or a subset leaves the others as they were.
            rng = np.random.default_rng([section.seed, size, number])
            X = table.iloc[:, np.sort(rng.choice(varying, size, replace=False))]
            cells = pd.util.hash_pandas_object(X, index=False).to_numpy()
            content = digest(cells, [*map(str, X.dtypes)], [*map(str, labels)])
            name = f"subset {number} of size {size}"
            yield Instance(family_name(section), name, size, section.k_for(size), (X, labels), content)
