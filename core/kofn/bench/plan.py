"""From a spec to its runs. A run's key covers all that its row depends on."""

import itertools
import logging
from dataclasses import dataclass
from pathlib import Path

from kofn.bench.best_known import allowance
from kofn.bench.environment import plugin_source, versions
from kofn.bench.instances import Instance, digest, family_name, load_instances
from kofn.bench.spec import NONE, Generated, Part, Spec, Subsets, check_distinct
from kofn.bench.supervisor import Limits
from kofn.errors import InputError, LimitError, PluginError
from kofn.model.problem import Problem
from kofn.plugins.options import option_parameters
from kofn.plugins.registry import Kind, available, make_part, registry
from kofn.runtime.credentials import without_secrets
from kofn.solvers.adapting import make_solver

MAX_RUNS = 200_000

_NONE = Part.model_validate(NONE)
# These stand among an objective's options, as they do in build_problem.
_BUILD_OPTIONS = ("estimator", "bins", "target_type")


@dataclass(frozen=True)
class Run:
    key: str
    instance: int
    objective: Part
    sparsifier: Part
    solver: Part
    seed: int
    limits: Limits
    target: float | None


def plan(spec: Spec, folder: Path) -> tuple[list[Instance], list[Run]]:
    """The instances, and the runs on them. Runs on one problem are adjacent, so that it is built once."""
    solvers = spec.solvers or [Part.model_validate(name) for name in available("solver")]
    objectives = _checked("objective", spec.objectives)
    rest = [_checked("sparsifier", spec.sparsifiers), _checked("solver", solvers)]
    seeds = range(spec.seeds) if isinstance(spec.seeds, int) else sorted(set(spec.seeds))
    limits = [
        Limits(seconds, spec.grace, spec.setup_limit, spec.memory_limit, spec.threads)
        for seconds in sorted(set(spec.time_limit))
    ]
    check_distinct("instances", [*map(family_name, spec.instances)], "Give each section a name.")
    each = len(rest[0]) * len(seeds) * len(solvers) * len(limits)
    subsets = sum(len(part.sizes) * part.subsets for part in spec.instances if isinstance(part, Subsets))
    generated = sum(len(part.sizes) * part.count for part in spec.instances if isinstance(part, Generated))
    _check_count((subsets * len(objectives) + generated) * each)
    instances = [instance for section in spec.instances for instance in load_instances(section, folder)]
    _check_count((subsets * len(objectives) + max(0, len(instances) - subsets)) * each)
    if spec.stop_at_best and all(each.annotations.get("best_known") is None for each in instances):
        raise InputError("stop_at_best needs a family, or problem files with a best_known value.")
    aimed = {part.name for part in solvers if spec.stop_at_best and _takes_a_target(part.name)}
    runs = []
    for number, instance in enumerate(instances):
        builds = [(_NONE, "")] if isinstance(instance.content, Problem) else objectives
        place = [instance.family, instance.name, instance.k, instance.digest]
        for objective, sparsifier, seed, solver, limit in itertools.product(
            builds, rest[0], seeds, rest[1], limits
        ):
            is_aimed = solver[0].name in aimed and sparsifier[0].name == NONE
            target = _best_energy(instance) if is_aimed else None
            key = digest(place, objective[1], sparsifier[1], solver[1], seed, limit, target)
            runs.append(Run(key, number, objective[0], sparsifier[0], solver[0], seed, limit, target))
    return instances, runs


def _best_energy(instance: Instance) -> float | None:
    value = instance.annotations.get("best_known")
    if value is None or not isinstance(instance.content, Problem):
        return None
    return instance.content.value_of(value) + allowance(value)


def _takes_a_target(solver: str) -> bool:
    return solver in available("solver") and "target" in option_parameters(
        registry().lookup("solver", solver)
    )


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise LimitError(f"The spec has {runs:,} runs or more; the limit is {MAX_RUNS:,}. Split it.")


def _checked(kind: Kind, parts: list[Part]) -> list[tuple[Part, str]]:
    """Each part with its digest. A wrong option stops the command; a missing plugin gets rows that say so."""
    check_distinct(kind, [part.title for part in parts], "Give one of them a label, or remove it.")
    for part in parts:
        if misplaced := sorted({"seed", "time_limit"} & set(part.options)):
            raise InputError(
                f"The {kind} {part.name!r} cannot have its own {misplaced[0]}. The seeds and time_limit "
                "stand above its first [[...]] line, and hold for every run."
            )
        if (kind, part.name, part.options) == ("sparsifier", NONE, {}):
            continue
        skipped = _BUILD_OPTIONS if kind == "objective" else ()
        options = {key: each for key, each in part.options.items() if key not in skipped}
        try:
            if kind == "solver":
                make_solver(part.name, options)
            else:
                make_part(kind, part.name, options)
        except InputError:
            raise
        except PluginError as error:
            logging.getLogger("kofn").warning("%s Its runs will be recorded as failed.", error)
        except Exception:  # A fault in the plugin, which its rows will show.
            pass
    return [
        (part, digest(without_secrets(part.model_dump()), versions(kind, part), plugin_source(kind, part)))
        for part in parts
    ]
