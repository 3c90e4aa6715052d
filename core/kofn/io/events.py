"""Survival in a study's files: finding the status that goes with a time, and reading the two."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.names import as_text, fold, is_missing
from kofn.errors import InputError
from kofn.io.entries import refuse_unnamed_entry, with_entry
from kofn.io.options import NONE, ReadOptions
from kofn.io.statuses import Status, could_be_codes, could_be_status, read_status, says_what_happened, unclear
from kofn.io.table import Table
from kofn.runtime.wording import counted, few, option
from kofn.targets.survival.target import follow_ups

# Among the joined fields: the target's cells, before those of the last contact filled them in.
TARGET_AS_GIVEN = "the target as given"

# Names are matched without case or separators. A time and its status share the stem that is left of them.
_TIME_WORD = re.compile(r"(in)?(time|months?|days?|years?|yrs|weeks?|duration)(to)?")
_STATUS_WORD = re.compile(r"status|stat$|event|censored|censor|cens|cnsr")
_ENDPOINT = re.compile(r"os|dss|i?dfs|dfi|pfs|pfi|rfs|efs|d?mfs|ttp|(overall)?survival")
_SURVIVAL_STEM = re.compile(
    rf"|fu|event|{_ENDPOINT.pattern}|.*(surv|follow|death|contact|relaps|recurr|progress).*"
)
_ANY_STATUS = re.compile(
    r".*(vitalstatus|event|censor(ed)?)|status|outcome|fustat|cens|cnsr|death|dead|died|deceased"
)
# CDISC's ADTTE: the time, and a status that is 0 for the event and else numbers the reason for censoring.
_CDISC_TIME, _CDISC_STATUS = "aval", "cnsr"
# GDC's names, with what its exports put around them, and those of TCGA's older tables.
_VITAL_STATUS = re.compile(r".*vitalstatus.*")
_DEATH_TIME = re.compile(r".*(daystodeath|deathdaysto).*")
_CONTACT_TIME = re.compile(r".*(daystolastfollowup|lastcontactdaysto).*")
_DEATH_DATE = re.compile(rf"{_DEATH_TIME.pattern}|.*(dateofdeath|deathdate).*|dod|dthdtc?")
_OF_ANY_DEATH = re.compile(rf"{_VITAL_STATUS.pattern}|os(status|event)?|death|dead|died|deceased")
# With more of the samples entering after their time, the two columns are not on one scale.
_MOST_LATE_SLIPS = 0.1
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
    left_out = {fold(name) for name in (*options.roles, *options.ignore, *options.categorical)}
    names = [name for name in (*table.sample_facts, *table.names) if fold(name) not in left_out]
    if options.event and options.event.casefold() == NONE:
        options = replace(options, event=None, follow_up=None)
    elif not options.order:
        options = replace(options, event=options.event or _status_beside(options, names, table))
    if not options.status:
        for name in ("follow_up", "entry_column", "competing"):
            if getattr(options, name):
                needed = option(name.removesuffix("_column"))
                raise InputError(f"{needed} needs the status too. Name it with {option('event')}.")
        return options
    status = options.status
    if options.match or options.order:
        raise InputError(
            f"{option('match')} and {option('order')} are for classes, and {target!r} is a survival time. "
            f"{option('group')} keeps sets in one fold."
        )
    if (_compact(target), _compact(options.event or "")) == (_CDISC_TIME, _CDISC_STATUS):
        options = replace(options, event=f"{options.event}=0")
    options = with_entry(options, names)
    if fold(status) == fold(target):
        raise InputError(f"With {option('event')}, {option('target')} names the time; both are {target!r}.")
    deaths, contacts = (_matching(pattern, names) for pattern in (_DEATH_TIME, _CONTACT_TIME))
    if options.follow_up is None and contacts and _matching(_DEATH_TIME, [target]):
        return replace(options, follow_up=contacts[0])
    is_contact = _matching(_CONTACT_TIME, [target]) and _matching(_VITAL_STATUS, [status])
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
        has_own_time = status.is_competing & ~is_missing(times)
        times = np.where(censored & ~has_own_time & ~is_missing(contacts), contacts, times)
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
    return {options.target: np.where(status.is_known, times, ""), TARGET_AS_GIVEN: fields[options.target]}


def with_events(dataset: Dataset, fields: dict[str, np.ndarray], options: ReadOptions) -> Dataset:
    """`dataset`, whose labels are times, with each one's status. `fields` has the same samples."""
    if not options.target or not options.status:
        return dataset
    cells = pd.Series(fields[options.target], dataset.y.index, object, options.target)
    times, status = _as_times(cells, options.decimal), _status(fields, options)
    if status.is_one_two and _outlasts(times.to_numpy(), status.event):
        cause = "R takes 2 for the event, but here the 2s are followed far longer, as survivors usually are"
        raise unclear(status.name, status.cells, cause)
    notes = [_account(status, options), *_dead_though_alive(dataset, fields, status, options)]
    entries = pd.Series(0.0, times.index)
    if options.entry_column:
        cells = pd.Series(fields[options.entry_column], times.index, object, options.entry_column)
        entries = _as_times(cells[~is_missing(cells)], options.decimal, "entry").reindex(times.index).clip(0)
    elif options.entry is None and options.features is None:
        refuse_unnamed_entry(dataset, times.to_numpy(), options, _names_a_survival_time)
    if (entries > times.clip(0)).mean() > _MOST_LATE_SLIPS:
        raise InputError(
            f"{options.entry!r} is later than {options.target!r} for {few(times.index[entries > times])}. "
            "The two must count from one origin, as the ages at entry and at the event do."
        )
    unusable = {
        "with a negative time": times < 0,
        "with no time of entry": (times >= 0) & entries.isna(),
        "with no time after its entry": (times >= 0) & (entries > 0) & (entries >= times),
    }
    for reason, is_lost in unusable.items():
        if is_lost.any():
            notes.append(f"Dropped {counted(is_lost.sum(), 'sample')} {reason}: {few(times.index[is_lost])}.")
    competing = status.is_competing if options.competing else None
    y = follow_ups(times, status.event, times.index, times.name, entries, competing)
    dataset = replace(dataset, y=y, notes=(*dataset.notes, *notes), survival_options=_in_use(options))
    is_dropped = np.any(list(unusable.values()), axis=0)
    return dataset.take(np.flatnonzero(~is_dropped)) if is_dropped.any() else dataset


