"""A selection as text and as JSON."""

from dataclasses import asdict
from typing import Any

from kofn.report.text import listed, table
from kofn.selection.outcome import Selection
from kofn.targets.continuous import Continuous


def selection_text(selection: Selection) -> str:
    rows = [
        [
            feature.name + " (included)" * feature.included + " (reserved)" * feature.reserved,
            "" if feature.relevance is None else f"{feature.relevance:.3f}",
            f"{feature.share:.1%}",
            listed(feature.interchangeable),
        ]
        for feature in selection.features
    ]
    has_copies = any(feature.interchangeable for feature in selection.features)
    header = ["feature", "relevance (bits)", "share of objective", "interchangeable with" * has_copies]
    energy = "" if selection.energy is None else f"Energy {selection.energy:.6g}. "
    lines = [table(header, rows, "<>><"), "", energy + selection.proof, *selection.notes]
    if selection.n_constant:
        lines.append(f"Features that never vary: {selection.n_constant:,}.")
    return "\n".join(lines)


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
        "notes": list(selection.notes),
        "details": selection.details,
    }
