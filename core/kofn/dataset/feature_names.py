"""Finding features by name, id or symbol. This is the only place that says when two features are one."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from kofn.dataset.genes import ENSEMBL_GENE, GENCODE, unversioned
from kofn.dataset.names import kept_apart
from kofn.errors import InputError
from kofn.runtime.checks import as_list, suggestion, whole_number
from kofn.runtime.wording import few, option

# Names alone, or `Dataset.feature_facts`: a frame by name with any of the facts below.
Features: TypeAlias = Sequence[str] | pd.Index | pd.DataFrame

# What another file needs in order to find a feature again.
IDENTITY_FACTS = ("modality", "symbol", "entrez", "ensembl", "id", "shared_name")

_PREFIX = re.compile(r"[\w-]+:")
_GENE_IDS = ("ensembl", "entrez")


@dataclass(frozen=True, slots=True)
class _Feature:
    """Whatever is not known is empty. `prefix` is the modality as it stands before `name`."""

    prefix: str
    name: str
    symbol: str
    entrez: str
    ensembl: str
    id: str
    shared_name: str

    @property
    def is_probe(self) -> bool:
        """Whether it is one of perhaps several measurements of its gene, as a probe or a transcript is."""
        return self.id != self.symbol and unversioned(self.id) not in (self.entrez, self.ensembl)


def names_of(features: Features) -> list[str]:
    return features.index.tolist() if isinstance(features, pd.DataFrame) else list(features)


def _described(features: Features) -> list[_Feature]:
    names = names_of(features)
    facts = features if isinstance(features, pd.DataFrame) else pd.DataFrame()
    columns = [
        facts[fact].fillna("").tolist() if fact in facts else [""] * len(names) for fact in IDENTITY_FACTS
    ]
    return [_describe(*row) for row in zip(names, *columns, strict=True)]


def _describe(
    full: str, modality: str, symbol: str, entrez: str, ensembl: str, own: str, shared: str
) -> _Feature:
    found = _PREFIX.match(full)
    prefix = f"{modality}:" if full.startswith(f"{modality}:") else found[0] if found and not modality else ""
    name = full.removeprefix(prefix).strip()
    first, _, second = name.partition("|")
    if second and (gencode := GENCODE.fullmatch(name)):
        own, ensembl, symbol = gencode.groups()
    elif ENSEMBL_GENE.fullmatch(first):
        ensembl, symbol, own = ensembl or first, symbol or second, own or first
    elif ENSEMBL_GENE.fullmatch(second):
        ensembl, symbol, own = ensembl or second, symbol or first, own or second
    elif second.isdecimal():  # As in TCGA's TP53|7157.
        entrez, symbol, own = entrez or second, symbol or first, own or second
    elif not symbol and not own and not (entrez or ensembl):
        symbol = name
    return _Feature(prefix, name, symbol or shared, entrez, unversioned(ensembl), own or name, shared)


def _as_in_r(name: str) -> str:
    """What R's make.names leaves of it."""
    return re.sub(r"^(?=[\d_]|\.\d)", "X", re.sub(r"[^\w.]", ".", name))


Spelling = Callable[[_Feature], str]

# The spellings of a wanted and of an offered feature under which they are one, surest first.
_SPELLINGS: list[tuple[Spelling, Spelling]] = [
    (lambda f: f.name.casefold(),) * 2,
    (lambda f: unversioned(f.id).casefold(),) * 2,
    (lambda f: re.sub(r"[\s_.-]", " ", f.name).casefold(),) * 2,
    (lambda f: _as_in_r(f.name), lambda f: f.name),
    (lambda f: f.name, lambda f: _as_in_r(f.name)),
]
_GENES: list[Spelling] = [
    lambda f: f.ensembl,
    lambda f: f.entrez or (f.name if f.name.isdecimal() and not f.is_probe else ""),
    # A symbol that two genes of one file share does not say which of them is meant.
    lambda f: "" if f.shared_name and not f.is_probe else (f.symbol or f.name).casefold(),
]


def find_features(wanted: Features, offered: Features) -> dict[int, list[int]]:
    """For the position of each wanted feature that is found, the positions of those offered for it.

    A feature is found by its name; else by another spelling of the name or id; else by its gene's Ensembl
    id, Entrez id or symbol. A step that would merge two features is skipped, and so are ambiguous features.
    Only the probes of one gene stand for it together, and for each of its probes on another platform.

    Example:
        >>> find_features(["ENSG00000141510.7", "HLA-A", "MYC"], ["HLA.A", "ENSG00000141510.9"])
        {0: [1], 1: [0]}
    """
    if _flags(wanted, "by_order").any():
        offered = _numbered(offered)
    is_clear = [~_flags(features, "ambiguous") for features in (wanted, offered)]
    places = {name: place for place, name in enumerate(names_of(offered)) if is_clear[1][place]}
    found = {
        place: [places[name]]
        for place, name in enumerate(names_of(wanted))
        if name in places and is_clear[0][place]
    }
    has_ids = all(
        {"entrez", "symbol"} & set(getattr(features, "columns", ())) for features in (wanted, offered)
    )
    if len(found) == len(is_clear[0]) and not has_ids:
        return found
    ours, theirs = _described(wanted), _described(offered)
    found = {
        place: others for place, others in found.items() if not _are_namesakes(ours[place], theirs[others[0]])
    }
    is_one_platform = not _probes(ours).isdisjoint(_probes(theirs))
    steps = [(*pair, False) for pair in _SPELLINGS] + [(gene, gene, True) for gene in _GENES]
    for our_key, their_key, is_by_gene in steps:
        taken = {other for others in found.values() for other in others}
        left = _grouped(
            ours, (place for place in np.flatnonzero(is_clear[0]).tolist() if place not in found), our_key
        )
        if not left:
            continue
        free = _grouped(theirs, (place for place in places.values() if place not in taken), their_key)
        for key in left.keys() & free.keys():
            sides = [ours[place] for place in left[key]], [theirs[place] for place in free[key]]
            if _are_one(*sides, is_by_gene, is_one_platform):
                found |= dict.fromkeys(left[key], free[key])
    return dict(sorted(found.items()))


