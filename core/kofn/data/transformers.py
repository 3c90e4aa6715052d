"""The public steps of preprocessing, which `kofn.data` offers beside the readers."""

from kofn.preprocess.batches import BatchCorrection as BatchCorrection
from kofn.preprocess.detection import could_be_counts as could_be_counts
from kofn.preprocess.normaliser import Normaliser as Normaliser, restore_normaliser as restore_normaliser
from kofn.preprocess.scaling import LogCPM as LogCPM, LowExpressionFilter as LowExpressionFilter
from kofn.preprocess.state import NormaliserState as NormaliserState
