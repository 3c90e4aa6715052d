"""Other outcomes, such as follow-up times, which are known only once it is too late to predict.

They are known by the field's own names for endpoints, and a second follow-up time also by its values.
"""

import re
from collections.abc import Iterator

import numpy as np

from kofn.audit.evidence import FEWEST_SAMPLES, Evidence
from kofn.dataset.finding import Finding
from kofn.runtime.wording import few, option
from kofn.targets.survival.target import Survival

# One time in two units differs by no more, once it is rounded.
_ROUNDING = 0.01
_UNIT = r"(?:months?|weeks|days|years|time)"
_EVENT = r"(?:death|event|relapse|recurrence|progress(?:ion)?|metastasis|disease)"
_ENDPOINT = (
    r"(?:OS|DSS|DFS|DFI|PFS|PFI|RFS|EFS|DMFS|MFS|TTP|follow[\W_]?up"
    rf"|(?:overall[\W_]?|disease[\W_]?specific[\W_]?)?surv(?:ival)?|{_EVENT}[\W_]?free(?:[\W_]?survival)?)"
)
_STANDARD = re.compile(
    # cBioPortal, in its files and as it displays them, and TCGA's Clinical Data Resource
    rf"{_ENDPOINT}[\W_]*(?:in[\W_])?(?:{_UNIT}|status|event)(?:[\W_]+{_UNIT})?\)?"
    rf"|{_UNIT}[\W_]?(?:of[\W_]?{_ENDPOINT}|to[\W_]?(?:{_EVENT}|last.+))(?:[\W_]+{_UNIT})?\)?"
    # An endpoint alone, unless it is a gene's symbol too, as EFS is
    r"|(?-i:OS|DSS|DFS|PFS|RFS|DMFS)|overall[\W_]?survival"
    # GDC, where only birth lies before the diagnosis
    r"|(.+[._])?(days_to_(?!birth).+|vital_status)"
    # R's survival package, and a status in plain words
    r"|futime|fustat|[dr]time"
    r"|(?:death|dead|died|deceased|alive|mortality|relapsed?|recur(?:rence|red)?|progress(?:ion|ed))"
    rf"(?:[\W_]?(?:{_UNIT}|status|event))?",
    re.IGNORECASE,
)
# A time and its status go by one stem, which may be empty.
_TIME = re.compile(r"(.*?)[_. ]?\(?(months|days|years|time)\)?", re.IGNORECASE)
_STATUS = re.compile(r"(.*?)[_. ]?(status|event)", re.IGNORECASE)


def is_outcome(name: str) -> bool:
    return bool(_STANDARD.fullmatch(name.rpartition(":")[2]))


def find_outcomes(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    names = [*evidence.columns.names, *dataset.sample_facts.columns, str(dataset.y.name)]
    times, statuses = (
        {name: match[1].casefold() for name in names if (match := pattern.fullmatch(name))}
        for pattern in (_TIME, _STATUS)
    )
    # The Clinical Data Resource calls a status by the bare stem, as in OS beside OS.time.
    bare = set(times.values())
    statuses |= {name: name.casefold() for name in names if name.casefold() in bare}
    stems = set(times.values()) & set(statuses.values())
    if any(map(is_outcome, names)):  # A bare `time` beside a status is its follow-up.
        stems |= {""} & set(times.values())
    paired = {name for name, stem in (times | statuses).items() if stem in stems}
    is_named = np.array([is_outcome(name) or name in paired for name in evidence.columns.names])
    is_found = evidence.is_open & (is_named | np.isin(np.arange(len(is_named)), _other_follow_ups(evidence)))
    found = [evidence.name(column) for column in np.flatnonzero(is_found).tolist()]
    if found:
        yield Finding(
            "outcome",
            f"Set aside {few(found, 5)}: an outcome is not known when the prediction is needed. "
            f"{option('include', found[:1])} overrules that.",
            tuple(found),
        )


def find_unnamed_statuses(evidence: Evidence) -> Iterator[Finding]:
    """A column of two values beside a second follow-up time, where no other check has settled one."""
    for time in _other_follow_ups(evidence):
        levels = evidence.coded.levels.reindex([time - 1, time + 1])
        beside = levels.index[levels == 2]
        if len(beside) and evidence.is_open[beside].all():
            status = evidence.name(beside[-1])
            yield Finding(
                "outcome",
                f"{evidence.name(time)!r} is a second follow-up time, and {status!r} beside it may be its "
                f"status. If so, give {option('exclude', [status])}. If it is known at the start, give "
                f"{option('include', [status])}.",
                is_question=True,
            )


def _other_follow_ups(evidence: Evidence) -> list[int]:
    """Columns that are the target's time, in any unit, for most censored samples: their follow-up ended."""
    if not isinstance(evidence.target, Survival):
        return []
    tested = evidence.target.take(evidence.probed_rows)
    censored = np.flatnonzero(~tested.event & (tested.time > 0))
    times, firsts = np.unique(tested.time[censored], return_index=True)
    if len(times) < FEWEST_SAMPLES / 2:
        return []
    ratios = np.nan_to_num(evidence.probe.to_numpy()[censored[firsts]]) / times[:, None]
    typical = np.median(ratios, axis=0)
    is_same = abs(ratios - typical) < _ROUNDING * typical
    # Where all are followed for about as long, any steady column is in proportion to the time.
    is_telling = abs(times - np.median(times)) > 5 * _ROUNDING * times
    n_same = is_same[is_telling].sum(axis=0)
    return evidence.probe.columns[2 * n_same >= max(is_telling.sum(), FEWEST_SAMPLES * 2 / 3)].tolist()
