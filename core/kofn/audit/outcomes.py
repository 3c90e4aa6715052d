"""Other outcomes, such as follow-up times, which are known only once it is too late to predict.

Their values look like any measurement, so this check alone goes by names: the field's own for endpoints.
"""

import re
from collections.abc import Iterator

from kofn.audit.evidence import Evidence
from kofn.dataset.finding import Finding
from kofn.runtime.wording import few, option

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
    # R's survival package
    r"|futime|fustat",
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
    paired = {name for name, stem in (times | statuses).items() if stem in stems}
    found = [
        name
        for name, is_open in zip(evidence.columns.names, evidence.is_open, strict=True)
        if is_open and (is_outcome(name) or name in paired)
    ]
    if found:
        yield Finding(
            "outcome",
            f"Set aside {few(found, 5)}: an outcome is not known when the prediction is needed. "
            f"{option('include', found[:1])} overrules that.",
            tuple(found),
        )
