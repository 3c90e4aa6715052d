from .dataset.dataset import Dataset as Dataset
from .io.inspection import inspect as inspect
from .io.loading import load_dataset as load_dataset
from .io.read.tabular import Quantity as Quantity, TabularReader as TabularReader
from .io.samples import Samples as Samples, load_samples as load_samples
from .preprocess.detection import could_be_counts as could_be_counts
from .preprocess.normaliser import Normaliser as Normaliser
from .preprocess.state import NormaliserState as NormaliserState
from .preprocess.transformers import (
    BatchCorrection as BatchCorrection,
    LogCPM as LogCPM,
    LowExpressionFilter as LowExpressionFilter,
)
