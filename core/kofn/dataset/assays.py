"""Which kind of measurement each feature is: as the user or the file states it, or as the values show."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.names import COVARIATE
from kofn.errors import InputError
from kofn.matrices.frames import is_not_measured
from kofn.preprocess import detection, gaps
from kofn.preprocess.design import class_numbers, label_columns
from kofn.preprocess.kinds import UNLOGGED, WITH_DETECTION_LIMIT, Assay, Kind, checked_kind
from kofn.runtime.wording import few, option

Measurement = str | Mapping[str, str] | None

# Logged intensities and Ct values lie above this, and logged RNA mostly below.
_LOWEST_LOG_INTENSITY = 12
_WORDS = re.compile(r"[a-z_ ]{3,}|[^\d ]* \D*")


class Modality:
    """The numeric features of one file, with some of their samples to judge by.

    Attributes:
        is_eligible: Which features can be of the modality's kind, as an age beside genes cannot.
    """

    def __init__(self, dataset: Dataset, name: str, features: pd.Index) -> None:
        self.dataset, self.name, self.features = dataset, name, features
        self._bare = [feature.removeprefix(f"{name}:") for feature in features.tolist()]
        self.is_eligible = np.array([not COVARIATE.search(each) for each in self._bare])

    @cached_property
    def rows(self) -> np.ndarray:
        X = self.dataset.X
        return detection.sampled(X if len(self.features) == X.shape[1] else X[self.features])

    @property
    def eligible_rows(self) -> np.ndarray:
        return self.rows if self.is_eligible.all() else self.rows[:, self.is_eligible]

    def can_be(self, kind: str) -> np.ndarray:
        """Which features can be of this kind."""
        if kind == "as-is":
            return np.ones(len(self.features), bool)
        if kind == "counts":
            is_word = np.array([bool(_WORDS.fullmatch(each)) for each in self._bare])
            is_odd = is_word & (is_word.mean() < 0.05)  # As "platelets" is among gene ids.
            return self.is_eligible & ~is_odd & detection.could_be_genes(self.rows)
        is_negative = (self.rows < 0).any(axis=0) & (kind in UNLOGGED)
        return self.is_eligible & ~detection.are_codes(self.rows) & ~is_negative

    def can_be_counts(self) -> bool:
        genes = self.can_be("counts")
        return bool(genes.sum() >= 0.8 * self.is_eligible.sum() and (self.rows[:, genes] > 2).any())

    def judge(self) -> detection.Verdict:
        return detection.judge(self.eligible_rows) if self.is_eligible.any() else "as-is"

    def inferred_kinds(self, verdict: detection.Verdict, may_use_labels: bool) -> np.ndarray:
        """Each feature's kind, or None where it needs nothing done."""
        if verdict == "maybe-counts":
            raise InputError(
                f"{self.name!r} may hold raw counts, so depth could be mistaken for biology, but its "
                f"{self.is_eligible.sum()} columns do not settle it. Give {option('counts', 'total')} to "
                f"scale them to log-CPM, {option('measurement', 'abundances')} only to log them, or "
                f"{option('counts', 'no')} to use them as they are."
            )
        kinds = np.full(len(self.features), None)
        if verdict == "as-is" and len(self.features) < detection.WIDE:
            # Among a few clinical measurements, each has a distribution of its own.
            kinds[self.can_be("abundances") & detection.are_lognormal(self.rows, 10)] = "abundances"
        elif verdict != "as-is":
            kinds[self.can_be(verdict)] = verdict
        if verdict in ("as-is", "abundances") and np.isnan(self.rows).any():
            self._mark_undetected(kinds, verdict, may_use_labels)
        return kinds

    def assay(self, kind: Kind, is_member: np.ndarray) -> Assay:
        rows, features = self.rows[:, is_member], self.features[is_member]
        unmeasured: list[str] = []
        if kind in WITH_DETECTION_LIMIT:
            is_gap = (np.isnan(rows) | (rows == 0)) & ~is_not_measured(rows)
            unmeasured = features[self._fill_batches(is_gap)].tolist()
        is_levelled = (
            kind == "intensities" and len(features) >= detection.WIDE and detection.rise_together(rows)
        )
        return Assay(kind, tuple(features), tuple(unmeasured), is_levelled)

    def _mark_undetected(self, kinds: np.ndarray, verdict: Kind, may_use_labels: bool) -> None:
        """Give a kind with a detection limit to the features whose gaps mean that, or ask."""
        places = np.flatnonzero(self.can_be(verdict if verdict != "as-is" else "log-intensities"))
        logs, limited = self.rows[:, places], "log-intensities"
        if verdict == "abundances":
            logs, limited = np.log2(np.where(logs > 0, logs, np.nan)), "intensities"
        elif not gaps.is_one_log_scale(logs):
            return
        is_gap = np.isnan(self.rows[:, places])
        lean = gaps.gaps_lean(logs, is_gap)
        if lean < 0 or (lean > 0 and detection.could_be_ct(self.rows[:, places])):
            kinds[places] = limited if lean < 0 else "ct"
            return
        is_open = ~self._fill_batches(is_gap)
        is_undetected = is_open & gaps.at_the_limit(logs, is_gap)
        kinds[places[is_undetected]] = limited
        if not may_use_labels:
            return
        is_telling = is_open & ~is_undetected & gaps.gaps_tell_the_label(is_gap, label_columns(self._labels))
        if is_telling.any() and (verdict == "abundances" or np.nanmedian(logs) > _LOWEST_LOG_INTENSITY):
            cycles = f" (for qPCR, {option('measurement', 'ct')})" if detection.could_be_ct(logs) else ""
            raise InputError(
                f"Whether {few(self.features[places[is_telling]])} is empty nearly decides the label. If an "
                f"empty cell means undetected, give {option('measurement', limited)}{cycles}. If it means "
                f"not measured, give {option('measurement', verdict)}, and the gaps will be ignored."
            )

    @property
    def _labels(self) -> pd.Series:
        return self.dataset.y.iloc[detection.sample_rows(len(self.dataset.X))]

    def _fill_batches(self, is_gap: np.ndarray) -> np.ndarray:
        dataset, rows = self.dataset, detection.sample_rows(len(self.dataset.X))
        named = (
            column for column in (dataset.batches, dataset.groups, dataset.cohorts) if column is not None
        )
        divisions = [*named, *(column for _, column in dataset.sample_facts.items())]
        return gaps.gaps_fill_batches(
            is_gap, (column.iloc[rows] for column in divisions), class_numbers(self._labels)
        )


