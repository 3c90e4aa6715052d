"""Giving new samples' features the names that a panel or a first cohort has for them."""

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.feature_names import Features, find_features, names_of
from kofn.errors import InputError
from kofn.matrices.frames import to_matrix
from kofn.runtime.wording import counted, few

_MOST_MODALITIES = 20  # Beyond that, the colon is part of the names, as in chr1:1234.


def named_like(
    wanted: Features, X: pd.DataFrame, facts: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """`X` and its feature facts under the `wanted` names, and notes on what that took.

    A gene with several probes is their mean, so that no sample's value depends on the other samples. A
    column that only bears a wanted name, and is not known to be that feature, is left out. The rest stay.

    Example:
        >>> named_like(["TP53"], pd.DataFrame({"tp53": [7.5]}))[0].columns.tolist()
        ['TP53']
    """
    facts = pd.DataFrame(index=X.columns) if facts is None else facts
    ours, theirs, found = names_of(wanted), X.columns.tolist(), find_features(wanted, facts)
    sources = {ours[place]: others for place, others in found.items()}
    used, reserved = {other for others in found.values() for other in others}, set(ours)
    unused = {name: [place] for place, name in enumerate(theirs) if place not in used}
    doubtful = [name for name in unused if name in reserved and name not in sources]
    columns = sorted(
        (sources | {name: places for name, places in unused.items() if name not in reserved}).items(),
        key=lambda column: column[1][0],
    )
    names, firsts = [name for name, _ in columns], [places[0] for _, places in columns]
    if names == theirs:
        return X, facts, []

    notes = []
    if renamed := [f"{theirs[places[0]]} as {name}" for name, places in columns if name != theirs[places[0]]]:
        notes.append(f"Found {counted(len(renamed), 'feature')} under another name or id: {few(renamed)}.")
    if doubtful:
        notes.append(f"Left out, as the name is repeated or is that of another gene: {few(doubtful)}.")
    named = (X if firsts == list(range(len(theirs))) else X.iloc[:, firsts]).set_axis(names, axis=1)
    if probes := {name: places for name, places in columns if len(places) > 1}:
        named = pd.concat([named.drop(columns=list(probes)), _means(X, probes)], axis=1)[names]
        notes.append(f"Took the mean of the probes of {counted(len(probes), 'gene')}: {few(probes)}.")
    facts = facts.iloc[firsts].set_axis(names)
    if "ambiguous" in facts:
        facts = facts.assign(ambiguous=facts["ambiguous"] & ~facts.index.isin(sources))
    return named, facts, notes


def _means(X: pd.DataFrame, probes: dict[str, list[int]]) -> pd.DataFrame:
    values = to_matrix(X.iloc[:, np.concatenate(list(probes.values()))])
    values = values.toarray() if sparse.issparse(values) else values
    starts = np.cumsum([0, *map(len, probes.values())])[:-1]
    sums, counts = (
        np.add.reduceat(part, starts, axis=1) for part in (np.nan_to_num(values), 1.0 - np.isnan(values))
    )
    return pd.DataFrame(sums / np.where(counts > 0, counts, np.nan), X.index, list(probes))


def by_modality(features: Features) -> dict[str, pd.DataFrame]:
    """{prefix: the facts of the features that have it, by their bare names}. All of them stand under ""."""
    facts = features if isinstance(features, pd.DataFrame) else pd.DataFrame(index=pd.Index(features, object))
    parts = [name.partition(":") for name in facts.index]
    prefixes = pd.Index([modality + colon if colon else "" for modality, colon, _ in parts])
    bare = facts.set_axis([name for _, _, name in parts])
    sizes = prefixes[prefixes != ""].value_counts()[:_MOST_MODALITIES]
    return {"": facts} | {prefix: bare[prefixes == prefix] for prefix in sizes.index}


def prefixes_for(features: Features, held: dict[str, pd.DataFrame]) -> dict[str, str]:
    """{file's modality: prefix} that turns the features `held` by new files into the wanted `features`.

    A file takes the modality of its own name, or else the only one whose features it holds.
    """
    wanted = by_modality(features)
    if len(wanted) == len(held) == 1:
        return dict.fromkeys(held, "")
    prefixes, fitting = {}, {}
    for file, facts in held.items():
        found = {prefix: len(find_features(part, facts)) / len(part) for prefix, part in wanted.items()}
        shares = {prefix: share for prefix, share in found.items() if share}
        if f"{file}:" in shares or "" in shares:
            prefixes[file] = f"{file}:" if f"{file}:" in shares else ""
        else:
            fitting[file] = shares
    for file, shares in fitting.items():
        fitting[file] = {prefix: share for prefix, share in shares.items() if prefix not in prefixes.values()}
    while fitting:
        file = min(fitting, key=lambda file: len(_likely(fitting[file])))
        likely = _likely(shares := fitting.pop(file))
        alike = [other for other in fitting if likely and _likely(fitting[other]) == likely]
        if len(likely) > 1 or alike:
            raise InputError(
                f"Cannot tell which modality {few([file, *alike])} is: the features fit "
                f"{few(prefix[:-1] for prefix in likely)}. Name each file, as in {likely[0][:-1]}=FILE."
            )
        prefixes[file] = likely[0] if likely else f"{file}:" if len(held) > 1 else ""
        for shares in fitting.values():
            shares.pop(prefixes[file], None)
    return prefixes


def _likely(shares: dict[str, float]) -> list[str]:
    return [prefix for prefix, share in shares.items() if 2 * share > max(shares.values())]
