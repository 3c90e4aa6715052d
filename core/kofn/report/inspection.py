"""What `kofn inspect` found, as text and as JSON."""

from typing import Any

from kofn.io.inspection import InspectedTable, Inspection
from kofn.report.text import table
from kofn.runtime.wording import few

_SHOWN = 4


def inspection_text(inspection: Inspection) -> str:
    blocks = [_table_text(each) for each in inspection.tables]
    if inspection.notes:
        blocks.append("\n".join(["Joined:", *(f"  {note}" for note in inspection.notes)]))
    return "\n\n".join(blocks)


def inspection_json(inspection: Inspection) -> dict[str, Any]:
    return {"tables": [_table_json(each) for each in inspection.tables], "notes": list(inspection.notes)}


def _table_text(inspected: InspectedTable) -> str:
    X, reasons = inspected.X, inspected.reasons
    lines = {
        "format": f"{inspected.format} ({reasons['format']})",
        "samples": f"{len(X):,}: {few(X.index)}",
        "samples are in": f"{inspected.samples_in} ({reasons['samples_in']})",
    }
    if len(X.columns):
        lines["features"] = f"{X.shape[1]:,}: {few(X.columns)}"
        lines["measurement"] = f"{inspected.measurement or 'open'} ({reasons['measurement']})"
    if len(inspected.sample_facts.columns):
        lines["about samples"] = few(inspected.sample_facts.columns, 12)
    text = [inspected.path, *(f"  {name:<16}{line}" for name, line in lines.items())]
    text += [f"  {note}" for note in inspected.notes]
    if len(X.columns):
        text += ["", *(f"  {line}" for line in _first_cells(inspected).splitlines())]
    return "\n".join(text)


def _first_cells(inspected: InspectedTable) -> str:
    corner = inspected.X.iloc[:_SHOWN, :_SHOWN]
    rows = [[str(sample), *map(_cell, cells)] for sample, *cells in corner.itertuples()]
    return table(["", *corner.columns], rows, "<" + ">" * corner.shape[1])


def _cell(value: Any) -> str:
    if value != value:
        return "missing"
    return value if isinstance(value, str) else f"{value:.7g}"


def _table_json(inspected: InspectedTable) -> dict[str, Any]:
    return {
        "path": inspected.path,
        "format": inspected.format,
        "n_samples": len(inspected.X),
        "n_features": inspected.X.shape[1],
        "samples_in": inspected.samples_in,
        "measurement": inspected.measurement,
        "reasons": inspected.reasons,
        "notes": list(inspected.notes),
        "sample_facts": inspected.sample_facts.columns.tolist(),
        "samples": inspected.X.index.tolist(),
        "features": inspected.X.columns.tolist(),
    }
