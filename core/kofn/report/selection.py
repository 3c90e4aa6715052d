"""A selection as text and as JSON."""

from dataclasses import asdict
from typing import Any

from kofn.report.text import listed, table, without_empty_columns, wrapped
from kofn.selection.outcome import Selection
from kofn.targets.continuous import Continuous

IMPORTANCE = (
    "Importance is the share of the outcome's variance that the panel stops explaining without the feature: "
    "near 0 for noise, and for a feature that the others can replace."
)


def selection_text(selection: Selection) -> str:
    rows = []
    for feature in sorted(selection.features, key=lambda feature: -(feature.importance or 0)):
        tags = [f"({tag})" for tag in ("included", "reserved") if getattr(feature, tag)]
        rows.append(
            [
                " ".join([feature.name, *tags]),
                feature.symbol or "",
                "" if feature.importance is None else f"{feature.importance:z.3f}",
                "" if feature.relevance is None else f"{feature.relevance:.3f}",
                listed(feature.interchangeable),
            ]
        )
    header = ["feature", "symbol", "importance", "relevance (bits)", "interchangeable with"]
    energy = "" if selection.energy is None else f"Energy {selection.energy:.6g}. "
    lines = [table(*without_empty_columns(header, rows, "<<>><")), ""]
    if selection.target is not None:
        lines.append(IMPORTANCE)
    lines += [energy + selection.proof, *selection.notes]
    if selection.n_constant:
        lines.append(f"Features that never vary: {selection.n_constant:,}.")
    return "\n".join([lines[0], *map(wrapped, lines[1:])])


def selection_json(selection: Selection) -> dict[str, Any]:
    return {
        "features": selection.names,
        "energy": selection.energy,
        "status": selection.status,
        "bound": selection.bound,
        "proof": selection.proof,
        "sparsified_energy": selection.sparsified_energy,
        "panel": [asdict(feature) for feature in selection.features],
        "n_candidates": len(selection.candidates),
        "n_features": selection.n_features,
        "n_constant": selection.n_constant,
        "classes": {} if selection.target is None else selection.target.counts,
        "continuous_target": isinstance(selection.target, Continuous),
        "interactions": selection.interactions,
        "notes": list(selection.notes),
        "details": selection.details,
    }