def _flags(features: Features, fact: str) -> np.ndarray:
    if isinstance(features, pd.DataFrame) and fact in features:
        return features[fact].eq(True).to_numpy()
    return np.zeros(len(features), bool)


def _numbered(features: Features) -> Features:
    """As panels of format 1 knew repeated names: "TP53", "TP53 (2)", in the order of the file."""
    names = [f.prefix + f.shared_name if f.shared_name else f.prefix + f.name for f in _described(features)]
    return kept_apart(names)[0]


def _grouped(
    features: list[_Feature], places: Iterable[int], key: Spelling
) -> dict[tuple[str, str], list[int]]:
    groups = defaultdict(list)
    for place in places:
        if spelt := key(features[place]):
            groups[features[place].prefix, spelt].append(place)
    return groups


def _differ(features: list[_Feature], gene_id: str) -> bool:
    """Whether these are different genes. What a probe is said to measure changes with its annotation."""
    return len({getattr(feature, gene_id) for feature in features if not feature.is_probe} - {""}) > 1


def _are_namesakes(one: _Feature, other: _Feature) -> bool:
    """Whether one name covers two genes. Every platform that numbers its probes starts from 1."""
    is_numbered = one.id.isdecimal() and one.is_probe and other.is_probe and one.symbol and other.symbol
    return _differ([one, other], "entrez") or bool(is_numbered and one.symbol != other.symbol)


def _probes(features: list[_Feature]) -> set[tuple[str, str]]:
    return {(f.id, f.symbol if f.id.isdecimal() else "") for f in features if f.is_probe and f.symbol}


def _are_one(ours: list[_Feature], theirs: list[_Feature], is_by_gene: bool, is_one_platform: bool) -> bool:
    if not is_by_gene:
        return len(ours) == len(theirs) == 1 and not _are_namesakes(ours[0], theirs[0])
    are_probes = [all(feature.is_probe for feature in side) for side in (ours, theirs)]
    return (
        all(is_probes or len(side) == 1 for is_probes, side in zip(are_probes, (ours, theirs), strict=True))
        and not (all(are_probes) and is_one_platform)
        and not any(_differ(ours + theirs, gene_id) for gene_id in _GENE_IDS)
    )


def locate(features: Features, wanted: Any, role: str) -> list[int]:
    """The positions among `features` of those given by index, name, id or symbol, each once.

    A name needs its modality only if several have it. The symbol of a gene with several probes means all of
    them in "exclude", and otherwise the one with the highest `mean`.

    Args:
        features: Names, or `Dataset.feature_facts`.
        wanted: One name or index, several, or None.
        role: The option, for messages.

    Raises:
        InputError: No feature, or more than one, goes by a name.

    Example:
        >>> locate(["rna:TP53", "rna:MYC"], ["myc", 0], "include")
        [1, 0]
    """
    names, positions = names_of(features), []
    described = functools.cache(lambda: _described(features))
    places = functools.cache(lambda: _places_by_name(names))
    for column in as_list(wanted):
        if not isinstance(column, str):
            positions.append(whole_number(f"An index in {option(role)}", column, 0, len(names) - 1))
        elif (count := len(places().get(column, ()))) == 1:
            positions += places()[column]
        elif count:
            raise InputError(
                f"{option(role)} names {column!r}, and {count} columns have that name. Give an index."
            )
        else:
            positions += _known_as(column, features, described(), role)
    return list(dict.fromkeys(positions))


def _places_by_name(names: list[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    return places


def _known_as(alias: str, features: Features, described: list[_Feature], role: str) -> list[int]:
    names, plain = names_of(features), unversioned(alias.strip()).casefold()
    aliases: list[Spelling] = [
        lambda f: f.name,
        lambda f: f.id,
        lambda f: f.symbol,
        lambda f: f.ensembl,
        lambda f: f.entrez,
    ]
    for key in aliases:
        spelt = ((f.prefix.casefold(), unversioned(key(f)).casefold()) for f in described)
        if held := [
            place for place, (prefix, name) in enumerate(spelt) if name and plain in (name, prefix + name)
        ]:
            break
    else:
        known = [*names, *(feature.symbol for feature in described)]
        raise InputError(f"{option(role)} names {alias!r}, which is not a feature.{suggestion(alias, known)}")
    held = [place for place in held if described[place].name == alias] or held
    if len({described[place].prefix for place in held}) > 1:
        raise InputError(
            f"{option(role)} names {alias!r}, which several modalities have: {few(names[p] for p in held)}."
        )
    if len(held) == 1 or role == "exclude":
        return held
    if isinstance(features, pd.DataFrame) and "mean" in features and all(described[p].is_probe for p in held):
        return [held[features["mean"].iloc[held].astype(float).fillna(-np.inf).argmax()]]
    raise InputError(
        f"{option(role)} names {alias!r}, which could be {few((names[p] for p in held), 5)}. Name one."
    )
