from .dataset import Dataset as Dataset
from .loading import load_dataset as load_dataset
from .samples import Samples as Samples, load_samples as load_samples
from .transformers import (
    BatchCorrection as BatchCorrection,
    LogCPM as LogCPM,
    LowExpressionFilter as LowExpressionFilter,
    Normaliser as Normaliser,
    NormaliserState as NormaliserState,
    could_be_counts as could_be_counts,
    restore_normaliser as restore_normaliser,
)