def _in_use(options: ReadOptions) -> dict[str, Any]:
    """The options of survival that have a value, as `load_dataset` takes them."""
    survival = {
        "event": options.event,
        "follow_up": options.follow_up,
        "entry": options.entry_column,
        "competing": options.competing,
    }
    return {name: value for name, value in survival.items() if value}


def _account(status: Status, options: ReadOptions) -> str:
    account = f"Survival: {status.name!r} marks an event with {few(status.spellings(True), 5) or 'no value'}"
    if status.competing:
        account += f", a competing event with {few(status.competing, 5)}"
    if censored := status.spellings(False):
        account += f" and censoring with {few(censored, 5)}"
    if options.follow_up:
        account += f", at the time in {options.follow_up!r}"
    if options.entry_column:
        account += f". A sample is at risk from its {options.entry!r} on"
    return f"{account}. {option('event', f'{status.name}=VALUE')} states other events."


def _dead_though_alive(
    dataset: Dataset, fields: dict[str, np.ndarray], status: Status, options: ReadOptions
) -> list[str]:
    """Ask about the living who have a date of death. Where the events were stated, only name them."""
    is_alive = status.says_alive
    if _matching(_OF_ANY_DEATH, [status.name]):
        is_alive = status.is_known & ~status.event & ~status.is_competing
    dates = dict.fromkeys(_matching(_DEATH_TIME, [options.target or ""]), fields[TARGET_AS_GIVEN])
    for frame in (dataset.sample_facts, dataset.X):
        dates |= {name: as_text(frame[name]) for name in _matching(_DEATH_DATE, list(frame.columns))}
    for name, cells in dates.items():
        has_died = is_alive & ~is_missing(cells) & (cells != "0")
        if not 0 < 2 * has_died.sum() < is_alive.sum():  # If most have one, it is the end of follow-up.
            continue
        patients = few(dataset.y.index[has_died], 10)
        fault = f"{status.name!r} says alive, and {name!r} gives a death, for {patients}."
        if "=" in (options.event or ""):
            return [f"{fault} They count as censored."]
        stated = option("event", f"{status.name}={','.join(status.spellings(True))}")
        raise InputError(f"{fault} Correct the file, or give {stated} to count them as censored.")
    return []


def _as_times(cells: pd.Series, decimal: str | None, named_by: str = "target") -> pd.Series:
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
            f"With {option('event')}, {option(named_by)} names the time as a number, such as months since "
            f"diagnosis; {cells.name!r} is {few(cells[wrong], 1)} for {few(cells.index[wrong], 1)}."
        )
    return times


def _status(fields: dict[str, np.ndarray], options: ReadOptions) -> Status:
    name, _, stated = (options.event or "").partition("=")
    return read_status(name, fields[name], stated, options.competing)


def _status_beside(options: ReadOptions, names: list[str], table: Table) -> str | None:
    target = options.target or ""
    if _compact(target) == _CDISC_TIME:
        return next((name for name in names if _compact(name) == _CDISC_STATUS), None)
    stem = _TIME_WORD.sub("", _compact(target))
    is_survival = bool(_SURVIVAL_STEM.fullmatch(stem) or options.entry_column or options.competing)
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
    plain = [name for name in own if is_status(cells(name))]
    coded = [name for name in own if is_survival and could_be_codes(cells(name))]
    if len(plain) == 1 or (len(coded) == 1 and (stem or options.competing)):
        return (plain or coded)[0]  # Reading it asks about any word that kofn does not know.
    others = [name for name in _matching(_ANY_STATUS, names) if could_be_codes(cells(name))]
    described = {*table.sample_facts, *(table.names[column] for column in table.text_columns)}
    others += [name for name in names if name in described and says_what_happened(cells(name))]
    offered = list(dict.fromkeys(plain or coded or (others if is_survival else [])))
    if not offered and not _names_a_survival_time(target):
        return None
    found = f"{few(offered)} like its status" if offered else "no column beside it like its status"
    raise InputError(
        f"{target!r} looks like a survival time, and {found}. Without the status, the end of follow-up would "
        f"count as the event. Give {option('event', offered[0] if offered else 'COLUMN')}, or "
        f"{option('event', NONE)} to use the time as it is."
    )


def _names_a_survival_time(name: str) -> bool:
    """As OS_MONTHS, days_to_relapse and PFS do. A bare "time" and a "recurrence score" do not."""
    stem = _TIME_WORD.sub("", _compact(name))
    has_unit = stem not in ("", _compact(name))
    return bool((_SURVIVAL_STEM if has_unit else _ENDPOINT).fullmatch(stem))


def _outlasts(times: np.ndarray, members: np.ndarray) -> bool:
    """Whether the members' times are longer beyond doubt, by the rank-sum test."""
    n, size = len(times), members.sum()
    excess = pd.Series(times).rank()[members].sum() - size * (n + 1) / 2
    return bool(excess > _TELLING_Z * np.sqrt(size * (n - size) * (n + 1) / 12))


def _matching(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(_compact(name))]


def _compact(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
