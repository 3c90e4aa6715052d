"""The option that states a kind of measurement."""

from typing import Annotated

from typer import Option

from kofn.errors import InputError

Measurement = Annotated[
    list[str] | None,
    Option(
        metavar="KIND",
        help="What the values are: counts, intensities, log-intensities, abundances, ct or as-is. "
        "NAME=KIND is for one file or feature; repeatable.",
        show_default="detected",
    ),
]


def stated_kinds(flags: list[str] | None) -> str | dict[str, str] | None:
    if not flags:
        return None
    if len(flags) == 1 and "=" not in flags[0]:
        return flags[0].lower()
    pairs = [flag.rpartition("=") for flag in flags]
    if not all(name for name, _, _ in pairs):
        raise InputError(f"Give one KIND of measurement for all files, or NAME=KIND for each; got {flags}.")
    return {name: kind.lower() for name, _, kind in pairs}
