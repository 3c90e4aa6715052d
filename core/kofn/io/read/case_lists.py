"""What the small files of a cBioPortal study say about a data file beside them."""

from pathlib import Path

from kofn.io.read.dispatch import explaining
from kofn.io.read.source import Source


def settings(path: Path) -> dict[str, str]:
    """The "key: value" lines of a meta file, a case list or a gene panel."""
    with Source(str(path)) as source, explaining(str(path), "list of settings"):
        pairs = [line.partition(":") for _, line in source.lines(is_strict=False)]
    return {key.strip(): value.strip() for key, colon, value in pairs if colon}


def meta_files(folder: Path) -> dict[str, dict[str, str]]:
    """{the name of a data file: its settings}."""
    every = map(settings, sorted(folder.glob("*meta*.txt")))
    return {meta["data_filename"]: meta for meta in every if "data_filename" in meta}


def sequenced_cases(folder: Path) -> list[str]:
    every = {path.name: settings(path) for path in sorted(folder.glob("case_lists/*.txt"))}
    return [
        sample
        for name, cases in every.items()
        if cases.get("stable_id", "").endswith("_sequenced") or name == "cases_sequenced.txt"
        for sample in cases.get("case_list_ids", "").split()
    ]


def gene_panels(folder: Path) -> dict[str, list[str]]:
    """{panel: its genes}, for those that the folder defines."""
    paths = [*folder.glob("*gene_panel*.txt"), *folder.glob("gene_panels/*.txt")]
    every = (settings(path) for path in paths if path.is_file())
    return {
        panel["stable_id"]: panel["gene_list"].split()
        for panel in every
        if {"stable_id", "gene_list"} <= set(panel)
    }
