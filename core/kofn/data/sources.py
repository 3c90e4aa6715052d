"""The data files as modalities: their names, and the names that their features take."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kofn.data.features import Block
from kofn.data.options import Paths, ReadOptions, as_list
from kofn.data.read.dispatch import read_table
from kofn.data.read.source import file_ending
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.runtime.wording import counted, few, option


def named_files(paths: Paths) -> dict[str, str]:
    """{modality: path}. The name is given as in NAME=PATH, or else is the file's own."""
    given = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not given:
        raise InputError("Name at least one data file.")
    pairs = []
    for path in given:
        named = None if os.path.exists(path) else re.fullmatch(r"([\w-]+)=(.+)", path)
        pairs.append((named[1], os.path.expanduser(named[2])) if named else (_stem(path), path))
    if len({os.path.realpath(path) for _, path in pairs}) < len(pairs):
        raise InputError(f"One file is given twice among {few(given, 5)}.")
    if len(files := dict(pairs)) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise InputError(f"Two files would give their features the name {name!r}. Name each, as in rna=FILE.")
    return files


def _stem(path: str) -> str:
    name, suffix = Path(path).name, file_ending(path)
    return (name[: name.lower().rindex(suffix)] if suffix else name).replace(":", "_")


def read_files(files: dict[str, str], options: ReadOptions) -> list[Table]:
    stated = as_list(options.samples_in) or ["auto"]
    if len(stated) not in (1, len(files)) or not set(stated) <= {"auto", "rows", "columns"}:
        raise InputError(
            f"{option('samples_in')} is rows, columns or auto, given once or once for each of "
            f"{counted(len(files), 'file')}; got {few(stated, 5)}."
        )
    tables = []
    for path, way in zip(files.values(), stated * (len(files) // len(stated)), strict=True):
        table = read_table(path, options)
        tables.append(table if way == "auto" else table.oriented("rows" if way == "rows" else "columns"))
    return tables


def prefixes_for(features: Sequence[str], held: dict[str, Sequence[str]]) -> dict[str, str]:
    """{file's modality: prefix} that turns the names `held` by new files into the wanted `features`.

    A file takes the modality of its own name, or else the only one whose features it holds.
    """
    wanted: dict[str, set[str]] = {"": {feature.casefold() for feature in features}}
    for modality, colon, name in (feature.partition(":") for feature in features):
        if colon:
            wanted.setdefault(modality + colon, set()).add(name.casefold())
    prefixes, fitting = {}, {}
    for file, names in held.items():
        folded = {name.casefold() for name in names}
        shares = {
            prefix: len(names & folded) / len(names) for prefix, names in wanted.items() if names & folded
        }
        if f"{file}:" in shares or "" in shares:
            prefixes[file] = f"{file}:" if f"{file}:" in shares else ""
        else:
            fitting[file] = shares
    for file, shares in fitting.items():
        fitting[file] = {prefix: share for prefix, share in shares.items() if prefix not in prefixes.values()}
    while fitting:
        file = min(fitting, key=lambda file: len(_likely(fitting[file])))
        likely = _likely(shares := fitting.pop(file))
        rivals = [other for other in fitting if likely and _likely(fitting[other]) == likely]
        if len(likely) > 1 or rivals:
            raise InputError(
                f"Cannot tell which modality {few([file, *rivals])} is: the features fit "
                f"{few(prefix[:-1] for prefix in likely)}. Name each file, as in {likely[0][:-1]}=FILE."
            )
        prefixes[file] = likely[0] if likely else f"{file}:" if len(held) > 1 else ""
        for shares in fitting.values():
            shares.pop(prefixes[file], None)
    return prefixes


def _likely(shares: dict[str, float]) -> list[str]:
    return [prefix for prefix, share in shares.items() if 2 * share > max(shares.values())]


def name_features(blocks: list[Block], features: Sequence[str] | None) -> None:
    """Give each block its prefix. With known `features`, also take over their letter case."""
    if features is None:
        for block in blocks if len(blocks) > 1 else ():
            block.prefix = f"{block.name}:"
        return
    prefixes = prefixes_for(features, {block.name: block.names for block in blocks})
    for block in blocks:
        block.prefix = prefixes[block.name]
        block.name = block.prefix[:-1] or block.name
        wanted = {
            feature.removeprefix(block.prefix) for feature in features if feature.startswith(block.prefix)
        }
        absent = {name.casefold(): name for name in sorted(wanted - set(block.names))}
        names = [name if name in wanted else absent.pop(name.casefold(), name) for name in block.names]
        if changed := [old for old, new in zip(block.names, names, strict=True) if old != new]:
            block.notes.append(f"Matched in another letter case: {few(changed)}.")
        block.names = names
