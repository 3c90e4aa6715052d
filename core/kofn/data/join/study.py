"""Reading all of a study's files, and finding the one that lists the samples."""

import os
from dataclasses import replace

from kofn.data.events import with_status
from kofn.data.join.patients import labels_by_sample
from kofn.data.join.tables import match_by_id, match_by_position, match_itself
from kofn.data.joining import Joined, join
from kofn.data.labels import holding, lists_only_labels, no_target
from kofn.data.options import Paths, ReadOptions, as_list
from kofn.data.read.cls import CLS_TARGET
from kofn.data.read.dispatch import read_table
from kofn.data.read.source import file_ending
from kofn.data.slides import holds_slides, pool_slides
from kofn.data.sources import named_files, read_files
from kofn.runtime.wording import option


def join_study(paths: Paths, options: ReadOptions) -> tuple[Joined, ReadOptions]:
    """Only the joined copies outlive this function, which keeps the peak of memory at twice the numbers."""
    files, label_path = named_files(paths), next(map(os.fspath, as_list(options.labels)), None)
    if label_path and file_ending(label_path) == ".cls":
        options = replace(options, target=CLS_TARGET)
    named = options.group, options.batch, options.id_column, *options.categorical, *options.ignore
    optional, anchor = () if options.features is None else named, None
    if label_path:
        listing = read_table(label_path, options, is_sample_sheet=True)
        if (anchor := holding(listing, options.target)) is None:
            raise no_target(options.target, [listing], "")
        options = with_status(options, anchor)
    tables = dict(zip(files, read_files(files, options), strict=True))
    for name, table in tables.items():
        tables[name] = pool_slides(table, anchor, options) if holds_slides(table) else table
    matches = {}
    if anchor is None:
        held = ((name, way) for name, table in tables.items() if (way := holding(table, options.target)))
        name, anchor = next(held, ("", None))
        if anchor is None:
            hint = f" If the labels are in another file, give it with {option('labels')}."
            if any(table.other_sheets for table in tables.values()):
                hint += f" If they are on another sheet, give this file with {option('labels')} too."
            raise no_target(options.target, list(tables.values()), hint)
        options = with_status(options, anchor)
        if len(tables) > 1 and lists_only_labels(anchor, options):
            del tables[name]
        else:
            matches[name] = match_itself(anchor, options)
    elif label_path and file_ending(label_path) == ".cls":
        name = next(iter(tables))
        matches[name] = first = match_by_position(tables[name], anchor, options)
        anchor = replace(anchor, index=first.key.ids if first.key else None)
    else:
        anchor = labels_by_sample(anchor, next(iter(tables.values())).orientations()[0], options)
    matches = {
        name: matches.get(name) or match_by_id(table, anchor, options) for name, table in tables.items()
    }
    return join(anchor, matches, options, optional=optional), options
