"""cBioPortal's study folders and lists of mutations (MAF), under the rules of its File Formats."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import is_missing
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.dispatch import read_table
from kofn.io.read.source import Source
from kofn.io.read.streams import Numbered, check_size, explaining, file_ending
from kofn.io.read.tabular import unless_logged
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import counted, few

# Each kind of file by its meta file's `genetic_alteration_type` or, where it has none, by its usual name.
_KINDS = {
    "CLINICAL": r"data_(bcr_)?clinical.*",
    "MRNA_EXPRESSION": r"data_(mrna|expression|rna_seq).*",
    "MUTATION_EXTENDED": r"data_mutations(_extended)?\..*",
}
_Z_SCORES = re.compile(r"z.?scores?", re.IGNORECASE)
_GENE = "Hugo_Symbol"
_SAMPLE = "Tumor_Sample_Barcode"
_SEQUENCED = "#sequenced_samples:"
_EFFECTS = ("Variant_Classification", "Consequence", "Mutation_Type")
_NOT_LOADED = {"Mutation_Status": ("none", "loh", "wildtype"), "Validation_Status": ("redacted",)}
_COLUMNS = [_GENE, _SAMPLE, "Entrez_Gene_Id", *_EFFECTS, *_NOT_LOADED]
# The classes that are left out by default, with VEP's and ANNOVAR's terms for each.
_FILTERED = {
    "silent": r"synonymous.*|(stop|start)_retained_variant|incomplete_terminal_codon_variant|nmd_.*",
    "intron": r"(conserved_)?intron(ic|_variant)|intragenic_variant",
    "3'utr": r"3_prime_utr_.*|utr3",
    "5'utr": r"5_prime_utr_.*|utr5",
    "3'flank": r"downstream.*",
    "5'flank": r"upstream.*",
    "igr": r"(conserved_)?intergenic.*|regulatory_region.*|tf_binding_site_variant",
    "rna": r"(non_coding|nc|ncrna)_.*|mature_mirna_variant",
}


class CBioPortal(Reader):
    """A cBioPortal study folder: expression, mutations and the clinical files."""

    name = "cbioportal"

    def recognises(self, source: Source) -> bool:
        folder = Path(source.path)
        return source.is_folder and any([*folder.glob("meta_study.txt"), *folder.glob("data_clinical*")])

    def read(self, source: Source) -> dict[str, Table]:
        folder, options = Path(source.path), source.options
        metas = _meta_files(folder)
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
        if sparser := _much_sparser(tables, options):
            del tables[sparser]
            (kept,) = tables.values()
            kept.notes += (f"Left out {chosen[sparser][0]}, which has under half as many samples.",)
        unread = [name for name in names if name not in (*clinical, *chosen["mrna"], *chosen["mutations"])]
        if not tables and not clinical:
            raise InputError(
                f"{folder} has no expression, mutations or clinical data. It has {few(unread, 8)}."
            )
        if unread and tables:
            first = next(iter(tables.values()))
            first.notes += (f"Not read (give a file after the folder to add it): {few(unread, 8)}.",)
        sheets = {name: read_table(str(folder / name), options, is_sample_sheet=True) for name in clinical}
        return tables | {name: sheet.as_sample_sheet() for name, sheet in sheets.items()}


def _much_sparser(tables: dict[str, Table], options: ReadOptions) -> str | None:
    """The modality that would cost the study most of its samples, unless a panel or a cohort needs it."""
    sizes = {kind: len(table.rows) for kind, table in tables.items()}
    needed = set(getattr(options.features, "modality", ()))
    return next(
        (kind for kind in sizes if 2 * sizes[kind] < max(sizes.values()) and kind not in needed), None
    )


def _is_of(kind: str, name: str, metas: dict[str, dict[str, str]]) -> bool:
    if name not in metas:
        return bool(re.fullmatch(_KINDS[kind], name, re.IGNORECASE))
    meta = metas[name]
    is_other = meta.get("datatype") in ("TIMELINE", "DISCRETE") or "mirna" in meta.get("stable_id", "")
    return meta.get("genetic_alteration_type") == kind and not is_other


class Clinical(Reader):
    """cBioPortal's clinical files. After a data file, one is a sample sheet unless it is given a name."""

    name = "cbioportal-clinical"

    def recognises(self, source: Source) -> bool:
        return any(
            re.match(r'"?#(STRING|NUMBER|BOOLEAN)\W+(STRING|NUMBER|BOOLEAN)', line) for line in source.head
        )

    def read(self, source: Source) -> Table:
        return source.table().oriented("rows")


