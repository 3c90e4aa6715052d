"""The core's readers, in the order in which they are asked."""

from kofn.data.read.cbioportal import CBioPortal
from kofn.data.read.cls import Cls
from kofn.data.read.counts import Gdc, GdcMirna, Kallisto, RsemGenes, RsemIsoforms, Salmon
from kofn.data.read.featurecounts import FeatureCounts
from kofn.data.read.gct import Gct
from kofn.data.read.geo import SeriesMatrix
from kofn.data.read.h5ad import H5ad
from kofn.data.read.htseq import Htseq
from kofn.data.read.illumina import Illumina
from kofn.data.read.maf import Maf
from kofn.data.read.maxquant import MaxQuant
from kofn.data.read.olink import Olink
from kofn.data.read.parquet import Parquet
from kofn.data.read.plain import PlainTable
from kofn.data.read.plink import Plink
from kofn.data.read.qiime import Biom, QiimeMetadata, QiimeTable
from kofn.data.read.star import Star
from kofn.data.read.tenx import TenX
from kofn.data.read.workbook import Workbook
from kofn.model.reader import Reader

READERS: list[type[Reader]] = [
    *(Workbook, Parquet, H5ad, Biom, Cls),  # By their endings.
    *(CBioPortal, TenX),  # By the files in a folder.
    *(Gct, SeriesMatrix, QiimeTable, QiimeMetadata),  # By their first lines.
    *(Maf, MaxQuant, Olink, Illumina, Plink),  # By their columns.
    *(Salmon, Kallisto, RsemGenes, RsemIsoforms, Gdc, GdcMirna, FeatureCounts, Star, Htseq),  # Of one sample.
    PlainTable,
]
