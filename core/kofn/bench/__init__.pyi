from .families import hard_instance as hard_instance
from .growth import Fit as Fit
from .harness import run_bench as run_bench
from .rows import read_rows as read_rows
from .summary import Summary as Summary, summarise as summarise
