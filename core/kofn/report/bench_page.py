"""The HTML page of `kofn bench`."""

import os
from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from kofn.bench.summary import ALL_FAMILIES, Summary
from kofn.report import bench as text
from kofn.report.bench_pictures import MOST_TRACES, draw_instances, draw_panel, draw_profile, draw_traces
from kofn.report.html import embedded, new_figure, write_page

_MOST_INSTANCES_DRAWN = 40


def write_bench_page(
    summary: Summary, path: str | os.PathLike[str], *, name: str = "benchmark", command: str = ""
) -> None:
    """Write the plots and the tables as one HTML file."""
    runs = summary.runs
    write_page(
        path,
        "bench.html",
        title=f"Benchmark: {name}",
        command=command,
        lead=text.describe_runs(summary),
        limits={limit: f"{runs[limit].max():g}" for limit in ("time_limit", "memory_limit", "threads")},
        cautions=text.cautions(summary),
        sections=[
            {"title": title} | _section(summary, panel) for panel, title in text.panels(summary.profiles)
        ],
        troubles=text.troubles_table(summary),
        machines=text.machines(summary),
        versions=sorted({" ".join(package) for each in runs["versions"] for package in each.items()}),
    )


def _section(summary: Summary, panel: tuple[str, ...]) -> dict[str, Any]:
    def picture(draw: Callable[[Figure, Summary, tuple[str, ...]], None], height: float) -> str:
        with new_figure(9.5, height) as figure:
            draw(figure, summary, panel)
            return embedded(figure)

    section: dict[str, Any] = {}
    if text.has_profile(summary, panel):
        section |= {
            "profile": text.profile_table(summary, panel),
            "profile_picture": picture(draw_profile, 3.4),
        }
    if panel[0] == ALL_FAMILIES:
        return section
    table = text.in_panel(summary.by_instance, panel)
    instances = table["instance"].nunique()
    section |= {
        "overall": text.measures_table(summary.overall, panel),
        "samplers": text.samplers_table(summary, panel),
        "traces_picture": picture(draw_traces, 5.8 if instances > MOST_TRACES / 2 else 3.4),
        "by_instance": text.instances_table(summary, panel),
    }
    if instances <= _MOST_INSTANCES_DRAWN:
        section["instances_picture"] = picture(draw_instances, 1.3 + max(0.25 * instances, 0.09 * len(table)))
    if panel[0] not in summary.mixed and table["n"].nunique() > 1:
        section |= {
            "sizes_picture": picture(draw_panel, 5.8),
            "fits": text.fits_table(summary, panel),
            "by_size": text.measures_table(summary.by_size, panel),
        }
    return section
