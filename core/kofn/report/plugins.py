"""The installed plugins as JSON and as text."""

import inspect
from typing import Any

from kofn.plugins.options import option_parameters
from kofn.plugins.registry import INTERFACES, Registry
from kofn.report.text import table


def plugins_json(registry: Registry) -> dict[str, Any]:
    summary: dict[str, list[dict[str, Any]]] = {f"{kind}s": [] for kind in (*INTERFACES, "plugin")}
    for plugin in registry.plugins:
        parts = [(kind, part) for kind in INTERFACES for part in plugin.parts(kind)]
        faults = list(plugin.faults)
        for kind, part in parts:
            if conflict := registry.conflict(plugin, kind, part.name):
                faults.append(conflict)
                continue
            summary[f"{kind}s"].append(
                {
                    "name": part.name,
                    "plugin": plugin.title,
                    "description": inspect.cleandoc(part.__doc__ or "").partition("\n")[0],
                    "options": [
                        name if option.default is option.empty else f"{name}={option.default!r}"
                        for name, option in option_parameters(part).items()
                    ],
                }
            )
        summary["plugins"].append({"name": plugin.title, "version": plugin.version, "faults": faults})
    return summary


def plugins_text(summary: dict[str, Any]) -> str:
    sections = []
    for kind in INTERFACES:
        rows = []
        for part in summary[f"{kind}s"]:
            rows.append([part["name"], part["plugin"], part["description"]])
            if part["options"]:
                rows.append(["", "", f"options: {', '.join(part['options'])}"])
        sections.append(table([kind, "from", ""], rows, "<<<"))
    states = [
        [plugin["name"], plugin["version"], " ".join(plugin["faults"]) or "ok"]
        for plugin in summary["plugins"]
    ]
    return "\n\n".join([*sections, table(["plugin", "version", "state"], states, "<<<")])
