"""The report of `kofn bench`, for the terminal and for its page."""

from collections.abc import Callable, Iterator

from kofn.bench.spec import NONE
from kofn.bench.summary import ALL_FAMILIES, Summary
from kofn.report import bench as text
from kofn.report.bench_pictures import MOST_TRACES, draw_instances, draw_panel, draw_profile, draw_traces
from kofn.runtime.sections import Figure, Paragraph, Section

_MOST_INSTANCES_DRAWN = 40
_MOST_LINES = 60
_METHOD = (
    "Each run had its own process, {time_limit:g} s, {memory_limit:g} GB and {threads:g} thread(s), after an "
    "untimed warm-up. Every energy was recomputed outside that process. The gap is |energy - best| / |best|, "
    "where the best is the best-known value if one was given, or else the lowest energy of any run. If the "
    "best is 0, any other energy has a gap of 100%. The MIP gap is (energy - bound) / |energy|.",
    "Every run counts in every mean. A run without an answer is charged the whole time limit, and the worst "
    "gap on its problem or 100%, whichever is more. The time to the best is when a run first reached it; a "
    "miss counts as twice the limit. TTS, the time to solution, is the time needed to find the best with a "
    "probability of 99%, by repeating runs if need be. Its 95% interval is over the seeds. Over several "
    "instances, TTS and both ends of its interval are medians.",
)
_CAPTIONS = {
    "Best energy against time": "The median over the seeds, until the longest run ends. A solver that "
    "reports no improvements shows only its answer.",
    "Six measures against size": "Means over instances and seeds. An open mark includes a run that hit the "
    "time limit or gave no answer. Dashed lines are exponential fits, over the sizes at which every run "
    "finished in time, with a proof if the solver gives proofs.",
    "Time to solution": "On each instance, with 95% intervals where there are several seeds.",
    "Performance profile": "Higher is better. The left end is how often a solver is the quickest, and the "
    "right end how often it finds the best at all.",
}


def bench_sections(summary: Summary) -> list[Section]:
    runs = summary.runs
    limits = runs[["time_limit", "memory_limit", "threads"]].max()
    sections = [
        Section("", [Paragraph(text.describe_runs(summary), "lead")], text.bench_json(summary)),
        Section("", [Paragraph(part.format(**limits)) for part in _METHOD], on_screen=False),
        Section("", [Paragraph(caution, "warning") for caution in text.cautions(summary)]),
    ]
    for panel, title in text.panels(summary.profiles):
        sections += _panel_sections(summary, panel, title)
    versions = sorted({" ".join(package) for each in runs["versions"] for package in each.items()})
    machines = [*map(Paragraph, text.machines(summary)), Paragraph(", ".join(versions), "aside")]
    return [
        *sections,
        Section(
            "Runs without an answer, and claims that did not hold", [*map(Paragraph, text.troubles(summary))]
        ),
        Section("Machines and versions", machines, on_screen=False),
    ]


def _panel_sections(summary: Summary, panel: tuple[str, ...], title: str) -> Iterator[Section]:
    def picture(name: str, draw: Callable[..., None], height: float) -> Section:
        figure = Figure(name, _CAPTIONS[name], lambda blank: draw(blank, summary, panel), (9.5, height))
        return Section(name, [figure], is_minor=True)

    profile = []
    if text.has_profile(summary, panel):
        profile = [text.profile_table(summary, panel)]
    measures = []
    if panel[0] != ALL_FAMILIES:
        measures = [
            text.measures_table(summary.overall, panel),
            text.samplers_table(summary, panel),
            text.fits_table(summary, panel),
        ]
    yield Section(title, [table for table in (*measures, *profile) if table.rows])
    if profile:
        yield picture("Performance profile", draw_profile, 3.4)
    if panel[0] == ALL_FAMILIES:
        return

    rows = text.in_panel(summary.by_instance, panel)
    instances = rows["instance"].nunique()
    yield picture("Best energy against time", draw_traces, 5.8 if instances > MOST_TRACES / 2 else 3.4)
    if instances <= _MOST_INSTANCES_DRAWN:
        yield picture("Time to solution", draw_instances, 1.3 + max(0.25 * instances, 0.09 * len(rows)))
    if panel[0] not in summary.mixed and rows["n"].nunique() > 1:
        yield picture("Six measures against size", draw_panel, 5.8)
        yield Section(
            "Each size", [text.measures_table(summary.by_size, panel)], is_minor=True, on_screen=False
        )
    # Problem files have names worth listing. Random subsets are left to the page.
    is_listed = panel[1] == NONE and len(rows) <= _MOST_LINES
    yield Section("Each instance", [text.instances_table(summary, panel)], is_minor=True, on_screen=is_listed)
