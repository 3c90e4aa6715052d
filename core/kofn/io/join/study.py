"""Reading all of a study's files, and finding the one that lists the samples."""

from dataclasses import replace
from typing import NoReturn

from kofn.io.events import with_status
from kofn.io.join.cohorts import split_study
from kofn.io.join.joined import Joined, join
from kofn.io.join.sheets import first_match, sheet_matches
from kofn.io.join.tables import Match, match_by_id, match_by_position, match_itself
from kofn.io.labels import holding, lists_only_labels, no_target
from kofn.io.options import Paths, ReadOptions
from kofn.io.read.arrays import CLS_TARGET
from kofn.io.read.streams import file_ending
from kofn.io.slides import pooled
from kofn.io.sources import Study, read_study
from kofn.io.table import Table
from kofn.runtime.wording import option


def join_study(paths: Paths, options: ReadOptions) -> tuple[dict[str, Joined], ReadOptions]:
    """Each cohort's joined samples, and the options with the target that a CLS file implies, or the status.

    Only the joined copies outlive this function, which keeps the peak of memory at twice the numbers.
    """
    study = read_study(paths, options, needs_annotation=options.features is None)
    if _cls_file(study):
        options = replace(options, target=CLS_TARGET)
    every = (*study.sheets, *study.modalities.values())
    if holder := next((way for table in every if (way := holding(table, options.target))), None):
        options = with_status(options, holder)
    _move_sheets(study, options)
    return {name: _join_cohort(own, options) for name, own in split_study(study, options).items()}, options


def _cls_file(study: Study) -> Table | None:
    return next((sheet for sheet in study.sheets if file_ending(sheet.path) == ".cls"), None)


def _join_cohort(study: Study, options: ReadOptions) -> Joined:
    tables = {name: pooled(table, study.sheets, options) for name, table in study.modalities.items()}
    first, sheets = next(iter(tables)), study.sheets
    matches: dict[str, Match] = {}
    if cls := _cls_file(study):
        matches[first] = by_position = match_by_position(tables[first], cls, options)
        labels = anchor = replace(cls, index=by_position.key.ids if by_position.key else None)
        sheets = [sheet for sheet in sheets if sheet is not cls]
    elif found := next(((sheet, way) for sheet in sheets if (way := holding(sheet, options.target))), None):
        labels, sheets = found[1], [sheet for sheet in sheets if sheet is not found[0]]
        matches[first], anchor = first_match(tables[first], labels, sheets, options)
        if anchor is not labels:
            sheets = [labels, *(sheet for sheet in sheets if not sheet.is_same_file(anchor))]
    else:
        held = ((name, way) for name, table in tables.items() if (way := holding(table, options.target)))
        name, labels = next(held, None) or _no_target(sheets, list(tables.values()), options)
        matches[name], anchor = match_itself(labels, options), labels
    matches = {
        name: matches.get(name) or match_by_id(table, anchor, options) for name, table in tables.items()
    }

    named = (
        options.group,
        options.match,
        options.batch,
        options.id_column,
        *options.categorical,
        *options.ignore,
    )
    joined = join(
        anchor,
        matches,
        sheet_matches(sheets, anchor, list(matches.values()), options),
        options,
        optional=() if options.features is None else named,
    )
    joined.files = tuple(study.files)
    return joined


def _move_sheets(study: Study, options: ReadOptions) -> None:
    """A file without features that stands among the data files is a sample sheet."""
    for name, table in list(study.modalities.items()):
        if len(study.modalities) == 1:
            return
        labels = holding(table, options.target)
        way = labels or table.orientations()[0]
        has_features = not labels and any(way.field(column) is not None for column in options.categorical)
        if lists_only_labels(way, options) and not has_features:
            study.sheets.append(study.modalities.pop(name))


def _no_target(sheets: list[Table], tables: list[Table], options: ReadOptions) -> NoReturn:
    if sheets:
        raise no_target(options.target, sheets, "")
    hint = f" If the labels are in another file, give it with {option('labels')}."
    if any(table.other_sheets for table in tables):
        hint += f" If they are on another sheet, give this file with {option('labels')} too."
    raise no_target(options.target, tables, hint)
