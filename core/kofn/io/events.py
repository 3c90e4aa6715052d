"""Survival in a study's files: finding the status that goes with a time, and reading the two."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.names import fold, is_missing
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.statuses import Status, could_be_status, read_status, says_what_happened, unclear
from kofn.io.table import Table
from kofn.runtime.wording import counted, few, option
from kofn.targets.survival.target import follow_ups

NO_EVENT = "none"

# Names are matched without case or separators. A time and its status share the stem that is left of them.
_TIME_WORD = re.compile(r"(in)?(time|months?|days?|years?|yrs|weeks?|duration)(to)?")
_STATUS_WORD = re.compile(r"status|stat$|event|censored|censor|cens|cnsr")
_SURVIVAL_STEM = re.compile(
    r"|fu|event|os|dss|i?dfs|dfi|pfs|pfi|rfs|efs|d?mfs|ttp"
    r"|.*(surv|follow|death|contact|relaps|recurr|progress).*"
)
_ANY_STATUS = re.compile(
    r".*(vitalstatus|event|censor(ed)?)|status|fustat|cens|cnsr|death|dead|died|deceased"
)
# GDC's names, with what its exports put around them, and those of TCGA's older tables.
_VITAL_STATUS = re.compile(r".*vitalstatus.*")
_DEATH_TIME = re.compile(r".*(daystodeath|deathdaysto).*")
_CONTACT_TIME = re.compile(r".*(daystolastfollowup|lastcontactdaysto).*")
_THOUSANDS = r"[1-9]\d{0,2},\d{3}"
# A bare "time" with fewer values names the time points of an experiment.
_FEWEST_TIMES = 6
_TELLING_Z = 3


def with_status(options: ReadOptions, table: Table) -> ReadOptions:
    """The options with the columns of survival filled in, where `table`, which holds the target, shows them.

    Raises:
        InputError: The target looks like a survival time, and it is unclear which column is its status.
    """
    target = options.target or ""
    if options.event and options.event.casefold() == NO_EVENT:
        return replace(options, event=None, follow_up=None)
    left_out = {fold(name) for name in (*options.roles, *options.ignore, *options.categorical)}
    names = [name for name in (*table.sample_facts, *table.names) if fold(name) not in left_out]
    options = replace(options, event=options.event or _status_beside(target, names, table))
    if not options.status:
        if options.follow_up:
            raise InputError(f"{option('follow_up')} needs the status too. Name it with {option('event')}.")
        return options
    if fold(options.status) == fold(target):
        raise InputError(f"With {option('event')}, {option('target')} names the time; both are {target!r}.")
    deaths, contacts = (_matching(pattern, names) for pattern in (_DEATH_TIME, _CONTACT_TIME))
    if options.follow_up is None and contacts and _matching(_DEATH_TIME, [target]):
        return replace(options, follow_up=contacts[0])
    is_contact = _matching(_CONTACT_TIME, [target]) and _matching(_VITAL_STATUS, [options.status])
    if options.follow_up is None and deaths and is_contact:
        return replace(options, target=deaths[0], follow_up=target)
    return options


def usable_times(fields: dict[str, np.ndarray], options: ReadOptions) -> dict[str, np.ndarray]:
    """The target's cells: the last contact for the censored, and empty where the status is not known."""
    if not options.target or not options.status:
        return {}
    status, times = _status(fields, options), fields[options.target]
    if options.features is None:  # A second cohort may lack a rare value, or have a coding of its own.
        status.require_stated()
    censored = status.is_known & ~status.event
    if options.follow_up:
        contacts = fields[options.follow_up]
        times = np.where(censored & ~is_missing(contacts), contacts, times)
    sides = {"censored samples": (censored, status.event), "samples with an event": (status.event, censored)}
    for who, (rows, others) in sides.items():
        if (
            rows.any()
            and others.any()
            and is_missing(times[rows]).mean() > 0.5 > is_missing(times[others]).mean()
        ):
            raise InputError(
                f"{options.target!r} is empty for most {who}, and leaving them out would bias every result. "
                f"Give the time of the event as {option('target')}, and that of the last contact as "
                f"{option('follow_up')}; or, if the times are lost, take those samples out of the file."
            )
    return {options.target: np.where(status.is_known, times, "")}


