"""What the runs start from: subsets of a table, stored problems, or those of a hard family."""

import glob
import hashlib
import itertools
import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kofn.bench.best_known import known_values
from kofn.bench.families import hard_instance
from kofn.bench.spec import Files, Generated, Section, Sized, Subsets
from kofn.errors import InputError
from kofn.model.constraints import Linear
from kofn.model.problem import Problem
from kofn.model.problem_file import format_of, load_problem
from kofn.targets.reading import as_target

_NOT_FOR_READING = {*Sized.model_fields, "table", "labels", "subsets", "strongest", "budget"}
_PRICES = (10, 100)


@dataclass(frozen=True)
class Instance:
    """
    Attributes:
        family: The name of its [[instances]] section. A family's sizes make one curve.
        content: A problem, or the features and labels that each objective is built on.
        digest: Of that content, so that a changed file is noticed.
        annotations: Fields of its rows on which no run depends, so that they can change without a new run.
        constraints: Those that every problem built on the features gets.
    """

    family: str
    name: str
    n: int
    k: int | None
    content: Problem | tuple[pd.DataFrame, np.ndarray]
    digest: str
    annotations: dict[str, Any] = field(default_factory=dict)
    constraints: tuple[Linear, ...] = ()


def digest(*parts: Any) -> str:
    """A fingerprint of arrays and JSON values."""
    hashed = [
        hashlib.sha256(part.tobytes()).hexdigest() if isinstance(part, np.ndarray) else part for part in parts
    ]
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()[:24]


def problem_digest(problem: Problem) -> str:
    energy = problem.hamiltonian
    arrays = [array for _, terms in sorted(energy.arrays(energy.form).items()) for array in terms]
    rows = problem.rows if problem.constraints else ()
    return digest(problem.n, problem.k, energy.form, *arrays, *rows)


def family_name(section: Section) -> str:
    if section.name:
        return section.name
    if isinstance(section, Files):
        return ", ".join(section.files)
    parts = [section.family if isinstance(section, Generated) else Path(section.table[0]).name.split(".")[0]]
    if section.k is not None:
        parts.append(f"k = {section.k}" if isinstance(section.k, int) else f"k = {section.k:g} n")
    if isinstance(section, Subsets) and section.strongest is not None:
        parts.append("strongest")
    if isinstance(section, Subsets) and section.budget is not None:
        parts.append(f"budget {section.budget:g}")
    return ", ".join(parts)


def input_files(section: Section, folder: Path) -> list[Path]:
    """Paths in a spec start from its own folder."""
    if isinstance(section, Generated):
        return []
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


def load_instances(section: Section, folder: Path) -> Iterator[Instance]:
    if isinstance(section, Generated):
        return _generated(section)
    return _subsets(section, folder) if isinstance(section, Subsets) else _stored(section, folder)


def _generated(section: Generated) -> Iterator[Instance]:
    count = 1 if section.family == "labs" else section.count
    for size, number in itertools.product(sorted(set(section.sizes)), range(1, count + 1)):
        seed = int(np.random.SeedSequence([section.seed, number]).generate_state(1)[0])
        problem, optimum = hard_instance(section.family, size, section.k_for(size), seed=seed)
        name = f"instance {number} of size {size}"
        known = {"best_known": optimum}
        yield Instance(family_name(section), name, size, problem.k, problem, problem_digest(problem), known)


def _stored(section: Files, folder: Path) -> Iterator[Instance]:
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
        **section.model_dump(exclude=_NOT_FOR_READING),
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
    strengths = np.zeros(table.shape[1])
    if section.strongest is not None or section.budget is not None:
        strengths[varying] = _f_statistics(table.iloc[:, varying], labels)
    for size, number in itertools.product(sorted(set(section.sizes)), range(1, section.subsets + 1)):
        candidates = varying
        if section.strongest is not None:
            candidates = varying[np.argsort(-strengths[varying], kind="stable")]
            candidates = candidates[: round(section.strongest * size)]
        # Each has its own stream, so that adding a size or a subset leaves the others as they were.
        rng = np.random.default_rng([section.seed, size, number])
        chosen = np.sort(rng.choice(candidates, size, replace=False))
        X = table.iloc[:, chosen]
        k = section.k_for(size) or 0
        budgets = () if section.budget is None else (_budget(strengths[chosen], k, section.budget),)
        cells = pd.util.hash_pandas_object(X, index=False).to_numpy()
        content = digest(cells, [*map(str, X.dtypes)], [*map(str, labels)], *map(repr, budgets))
        name = f"subset {number} of size {size}"
        yield Instance(family_name(section), name, size, k, (X, labels), content, constraints=budgets)


def _f_statistics(table: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Of each numeric feature between the classes, or the bins of a number. Others get 0."""
    from sklearn.feature_selection import f_classif

    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    filled = numbers.fillna(numbers.median()).fillna(0)
    with warnings.catch_warnings(action="ignore"):
        return np.nan_to_num(f_classif(filled, as_target(labels, len(labels), "auto").codes)[0])


def _budget(strengths: np.ndarray, k: int, share: float) -> Linear:
    """Stronger features cost more, as in a hard knapsack. A share of 0 buys the k cheapest, and 1 any k."""
    ascending = np.linspace(*_PRICES, len(strengths)).round()
    prices = dict(zip(np.argsort(strengths, kind="stable").tolist(), ascending.tolist(), strict=True))
    least = ascending[:k].sum()
    most = ascending[-k:].sum()
    return Linear(prices, upper=round(least + share * (most - least)), name="budget")
