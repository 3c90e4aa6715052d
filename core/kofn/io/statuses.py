"""Which cells of a status column mean that the event happened."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kofn.dataset.names import fold, is_missing
from kofn.errors import InputError
from kofn.runtime.wording import few, option
from kofn.targets.classes.decision import plain_positive

_MOST_CODES = 12
_UNKNOWN = ("not reported", "unknown", "not applicable", "not available")
_ENDPOINT = r"(event|relapse|recurrence|progression|disease)"
# Cells that say what they mean. cBioPortal writes 1:DECEASED and 0:LIVING.
_DIED = re.compile(r"dead|deceased|died|death|expired|dead with tumor")
_RELAPSED = re.compile(r"relapsed?|recurrence|progression|recurred|progressed|recurred ?/ ?progressed")
_HAPPENED = re.compile(rf"1 ?:.*|event|{_DIED.pattern}|{_RELAPSED.pattern}")
_ALIVE = re.compile(r"(0 ?: ?)?(alive|living)")
_CENSORED = re.compile(
    rf"0 ?:.*|{_ALIVE.pattern}|censored|no ?{_ENDPOINT}|{_ENDPOINT} ?free|alive or dead tumor free"
)
# Cells that answer the question in the column's name.
_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n"), False
)
# A letter is an answer only beside its opposite. Beside anything else, it is somebody's abbreviation.
_LETTER_PAIRS = ({"t", "f"}, {"y", "n"})
_R_FLAGS = {"1": False, "2": True}
# Under such a name, 1 is an event in some studies and its absence in others.
_TWO_WAY_NAME = re.compile(r".*(cens|cnsr|alive|living|survived|survivor).*|.*(free|survival)")


@dataclass(frozen=True)
class Status:
    """A status column as read.

    Attributes:
        cells: As text.
        meaning: {a distinct cell: whether it is an event}. Missing cells have none.
        absent: Values that were stated to be events, and that no cell has.
        is_one_two: Whether 2 was taken for the event, as R does.
        competing: The cells that are competing events.
    """

    name: str
    cells: np.ndarray
    meaning: dict[str, bool]
    absent: list[str]
    is_one_two: bool = False
    competing: Sequence[str] = ()

    def require_stated(self) -> None:
        if self.absent:
            raise InputError(f"{self.name!r} is never {few(self.absent)}; it holds {few(self.meaning, 10)}.")

    @property
    def is_known(self) -> np.ndarray:
        return pd.Series(self.cells).isin(self.meaning).to_numpy()

    @property
    def event(self) -> np.ndarray:
        return pd.Series(self.cells).isin(self.spellings(True)).to_numpy()

    @property
    def is_competing(self) -> np.ndarray:
        return pd.Series(self.cells).isin(self.competing).to_numpy()

    @property
    def says_alive(self) -> np.ndarray:
        return pd.Series(self.cells).isin([c for c in self.meaning if _ALIVE.fullmatch(_plain(c))]).to_numpy()

    def spellings(self, event: bool) -> list[str]:
        return [cell for cell, meant in self.meaning.items() if meant == event and cell not in self.competing]


def read_status(name: str, cells: np.ndarray, stated: str = "", competing: Sequence[str] = ()) -> Status:
    """The `competing` cells are set apart, and the rest are read as events and censoring."""
    if not competing:
        return _read(name, cells, stated)
    distinct, wanted = _distinct(cells), set(map(_plain, competing))
    if wanted & set(map(_plain, stated.split(","))):
        raise InputError(f"{option('event')} and {option('competing')} name the same value of {name!r}.")
    rivals = [cell for cell, plain in distinct.items() if plain in wanted]
    rest = cells[~pd.Series(cells).isin(rivals).to_numpy()]
    codes = sorted(set(distinct.values()) - wanted)
    is_numbered = len(codes) == 2 and codes[0] == "0" and codes[1].isdecimal()  # Causes count from 1.
    if is_numbered and not stated and not _TWO_WAY_NAME.fullmatch(fold(name)):
        stated = codes[1]
    status = _read(name, rest, stated)
    if status.is_one_two:
        raise unclear(name, rest, "Beside competing events, 1 may be censoring or an event")
    absent = status.absent + [value for value in competing if _plain(value) not in distinct.values()]
    meaning = status.meaning | dict.fromkeys(rivals, False)
    return replace(status, cells=cells, meaning=meaning, absent=absent, competing=rivals)


def _read(name: str, cells: np.ndarray, stated: str) -> Status:
    """`stated` lists the cells that are events, with commas between them; without it they must be plain."""
    distinct = _distinct(cells)
    listed = [stated] if _plain(stated) in distinct.values() else stated.split(",")
    absent = [value for value in listed if value and _plain(value) not in distinct.values()]
    if stated and len(absent) < len(listed):
        events = set(map(_plain, listed))
        return Status(name, cells, {cell: plain in events for cell, plain in distinct.items()}, absent)
    is_one_two = "2" in distinct.values() and set(distinct.values()) <= set(_R_FLAGS)
    flags = _R_FLAGS if is_one_two else _FLAGS
    said = {cell: _said(plain) for cell, plain in distinct.items()}
    answers = {cell: flags.get(distinct[cell]) for cell, meant in said.items() if meant is None}
    plain = set(distinct.values())
    has_stray_letter = any(plain & pair and not plain <= pair for pair in _LETTER_PAIRS)
    has_two_events = all(any(map(kind.fullmatch, plain)) for kind in (_DIED, _RELAPSED))
    if None in answers.values() or has_stray_letter or has_two_events:
        raise unclear(name, cells, f"It holds {few(distinct, 10)}")
    if answers and _TWO_WAY_NAME.fullmatch(fold(name)):
        raise unclear(name, cells, f"Under that name, studies code {few(distinct)} either way")
    return Status(
        name, cells, {cell: bool(meant) for cell, meant in (said | answers).items()}, absent, is_one_two
    )


def unclear(name: str, cells: np.ndarray, cause: str) -> InputError:
    distinct = _distinct(cells)
    likely = [cell for cell, plain in distinct.items() if _said(plain) is not False]
    ways = " or ".join(option("event", f"{name}={cell}") for cell in (likely or list(distinct))[:2])
    several = ", with commas between several" if len(distinct) > 2 else ""
    competing = f", unless {option('competing')} names them" if len(distinct) > 2 else ""
    return InputError(
        f"It is unclear which values of {name!r} are events. {cause}. State them, as in {ways}{several}; "
        f"the others are then censored{competing}."
    )


def could_be_status(cells: np.ndarray) -> bool:
    plain = set(_distinct(cells).values())
    return says_what_happened(cells) or (bool(plain) and plain <= {*_FLAGS, *_R_FLAGS})


def could_be_codes(cells: np.ndarray) -> bool:
    """Whether the cells may be a status in words that kofn does not know. Cases and controls are none."""
    plain = sorted(set(_distinct(cells).values()))
    return could_be_status(cells) or (0 < len(plain) <= _MOST_CODES and plain_positive([*plain]) is None)


def says_what_happened(cells: np.ndarray) -> bool:
    """Whether the cells are words such as Dead and Alive, which show a status under any name."""
    said = [_said(plain) is not None for plain in _distinct(cells).values()]
    return any(said) and 3 * sum(said) >= len(said)


def _said(plain: str) -> bool | None:
    return True if _HAPPENED.fullmatch(plain) else False if _CENSORED.fullmatch(plain) else None


def _distinct(cells: np.ndarray) -> dict[str, str]:
    """{each cell that is not missing: its plain spelling}."""
    seen = np.array(sorted(set(cells)), object)
    return {cell: _plain(cell) for cell in seen[~is_missing(seen)] if _plain(cell) not in _UNKNOWN}


def _plain(cell: str) -> str:
    """Without letter case or a whole number's decimals. A sign stays, since -1 is not 1."""
    cell = re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell.strip())
    return cell if re.fullmatch(r"-\d+", cell) else fold(cell)