def with_events(dataset: Dataset, fields: dict[str, np.ndarray], options: ReadOptions) -> Dataset:
    """`dataset`, whose labels are times, with each one's status. `fields` has the same samples."""
    if not options.target or not options.status:
        return dataset
    cells = pd.Series(fields[options.target], dataset.y.index, object, options.target)
    times, status = _as_times(cells, options.decimal), _status(fields, options)
    if status.is_one_two and _outlasts(times.to_numpy(), status.event):
        cause = "R takes 2 for the event, but here the 2s are followed far longer, as survivors usually are"
        raise unclear(status.name, status.cells, cause)
    censored = status.spellings(False)
    account = f"Survival: {status.name!r} marks an event with {few(status.spellings(True), 5) or 'no value'}"
    account += f" and censoring with {few(censored, 5)}" if censored else ""
    account += f", at the time in {options.follow_up!r}" if options.follow_up else ""
    notes = [f"{account}. {option('event', f'{status.name}=VALUE')} states other events."]
    if (negative := (times < 0).to_numpy()).any():
        notes.append(
            f"Dropped {counted(negative.sum(), 'sample')} with a negative time: {few(times.index[negative])}."
        )
    y = follow_ups(times, status.event, times.index, times.name)
    dataset = replace(dataset, y=y, notes=(*dataset.notes, *notes))
    return dataset.take(np.flatnonzero(~negative)) if negative.any() else dataset


def _as_times(cells: pd.Series, decimal: str | None) -> pd.Series:
    with_commas = cells[cells.str.contains(",")]
    if decimal is None and len(with_commas) and with_commas.str.fullmatch(_THOUSANDS).all():
        raise InputError(
            f"In {cells.name!r}, the comma of {few(with_commas, 1)} may mark decimals or thousands. Give "
            f"{option('decimal', ',')} for decimals, or {option('decimal', '.')} for thousands."
        )
    is_grouped = cells.str.fullmatch(_THOUSANDS) & (decimal == ".")
    spelt = cells.str.replace(",", "").where(is_grouped, cells.str.replace(",", "."))
    times = pd.to_numeric(spelt, errors="coerce").astype(float)
    if (wrong := ~np.isfinite(times)).any():
        raise InputError(
            f"With {option('event')}, {option('target')} names the time as a number, such as months since "
            f"diagnosis; {cells.name!r} is {few(cells[wrong], 1)} for {few(cells.index[wrong], 1)}."
        )
    return times


def _status(fields: dict[str, np.ndarray], options: ReadOptions) -> Status:
    name, _, stated = (options.event or "").partition("=")
    return read_status(name, fields[name], stated)


def _status_beside(target: str, names: list[str], table: Table) -> str | None:
    stem = _TIME_WORD.sub("", _compact(target))
    is_survival = bool(_SURVIVAL_STEM.fullmatch(stem))
    if not is_survival and stem == _compact(target):
        return None

    def cells(name: str) -> np.ndarray:
        return np.asarray(table.field(name))

    numbers = {cell for cell in cells(target) if re.fullmatch(r"[\d.,]+", cell)}
    if len(numbers) < (3 if stem else _FEWEST_TIMES):
        return None
    own = [name for name in names if stem in (_compact(name), _STATUS_WORD.sub("", _compact(name))) and name]
    if _matching(_DEATH_TIME, [target]) or _matching(_CONTACT_TIME, [target]):
        own += _matching(_VITAL_STATUS, names)
    is_status = could_be_status if is_survival else says_what_happened
    if len(own := [name for name in own if is_status(cells(name))]) == 1:
        return own[0]
    others = [name for name in _matching(_ANY_STATUS, names) if could_be_status(cells(name))]
    described = {*table.sample_facts, *(table.names[column] for column in table.text_columns)}
    others += [name for name in names if name in described and says_what_happened(cells(name))]
    if not (offered := list(dict.fromkeys(own or (others if is_survival else [])))):
        return None
    raise InputError(
        f"{target!r} looks like a survival time, and {few(offered)} like its status. Without the status, the "
        f"end of follow-up would count as the event. Give {option('event', offered[0])}, or "
        f"{option('event', NO_EVENT)} to use the time as it is."
    )


def _outlasts(times: np.ndarray, members: np.ndarray) -> bool:
    """Whether the members' times are longer beyond doubt, by the rank-sum test."""
    n, size = len(times), members.sum()
    excess = pd.Series(times).rank()[members].sum() - size * (n + 1) / 2
    return bool(excess > _TELLING_Z * np.sqrt(size * (n - size) * (n + 1) / 12))


def _matching(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(_compact(name))]


def _compact(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