class Maf(Reader):
    """A list of mutations, as one 0/1 feature for each gene."""

    name = "maf"

    def recognises(self, source: Source) -> bool:
        return source.has_columns(_GENE, _SAMPLE)

    def read(self, source: Source) -> Table:
        sequenced: list[str] = []
        lines = _without_repeated_headers(source, sequenced)
        known = {source.spelling_of(name): name for name in _COLUMNS if source.has_columns(name)}
        table = source.part(lines).table(columns=known, text=known)
        table = replace(table, names=[known.get(name, name) for name in table.names])
        genes, samples = table.text(table.column(_GENE)), table.text(table.column(_SAMPLE))
        entrez = table.field("Entrez_Gene_Id")
        ids = gene_facts({} if entrez is None else {"entrez": entrez}).get("entrez", np.full(len(genes), ""))
        genes = np.where(is_missing(genes) | (genes == "Unknown"), ids, genes)
        is_listed = (samples != _SAMPLE) & (samples != "")

        folder = Path(source.path).parent
        meta = _meta_files(folder).get(Path(source.path).name, {})
        counts = (
            is_listed
            & (genes != "")
            & _are_mutations(table, genes, meta.get("variant_classification_filter"))
        )
        panels = _panel_of_each(folder)
        for cases in (_sequenced_cases(folder), panels.index):
            sequenced += list(cases) if not set(cases).isdisjoint(samples) else []
        every = pd.Index([*samples[is_listed], *sequenced]).unique()
        columns, names = pd.factorize(genes[counts], sort=True)
        check_size(source.path, n_cells=len(every) * len(names))
        values = np.zeros((len(every), len(names)), np.float32)
        values[every.get_indexer(samples[counts]), columns] = 1
        panels = panels.reindex(every, fill_value=meta.get("gene_panel", ""))
        notes = [
            f"Made 0/1 indicators from {counts.sum():,} mutations ({_kinds(table, counts)}), leaving out "
            f"{(is_listed & ~counts).sum():,} that are silent, non-coding, withdrawn or in no gene.",
            f"{counted(len(every) - len(set(samples[is_listed])), 'sample')} were sequenced and had none."
            if sequenced
            else "No file lists the sequenced samples, so those with no row count as not sequenced.",
            *_mark_unsequenced_genes(values, names, panels, folder),
        ]
        facts = {"gene panel": panels} if panels.nunique() > 1 else None
        return Table.from_matrix(
            values,
            every,
            names,
            sample_facts=facts,
            feature_facts={"code": ["mutation"] * len(names)},
            measurement="as-is",
            notes=notes,
        )


def _without_repeated_headers(source: Source, sequenced: list[str]) -> Iterator[Numbered]:
    """Files that were concatenated each bring their header, and perhaps a list of samples for `sequenced`."""
    header = None
    sample_column = source.spelling_of(_SAMPLE)
    for number, line in source.lines(is_strict=False):
        if line.lstrip('"').startswith(_SEQUENCED):
            sequenced += filter(None, re.split(r'[\s,;"]+', line.partition(":")[2]))
        elif sample_column not in line:
            yield number, line
        elif header is None:
            header = line
            yield number, line
        elif line.strip().lstrip("\ufeff") != header.strip():
            raise InputError(f"{source.path}, line {number:,} starts another file, with other columns.")


