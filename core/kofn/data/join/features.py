"""Finding features by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.runtime.checks import suggestion, whole_number
from kofn.runtime.wording import few


def locate(names: Sequence[str], wanted: Any, role: str) -> list[int]:
    """The positions among `names` of features given by name or by index, each once. `role` is the option."""
    names, positions = list(names), []
    for column in [wanted] if np.isscalar(wanted) else () if wanted is None else wanted:
        if not isinstance(column, str):
            positions.append(whole_number(f"An index in {role}", column, 0, len(names) - 1))
        elif (count := names.count(column)) == 1:
            positions.append(names.index(column))
        elif count:
            raise InputError(f"{role} names {column!r}, and {count} columns have that name. Give an index.")
        elif len(held := [name for name in names if name.partition(":")[2] == column]) == 1:
            positions.append(names.index(held[0]))
        elif held:
            raise InputError(f"{role} names {column!r}, which several modalities have: {few(held)}.")
        else:
            raise InputError(f"{role} names {column!r}, which is not a feature.{suggestion(column, names)}")
    return list(dict.fromkeys(positions))


def matched_names(wanted: Sequence[str], offered: Sequence[str]) -> dict[str, str]:
    """{offered name: wanted name}, for names that differ only in letter case or in spaces around them."""
    spellings: dict[str, tuple[list[str], list[str]]] = {}
    for side, names in enumerate((set(wanted) - set(offered), set(offered) - set(wanted))):
        for name in names:
            spellings.setdefault(name.strip().casefold(), ([], []))[side].append(name)
    return {theirs[0]: ours[0] for ours, theirs in spellings.values() if len(ours) == len(theirs) == 1}
