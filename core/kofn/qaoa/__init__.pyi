from .ansatz import spread as spread
from .backend import (
    Backend as Backend,
    Circuit as Circuit,
    Correlations as Correlations,
    OutOfTime as OutOfTime,
    Plan as Plan,
    Term as Term,
    correlations_from_bits as correlations_from_bits,
)
from .circuit_solvers import OptimisingSolver as OptimisingSolver, TransferSolver as TransferSolver
from .costs import Growth as Growth, QuantumCost as QuantumCost
from .distribution import Distribution as Distribution, probabilities as probabilities
from .estimates import Estimate as Estimate, crossover as crossover, estimate as estimate
from .mixers import Mixer as Mixer
from .penalties import circuit_hamiltonian as circuit_hamiltonian, default_penalty as default_penalty
from .rules import Edge as Edge, EdgeRule as EdgeRule, Round as Round
from .sampling import SamplingFormula as SamplingFormula
from .simulated import Hrqaoa as Hrqaoa
from .statevector import StateVector as StateVector
from .training import train as train
