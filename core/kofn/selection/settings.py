"""Everything that decides a selection besides the data. `SelectKofN` documents each field."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:  # The command line reads these defaults, and must start quickly.
    from kofn.information.target import TargetType
    from kofn.model.objective import Objective
    from kofn.model.solver import Solver
    from kofn.model.sparsifier import Sparsifier

Strategy = Literal["pool", "groups"]


@dataclass(frozen=True)
class Settings:
    k: int = 10
    objective: str | Objective = "entropy-cubo"
    solver: str | Solver = "auto"
    sparsifier: str | Sparsifier | None = None
    include: Any = ()
    exclude: Any = ()
    estimator: str = "blend"
    bins: Any = 5
    target_type: TargetType = "auto"
    strategy: Strategy = "pool"
    pool_size: int | None = None
    scan_work: float | None = None
    objective_options: Mapping[str, Any] | None = None
    sparsifier_options: Mapping[str, Any] | None = None
    solver_options: Mapping[str, Any] | None = None
    seed: int = 0