def modalities_in(dataset: Dataset) -> list[Modality]:
    owners = dataset.feature_facts["modality"][[kind.kind in "iuf" for kind in dataset.X.dtypes]]
    return [Modality(dataset, name, owners.index[owners == name]) for name in owners.unique()]


def settle_kinds(
    dataset: Dataset, modalities: list[Modality], measurement: Measurement, counts: str, may_use_labels: bool
) -> pd.Series:
    """Each feature's kind; None for one that nothing is said of and nothing is done to."""
    for_all, by_name = checked_measurement(dataset, measurement)
    if counts in ("deseq2", "total") and for_all not in (None, "counts"):
        raise InputError(f"{option('counts', counts)} and {option('measurement', for_all)} disagree.")
    stated: dict[str, Any] = {each.name: by_name.get(each.name) for each in modalities}
    unstated = [each for each in modalities if stated[each.name] is None]
    if for_all == "counts" or (counts in ("deseq2", "total") and "counts" not in stated.values()):
        likely = [each for each in unstated if _from_file(each) == "counts" or "counts" in each.judge()]
        stated |= {each.name: "counts" for each in likely or filter(Modality.can_be_counts, unstated)}
    elif for_all or counts == "no":
        stated |= {each.name: for_all or "as-is" for each in unstated}

    kinds = pd.Series([None] * dataset.X.shape[1], dataset.X.columns, object)
    for modality in modalities:
        declared = _from_file(modality)
        if declared and stated[modality.name] in (None, declared):  # No guess overrules the format.
            kinds[modality.features] = dataset.feature_facts["measurement"][modality.features]
        elif kind := stated[modality.name]:
            is_member = modality.can_be(kind)
            if kind in UNLOGGED and (modality.eligible_rows < 0).any(axis=0).mean() > 0.2:
                raise InputError(
                    f"{modality.name!r} has negative values, so it holds no unlogged {kind}. State each "
                    f"modality's own kind in {option('measurement')}."
                )
            is_alone = len(modalities) == 1 or modality.name in by_name
            if is_alone and kind != "counts" and not is_member.any():  # They only look like codes.
                is_member = modality.is_eligible
            kinds[modality.features[is_member]] = kind
        else:
            kinds[modality.features] = modality.inferred_kinds(modality.judge(), may_use_labels)
    for name, kind in by_name.items():
        if name not in stated and name in kinds.index:
            kinds[name] = kind
    return kinds


def _from_file(modality: Modality) -> Kind | None:
    facts = modality.dataset.feature_facts
    if "measurement" not in facts:
        return None
    said = facts["measurement"][modality.features].dropna()
    return checked_kind(said.mode()[0]) if 2 * len(said) > len(modality.features) else None


def checked_measurement(dataset: Dataset, measurement: Measurement) -> tuple[Kind | None, dict[str, Kind]]:
    """The kind that is stated for all files, and those that are stated by modality or by feature."""
    if measurement is None or isinstance(measurement, str):
        return None if measurement is None else checked_kind(measurement), {}
    if not isinstance(measurement, Mapping):
        raise InputError(
            f"{option('measurement')} must be a kind, or {{modality: kind}}; got {measurement!r}."
        )
    modalities = dict.fromkeys(dataset.modalities)
    if unknown := [name for name in measurement if name not in modalities and name not in dataset.X.columns]:
        raise InputError(
            f"{option('measurement')} names {unknown[0]!r}, which is no feature and none of the modalities "
            f"{few(modalities, 10)}."
        )
    return None, {name: checked_kind(kind) for name, kind in measurement.items()}
