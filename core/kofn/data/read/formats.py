"""The core's readers, in the order in which they are asked."""

from kofn.data.read.cls import Cls
from kofn.data.read.gct import Gct
from kofn.data.read.geo import SeriesMatrix
from kofn.data.read.h5ad import H5ad
from kofn.data.read.maf import Maf
from kofn.data.read.parquet import Parquet
from kofn.data.read.plain import PlainTable
from kofn.data.read.workbook import Workbook
from kofn.model.reader import Reader

READERS: list[type[Reader]] = [Workbook, Parquet, H5ad, Cls, Gct, SeriesMatrix, Maf, PlainTable]
