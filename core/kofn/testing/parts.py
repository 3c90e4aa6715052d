"""What the kit asks of every kind of part."""

from collections.abc import Mapping

import pytest


def check_described(part: object) -> None:
    assert getattr(part, "name", ""), "The class needs a `name`."
    assert type(part).__doc__, "The class needs a docstring, whose first line `kofn plugins` shows."


def skip_if_listed(name: str, skip_cases: Mapping[str, str]) -> None:
    if name in skip_cases:
        pytest.skip(skip_cases[name])