def _are_mutations(table: Table, genes: np.ndarray, own_filter: str | None) -> np.ndarray:
    counts = np.ones(len(genes), bool)
    for name, refused in _NOT_LOADED.items():
        if (cells := table.field(name)) is not None:
            codes, statuses = pd.factorize(cells)
            counts &= ~pd.Index(statuses).str.lower().isin(refused)[codes]
    codes, distinct = pd.factorize(_effects(table))
    classes = [set(_classes(effect)) for effect in distinct]
    filtered = set(_FILTERED if own_filter is None else _classes(own_filter)) - {""}
    is_kept = np.array([not own <= filtered for own in classes])[codes]
    if own_filter is None:  # TERT's promoter.
        is_kept |= (genes == "TERT") & np.array(["5'flank" in own for own in classes])[codes]
    return counts & is_kept


def _effects(table: Table) -> np.ndarray:
    stated = (cells for name in _EFFECTS if (cells := table.field(name)) is not None)
    return next(stated, np.full(len(table.rows), "", object))


def _kinds(table: Table, counts: np.ndarray) -> str:
    """Any class that is not known to be harmless counts, so the account shows which did."""
    return few(
        (kind or "of no stated class" for kind in pd.Series(_effects(table)[counts]).value_counts().index), 6
    )


def _classes(effects: str) -> Iterable[str]:
    for term in re.split(r"\s*[,&;]\s*", effects.strip().lower()):
        yield next((name for name, terms in _FILTERED.items() if re.fullmatch(terms, term)), term)


def _panel_of_each(folder: Path) -> pd.Series:
    """The gene panel of each sample that the study's matrix lists as profiled for mutations."""
    for path in folder.glob("data_gene_*matrix.txt"):
        matrix = read_table(str(path), ReadOptions(), is_sample_sheet=True)
        if (panels := matrix.field("mutations")) is not None:
            each = pd.Series(panels, matrix.text(0))[~is_missing(panels)]
            return each[~each.index.duplicated()]
    return pd.Series([], dtype=object)


def _mark_unsequenced_genes(
    values: np.ndarray, genes: np.ndarray, panels: pd.Series, folder: Path
) -> list[str]:
    """A gene that is not on a sample's panel is missing, and not unmutated."""
    if panels.nunique() < 2:
        return []
    known, unlisted = _gene_panels(folder), []
    for panel in sorted(set(panels) - {"", "WXS", "WGS", "WXS/WGS"}):
        rows = (panels == panel).to_numpy()
        is_covered = values[rows].any(axis=0) | pd.Index(genes).isin(known.get(panel, ()))
        values[np.ix_(rows, ~is_covered)] = np.nan
        unlisted += [] if panel in known else [panel]
    if not unlisted:
        return []
    return [
        f"The study does not list the genes of the panels {few(unlisted)}. On these, a gene counts as "
        "sequenced only if some sample has a mutation in it."
    ]


def _settings(path: Path) -> dict[str, str]:
    """The "key: value" lines of a meta file, a case list or a gene panel."""
    with Source(str(path)) as source, explaining(str(path), "list of settings"):
        pairs = [line.partition(":") for _, line in source.lines(is_strict=False)]
    return {key.strip(): value.strip() for key, colon, value in pairs if colon}


def _meta_files(folder: Path) -> dict[str, dict[str, str]]:
    """{the name of a data file: its settings}."""
    every = map(_settings, sorted(folder.glob("*meta*.txt")))
    return {meta["data_filename"]: meta for meta in every if "data_filename" in meta}


def _sequenced_cases(folder: Path) -> list[str]:
    every = {path.name: _settings(path) for path in sorted(folder.glob("case_lists/*.txt"))}
    return [
        sample
        for name, cases in every.items()
        if cases.get("stable_id", "").endswith("_sequenced") or name == "cases_sequenced.txt"
        for sample in cases.get("case_list_ids", "").split()
    ]


def _gene_panels(folder: Path) -> dict[str, list[str]]:
    """{panel: its genes}, for those that the folder defines."""
    paths = [*folder.glob("*gene_panel*.txt"), *folder.glob("gene_panels/*.txt")]
    every = (_settings(path) for path in paths if path.is_file())
    return {
        panel["stable_id"]: panel["gene_list"].split()
        for panel in every
        if {"stable_id", "gene_list"} <= set(panel)
    }
