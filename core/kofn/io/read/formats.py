"""The core's readers in the order in which they are asked, down to the plain table that takes any file."""

from kofn.errors import InputError
from kofn.io.read import (
    affinity,
    arrays,
    cbioportal,
    expression,
    frames,
    genotypes,
    microbiome,
    single_cell,
    spectrometry,
    targeted,
    workbook,
)
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

_REFUSED = {
    **dict.fromkeys(
        (".pkl", ".pickle", ".joblib", ".pt", ".pth"),
        "is a pickle, which can run code when it is opened, so kofn never opens one. Export CSV or Parquet",
    ),
    **dict.fromkeys((".ods", ".numbers"), "is a spreadsheet that kofn cannot read. Save it as xlsx or CSV"),
    **dict.fromkeys((".eds", ".pcrd"), "is a qPCR instrument's own file. Export its results"),
    ".bcf": "is binary VCF. Convert it with bcftools view",
    **dict.fromkeys((".tar", ".tgz"), "is an archive. Unpack it, and name the files to read"),
    **dict.fromkeys(
        (".npz", ".npy", ".mtx", ".loom", ".mat"),
        "is in a format that kofn cannot read. Save it as h5ad, Parquet or CSV",
    ),
}
_NOT_TABLES = {
    ("<!doctype", "<html", "<?xml"): "a web page or XML, not a table. The download may have failed",
    ("version https://git-lfs",): "a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    ('{"', "[{", "{\n"): "JSON, not a table",
    ("%pdf",): "a PDF, not a table",
    ("^database", "^series"): "a GEO SOFT file. Download the series matrix instead",
}


class PlainTable(Reader):
    """CSV and TSV under any name, with samples in rows or in columns."""

    name = "table"

    def recognises(self, source: Source) -> bool:
        return not source.is_folder

    def evidence(self, source: Source) -> str:
        return "no other format fits"

    def read(self, source: Source) -> Table:
        if source.ending in _REFUSED:
            raise InputError(f"{source.path} {_REFUSED[source.ending]}.")
        start = source.first_line.lstrip('" ').lower()
        if "\0" in start:
            raise InputError(f"{source.path} is binary or UTF-16, not UTF-8 text. Save it as 'CSV UTF-8'.")
        for starts, kind in _NOT_TABLES.items():
            if start.startswith(starts):
                raise InputError(f"{source.path} is {kind}.")
        return source.table()


READERS: list[type[Reader]] = [
    # By their endings, or by the files in a folder.
    *(workbook.Workbook, frames.Parquet, frames.RObject, single_cell.H5ad, microbiome.Biom, arrays.Cls),
    *(cbioportal.CBioPortal, single_cell.TenX),
    # By their first lines.
    *(arrays.Gct, arrays.SeriesMatrix, genotypes.Vcf, spectrometry.MzTab, targeted.NanoString),
    *(affinity.SomaScan, affinity.OlinkWide, microbiome.QiimeTable, microbiome.QiimeMetadata),
    cbioportal.Clinical,
    # By their columns.
    *(cbioportal.Maf, arrays.Illumina, genotypes.Plink, affinity.Olink, targeted.Qpcr),
    *(spectrometry.MaxQuant, spectrometry.DiaNnReport, spectrometry.DiaNn, spectrometry.FragPipe),
    *(spectrometry.SpectronautReport, spectrometry.Spectronaut, spectrometry.ProteomeDiscoverer),
    *(spectrometry.SpectronautPeptides, spectrometry.DiaNnGenes),
    *(spectrometry.MetaboLights, microbiome.MetaPhlAnProfile, microbiome.MetaPhlAn),
    *(microbiome.Bracken, microbiome.Kraken, expression.Salmon, expression.Kallisto, expression.Star),
    *(expression.RsemGenes, expression.RsemIsoforms, expression.Gdc, expression.GdcMirna),
    *(expression.FeatureCounts, expression.FeatureCountsTable, expression.Htseq),
    PlainTable,
]
