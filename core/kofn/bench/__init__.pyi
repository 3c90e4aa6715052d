from .growth import Fit as Fit
from .rows import read_rows as read_rows
from .run import run_bench as run_bench
from .summary import Summary as Summary, summarise as summarise
