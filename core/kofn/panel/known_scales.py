"""The cohorts behind a panel, and how other samples come to its scale."""

from collections.abc import Sequence

from kofn.errors import InputError
from kofn.harmonise.transfer import FEWEST_REFERENCE_SAMPLES
from kofn.panel.file import PanelFile
from kofn.preprocess.cohort_scale import CohortScale
from kofn.runtime.wording import few, option


def share_one_scale(cohorts: Sequence[CohortScale], features: Sequence[str]) -> bool:
    """Whether these features needed nothing done in any cohort but what they need in the first."""
    kinds = {tuple(cohort.kinds.get(name, "as-is") for name in features) for cohort in cohorts}
    return len(kinds) <= 1 and not any(set(features) & set(cohort.features) for cohort in cohorts)


def describe_scale(panel: PanelFile) -> str:
    """Empty for a panel from one cohort."""
    if not (names := [cohort.name for cohort in panel.cohorts]):
        return ""
    calibrate = (
        f"give {option('calibrate')} a reference cohort: {FEWEST_REFERENCE_SAMPLES} or more unlabelled "
        "samples, of all classes, measured as the new ones were. A new cohort can be its own reference."
    )
    listed = ", ".join(map(repr, names))
    if share_one_scale(panel.cohorts, panel.features):
        return (
            f"The cohorts {listed} share one scale for the panel's features, so samples that were "
            f"measured as those were are scored as they are. For any others, {calibrate}"
        )
    return (
        f"The panel comes from cohorts on different scales: {listed}. It and its formula are on that of the "
        f"first. For samples that were measured as one of those was, name it, as in "
        f"{option('like', names[0])}. For any others, {calibrate}"
    )


def scale_to_use(panel: PanelFile, like: str | None, is_calibrated: bool) -> CohortScale | None:
    """That of the cohort the samples are `like`. No check tells near scales apart, so none is guessed."""
    by_name = {cohort.name: cohort for cohort in panel.cohorts}
    if like is None:
        if not is_calibrated and not share_one_scale(panel.cohorts, panel.features):
            raise InputError(describe_scale(panel))
        return None
    if is_calibrated:
        raise InputError(f"Give {option('like')} or {option('calibrate')}, not both.")
    if str(like) not in by_name:
        known = f"has the cohorts {few(by_name, len(by_name))}" if by_name else "comes from one cohort"
        raise InputError(f"{option('like')} names {like!r}, and the panel {known}.")
    return by_name[str(like)]
