"""The spec file, described in docs/bench.md."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    ValidationError,
    model_validator,
)

from kofn.bench.families import Family
from kofn.errors import InputError
from kofn.runtime.checks import suggestion
from kofn.runtime.credentials import without_secrets

NONE = "none"

Item = TypeVar("Item")
# A list, which may be written as its only item.
Several = Annotated[
    list[Item],
    Field(min_length=1),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]
_Seconds = Annotated[float, Field(gt=0, le=1e7)]
_Seed = Annotated[int, Field(ge=0, lt=2**32)]


class _Section(BaseModel, strict=True, allow_inf_nan=False):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                is_misplaced = key in Spec.model_fields
                hint = " Keys of the whole spec go above the first [[...]] line." if is_misplaced else ""
                raise ValueError(
                    f"there is no key {key!r}.{suggestion(key, cls.model_fields)}{hint} "
                    f"The keys are: {', '.join(cls.model_fields)}"
                )
        return given


class Part(_Section):
    """An objective, a sparsifier or a solver, written as a name or as {name = ..., its options}."""

    name: str
    label: str | None = None
    options: dict[str, JsonValue]

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"name": given, "options": {}}
        own = {key: given[key] for key in ("name", "label") if key in given}
        return own | {"options": {key: value for key, value in given.items() if key not in own}}

    @property
    def title(self) -> str:
        shown = without_secrets(self.options).items()
        listed = ", ".join(
            f"{key}={each if isinstance(each, str) else json.dumps(each)}" for key, each in shown
        )
        return self.label or (f"{self.name} ({listed})" if listed else self.name)


class Sized(_Section):
    """Instances that are drawn, some of each size."""

    sizes: Several[Annotated[int, Field(ge=2)]]
    k: Annotated[int, Tag("")] | Annotated[float, Tag(" ")] | None = None
    seed: _Seed = 0
    name: str | None = None

    @model_validator(mode="after")
    def _k_fits(self) -> Self:
        if self.k is not None and not 0 < self.k < (1 if isinstance(self.k, float) else min(self.sizes)):
            raise ValueError(f"k must be a count below every size, or a share between 0 and 1; got {self.k}")
        return self

    def k_for(self, size: int) -> int | None:
        return max(1, int(self.k * size + 1e-9)) if isinstance(self.k, float) else self.k


class Generated(Sized):
    """Problems of one of the hard families."""

    family: Family
    count: Annotated[int, Field(ge=1)] = 3


class Subsets(Sized):
    """Subsets of a table's features."""

    table: Several[str]
    k: Annotated[int, Tag("")] | Annotated[float, Tag(" ")] = 0.5
    subsets: Annotated[int, Field(ge=1)] = 3
    strongest: Annotated[float, Field(ge=1)] | None = None
    budget: Annotated[float, Field(ge=0, le=1)] | None = None
    # As for load_dataset.
    target: str | None = None
    labels: str | None = None
    id_column: str | None = None
    samples_in: str | None = None
    categorical: Several[str] = []
    ignore: Several[str] = []
    layer: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    counts: str = "auto"


class Files(_Section):
    """Problem files, by name or by a pattern such as problems/*.json."""

    files: Several[str]
    name: str | None = None
    format: str | None = None
    best_known: Annotated[str, Tag("")] | Annotated[dict[str, float], Tag(" ")] | None = None
    one_family: bool | None = None


def _kind_of_section(given: Any) -> str:
    """Tags are blank, so that they stay out of messages."""
    keys = given if isinstance(given, dict) else ()
    if "files" in keys:
        return " "
    return "  " if "family" in keys else ""


Section = Annotated[
    Annotated[Subsets, Tag("")] | Annotated[Files, Tag(" ")] | Annotated[Generated, Tag("  ")],
    Discriminator(_kind_of_section),
]


class Spec(_Section):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    instances: Several[Section]
    objectives: Several[Part] = Field(["entropy-cubo"], validate_default=True)
    sparsifiers: Several[Part] = Field([NONE], validate_default=True)
    solvers: Several[Part] = []
    seeds: Annotated[
        Annotated[Annotated[int, Field(ge=1, le=10**6)], Tag("")]
        | Annotated[list[_Seed], Field(min_length=1), Tag(" ")],
        Discriminator(lambda given: " " if isinstance(given, list) else ""),
    ] = 1
    time_limit: Several[_Seconds] = [60.0]
    stop_at_best: bool = False
    grace: _Seconds = 2.0
    setup_limit: _Seconds = 300.0
    memory_limit: Annotated[float, Field(gt=0, le=1e5)] = 4.0
    threads: Annotated[int, Field(ge=1, le=1024)] = 1


def load_spec(path: Path) -> Spec:
    try:
        return Spec.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        steps = [f"entry {step + 1}" if isinstance(step, int) else step.strip() for step in first["loc"]]
        place = ", ".join([str(path), *filter(None, steps)])
        raise InputError(f"{place}: {first['msg'].removeprefix('Value error, ')}.") from error


def check_distinct(what: str, titles: Sequence[str], remedy: str) -> None:
    if repeated := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"The spec has the {what} {repeated[0]!r} twice. {remedy}")
