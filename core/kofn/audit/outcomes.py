"""Other outcomes, such as follow-up times, which are known only once it is too late to predict.

Their values look like any measurement, so this check alone goes by names: those that a standard fixes.
"""

import re
from collections.abc import Iterator

from kofn.audit.evidence import Evidence
from kofn.data.finding import Finding
from kofn.runtime.wording import few, option

_ENDPOINT = r"(OS|DSS|DFS|DFI|PFS|PFI|RFS|EFS|DMFS|MFS|TTP)"
_STANDARD = re.compile(
    # cBioPortal, and TCGA's Clinical Data Resource
    rf"{_ENDPOINT}[_. ](months|days|years|time|status|event)"
    # GDC, where only birth lies before the diagnosis
    r"|(.+[._])?(days_to_(?!birth).+|vital_status)"
    # R's survival package
    r"|futime|fustat",
    re.IGNORECASE,
)
# A time and its status go by one stem, which may be empty.
_TIME = re.compile(r"(.*?)[_. ]?(months|days|years|time)", re.IGNORECASE)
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
