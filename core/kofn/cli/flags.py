"""How the command line spells the options that the library's messages name."""

import shlex
from typing import Any

_IRREGULAR = {"id_column": "--id", "groups": "--group", "batches": "--batch", "random_state": "--seed"}


def as_flag(name: str, value: Any) -> str:
    flag = _IRREGULAR.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-", 1)
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)
