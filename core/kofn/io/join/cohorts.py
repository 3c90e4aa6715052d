"""Telling cohorts from modalities: the same features in other samples, or other features in the same ones."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kofn.dataset.feature_names import find_features
from kofn.dataset.names import is_missing, kept_apart
from kofn.errors import InputError
from kofn.io.join.keys import own_key
from kofn.io.join.tables import Match, best_match, match_by_position
from kofn.io.labels import holding
from kofn.io.options import ReadOptions
from kofn.io.read.streams import file_ending
from kofn.io.sources import Study
from kofn.io.table import Table
from kofn.matrices.frames import dense

_LEAST_SHARED_FEATURES = 0.2
# Past this share of the common ids with two labels, the files merely number their samples alike.
MOST_RELABELLED = 0.1
_FEWEST_COMPARED = 10
_FEATURES_COMPARED = 300


@dataclass(frozen=True)
class _File:
    """A data file with its samples in rows, and the sheets that tell of them."""

    table: Table
    labels: np.ndarray | None
    sheets: dict[int, Match]


def split_study(study: Study, options: ReadOptions) -> dict[str, Study]:
    """The study of each cohort, by the name of its first file. Most studies are one cohort."""
    whole = {next(iter(study.modalities)): study}
    if len(study.modalities) == 1:
        return whole
    try:
        files = {name: _placed(place, study, options) for place, name in enumerate(study.modalities)}
        cohorts: list[list[str]] = []
        for name, file in files.items():
            if cohort := next(
                (each for each in cohorts if _are_same_samples(files[each[0]], file, options)), None
            ):
                cohort.append(name)
            else:
                cohorts.append([name])
    except InputError:  # Joining them as modalities gives the better message.
        return whole
    firsts = [files[name].table for name in cohorts[0]]
    if len(cohorts) == 1 or not all(
        any(_shared_features(first, files[name].table, options) for first in firsts for name in cohort)
        for cohort in cohorts[1:]
    ):
        return whole
    return {cohort[0]: _own_study(cohort, files, study) for cohort in cohorts}


def _placed(place: int, study: Study, options: ReadOptions) -> _File:
    tables = list(study.modalities.values())
    table = holding(tables[place], options.target) or tables[place]
    sheets = {number: holding(sheet, options.target) or sheet for number, sheet in enumerate(study.sheets)}
    by_order = [number for number, sheet in sheets.items() if file_ending(sheet.path) == ".cls"]
    matches = {
        number: match
        for number, sheet in sheets.items()
        if number not in by_order and (match := _best_way(table, sheet, options))
    }
    if by_order:
        number = by_order[place if len(by_order) == len(tables) else 0]
        matches[number] = match_by_position(table, sheets[number], options)
    labelled = [number for number in matches if holding(sheets[number], options.target)]
    if len(labelled) > 1:  # Each cohort has a sheet of its own, and their ids coincide.
        own = [number for number in sheets if holding(sheets[number], options.target)][place:][:1]
        best = max(labelled, key=lambda number: (_fit(matches[number]), number in own))
        matches = {n: match for n, match in matches.items() if n == best or n not in labelled}
        labelled = [best]
    if labelled:
        match, sheet = matches[labelled[0]], sheets[labelled[0]]
        labels, is_found = np.full(len(match.table.rows), "", object), match.positions >= 0
        labels[match.positions[is_found]] = _labels(sheet, options)[is_found]
        return _File(match.table, labels, matches)
    if holding(table, options.target):
        return _File(table, _labels(table, options), matches)
    anchors = (way for other in tables if (way := holding(other, options.target)))
    found = (best_match(table, anchor, options) for anchor in anchors)
    if not (any_match := next(iter(matches.values()), None) or next(filter(None, found), None)):
        raise InputError(f"Nothing ties {table.path} to the labels.")
    return _File(any_match.table, None, matches)


def _best_way(table: Table, sheet: Table, options: ReadOptions) -> Match | None:
    return next(filter(None, (best_match(table, way, options) for way in sheet.orientations())), None)


def _fit(match: Match) -> tuple[int, int]:
    return match.count, -len(match.positions)


def _labels(table: Table, options: ReadOptions) -> np.ndarray:
    cells = table.field(options.target or "")
    assert cells is not None
    return cells[table.rows]


def _are_same_samples(first: _File, second: _File, options: ReadOptions) -> bool:
    if not own_key(first.table, options) and not own_key(second.table, options):
        return first.labels is None or second.labels is None or np.array_equal(first.labels, second.labels)
    if not (match := best_match(second.table, first.table, options)):
        return False
    ours = np.flatnonzero(match.positions >= 0)
    theirs = match.positions[ours]
    if first.labels is not None and second.labels is not None:
        a, b = first.labels[ours], second.labels[theirs]
        is_known = ~is_missing(a) & ~is_missing(b)
        agree = (a == b) | (pd.to_numeric(a, errors="coerce") == pd.to_numeric(b, errors="coerce"))
        if np.sum(is_known & ~agree) > MOST_RELABELLED * is_known.sum():
            return False
    if 2 * match.count > min(len(first.table.rows), len(second.table.rows)):
        return True
    if not (pairs := _shared_features(first.table, second.table, options)):
        return True
    # A few samples in both are repeats if their values agree, and else were measured in two ways.
    if match.count < _FEWEST_COMPARED:
        return False
    left, right = np.transpose(pairs[:: 1 + len(pairs) // _FEATURES_COMPARED])
    ranks = _ranks(first.table, ours, left), _ranks(second.table, theirs, right)
    return bool(np.sum(ranks[0] * ranks[1]) < 0.5 * np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1]))


def _ranks(table: Table, samples: np.ndarray, columns: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(dense(table.values[:, columns])[table.rows[samples]]).rank(pct=True)
    return (ranks - ranks.mean()).fillna(0).to_numpy()


def _shared_features(first: Table, second: Table, options: ReadOptions) -> list[tuple[int, int]]:
    """Pairs of columns that are one feature; none, unless they are a good part of the smaller table."""
    named, columns, facts = options.named, [], []
    for table in (first, second):
        is_numeric = 2 * table.word_counts <= len(table.rows)
        own = [
            c
            for c, name in enumerate(table.folded)
            if is_numeric[c] and name not in named and c not in table.id_ranks
        ]
        columns.append(own)
        facts.append(pd.DataFrame(table.feature_facts, kept_apart(table.names)[0]).iloc[own])
    pairs = [(columns[0][ours], columns[1][theirs[0]]) for ours, theirs in find_features(*facts).items()]
    return pairs if len(pairs) >= _LEAST_SHARED_FEATURES * min(map(len, columns)) else []


def _own_study(names: list[str], files: dict[str, _File], study: Study) -> Study:
    """With the sheets that tell of this cohort, less their rows about the others."""
    sheets = []
    for number, sheet in enumerate(study.sheets):
        matches = {name: file.sheets[number] for name, file in files.items() if number in file.sheets}
        own = [match for name, match in matches.items() if name in names]
        others = [match for name, match in matches.items() if name not in names]
        if own and others and (way := own[0].anchor):
            is_ours, is_theirs = (np.any([m.positions >= 0 for m in side], axis=0) for side in (own, others))
            sheets.append(replace(way, skipped=(*way.skipped, *way.rows[is_theirs & ~is_ours].tolist())))
        elif own or not others:  # One that matches no file may be tied to them through another.
            sheets.append(sheet)
    return Study({name: files[name].table for name in names}, sheets, study.files)
