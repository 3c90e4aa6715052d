from . import (
    bench as bench,
    data as data,
    evaluation as evaluation,
    images as images,
    qaoa as qaoa,
    testing as testing,
)
from .dataset.dataset import Dataset as Dataset
from .errors import (
    Infeasible as Infeasible,
    InputError as InputError,
    KofnError as KofnError,
    LimitError as LimitError,
    PluginError as PluginError,
    SolverError as SolverError,
)
from .evaluation.evaluating import evaluate as evaluate
from .evaluation.validation import validate as validate
from .information import (
    conditional_mutual_information as conditional_mutual_information,
    discretize as discretize,
    entropy as entropy,
    interaction_information as interaction_information,
    mutual_information as mutual_information,
)
from .io.inspection import inspect as inspect
from .io.loading import load_dataset as load_dataset
from .io.read.source import Source as Source
from .io.table import Table as Table
from .model.centring import centred as centred, mild_penalty as mild_penalty
from .model.constraints import Linear as Linear
from .model.hamiltonian import Hamiltonian as Hamiltonian
from .model.objective import (
    Candidates as Candidates,
    Estimator as Estimator,
    Objective as Objective,
    Screening as Screening,
)
from .model.penalties import (
    linear_penalty as linear_penalty,
    quadratic_penalty as quadratic_penalty,
    repair_count as repair_count,
    sufficient_strength as sufficient_strength,
)
from .model.problem import Answer as Answer, Problem as Problem, Result as Result
from .model.problem_file import load_problem as load_problem, save_problem as save_problem
from .model.reader import Reader as Reader
from .model.reduction import reduce_order as reduce_order
from .model.solver import Solver as Solver
from .model.sparsifier import Sparsifier as Sparsifier
from .model.terms import Terms as Terms, all_subsets as all_subsets
from .objectives.build import build_problem as build_problem
from .panel.model import PanelModel as PanelModel
from .panel.panel import Panel as Panel, load_panel as load_panel
from .panel.procedure import fit_panel as fit_panel
from .panel.refitting import refit as refit
from .plugins.hooks import hookimpl as hookimpl
from .plugins.registry import (
    available as available,
    make_part as make_part,
    temporary_plugin as temporary_plugin,
)
from .report.costs import order_table as order_table
from .report.formula import write_formula as write_formula
from .report.study import export_report as export_report, write_report as write_report
from .runtime.cluster import use_scheduler as use_scheduler
from .runtime.documents import (
    Document as Document,
    read_document as read_document,
    write_document as write_document,
)
from .runtime.files import replacing as replacing
from .runtime.kernels import kernel as kernel
from .runtime.progress import show_progress as show_progress, track as track
from .runtime.threads import Deadline as Deadline, thread_count as thread_count, use_threads as use_threads
from .selection.outcome import Selection as Selection
from .selection.selector import SelectKofN as SelectKofN
from .solvers.replicas import Replicas as Replicas
from .solvers.solving import solve as solve
from .solvers.sparsity import SparsitySummary as SparsitySummary, sparsity_summary as sparsity_summary
from .sparsifiers.sparsifying import sparsify as sparsify
from .sparsifiers.truncate import count_to_keep as count_to_keep
from .targets.target import Target as Target

__version__: str
