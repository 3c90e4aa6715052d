"""The core's readers, in the order in which they are asked."""

from kofn.io.read.cbioportal import CBioPortal
from kofn.io.read.cls import Cls
from kofn.io.read.counts import Gdc, GdcMirna, Kallisto, RsemGenes, RsemIsoforms, Salmon
from kofn.io.read.featurecounts import FeatureCounts
from kofn.io.read.gct import Gct
from kofn.io.read.geo import SeriesMatrix
from kofn.io.read.h5ad import H5ad
from kofn.io.read.htseq import Htseq
from kofn.io.read.illumina import Illumina
from kofn.io.read.maf import Maf
from kofn.io.read.maxquant import MaxQuant
from kofn.io.read.olink import Olink
from kofn.io.read.parquet import Parquet
from kofn.io.read.plain import PlainTable
from kofn.io.read.plink import Plink
from kofn.io.read.qiime import Biom, QiimeMetadata, QiimeTable
from kofn.io.read.star import Star
from kofn.io.read.tenx import TenX
from kofn.io.read.workbook import Workbook
from kofn.model.reader import Reader

READERS: list[type[Reader]] = [
    *(Workbook, Parquet, H5ad, Biom, Cls),  # By their endings.
    *(CBioPortal, TenX),  # By the files in a folder.
    *(Gct, SeriesMatrix, QiimeTable, QiimeMetadata),  # By their first lines.
    *(Maf, MaxQuant, Olink, Illumina, Plink),  # By their columns.
    *(Salmon, Kallisto, RsemGenes, RsemIsoforms, Gdc, GdcMirna, FeatureCounts, Star, Htseq),  # Of one sample.
    PlainTable,
]
