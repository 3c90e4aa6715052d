"""A study as cBioPortal offers it for download, unpacked."""

import re
from dataclasses import replace
from pathlib import Path

from kofn.errors import InputError
from kofn.io.read.case_lists import meta_files
from kofn.io.read.dispatch import read_table
from kofn.io.read.scales import unless_logged
from kofn.io.read.source import Source, file_ending
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import few

# Each kind of file by its meta file's `genetic_alteration_type` or, where it has none, by its usual name.
_KINDS = {
    "CLINICAL": r"data_(bcr_)?clinical.*",
    "MRNA_EXPRESSION": r"data_(mrna|expression|rna_seq).*",
    "MUTATION_EXTENDED": r"data_mutations(_extended)?\..*",
}
_Z_SCORES = re.compile(r"z.?scores?", re.IGNORECASE)


class CBioPortal(Reader):
    """A cBioPortal study folder: expression, mutations and the clinical files."""

    name = "cbioportal"

    def recognises(self, source: Source) -> bool:
        folder = Path(source.path)
        return source.is_folder and any([*folder.glob("meta_study.txt"), *folder.glob("data_clinical*")])

    def read(self, source: Source) -> dict[str, Table]:
        folder, options = Path(source.path), source.options
        metas = meta_files(folder)
        names = sorted(
            path.name for path in folder.iterdir() if file_ending(path.name) in (".txt", ".tsv", ".maf")
        )
        names = [name for name in names if name in metas or name.startswith("data_")]
        clinical, expression, mutations = ([n for n in names if _is_of(kind, n, metas)] for kind in _KINDS)
        # Z-scores were scaled on all samples, and a longer name is that of a part, such as the normal tissue.
        expression.sort(key=lambda name: (bool(_Z_SCORES.search(name)), "seq" not in name.lower(), len(name)))
        chosen = {"mrna": expression[:1], "mutations": sorted(mutations, key=len)[:1]}
        tables = {
            kind: read_table(str(folder / name), options) for kind, own in chosen.items() for name in own
        }
        if "mrna" in tables:
            mrna = tables["mrna"].oriented("columns")
            tables["mrna"] = replace(mrna, measurement=unless_logged("abundances", mrna.values[mrna.rows]))
        unread = [name for name in names if name not in (*clinical, *chosen["mrna"], *chosen["mutations"])]
        if not tables and not clinical:
            raise InputError(
                f"{folder} has no expression, mutations or clinical data. It has {few(unread, 8)}."
            )
        if unread and tables:
            first = next(iter(tables.values()))
            first.notes += (f"Not read, unless named as further data files: {few(unread, 8)}.",)
        sheets = {name: read_table(str(folder / name), options, is_sample_sheet=True) for name in clinical}
        return tables | {name: sheet.as_sample_sheet() for name, sheet in sheets.items()}


def _is_of(kind: str, name: str, metas: dict[str, dict[str, str]]) -> bool:
    if name not in metas:
        return bool(re.fullmatch(_KINDS[kind], name, re.IGNORECASE))
    meta = metas[name]
    is_other = meta.get("datatype") in ("TIMELINE", "DISCRETE") or "mirna" in meta.get("stable_id", "")
    return meta.get("genetic_alteration_type") == kind and not is_other
