"""Finds the installed plugins, keeps the reason for each that fails, and makes parts by name."""

import functools
import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, Literal

import pluggy

from kofn.errors import InputError, PluginError
from kofn.model.estimator import Estimator
from kofn.model.objective import Objective
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.plugins import hooks
from kofn.plugins.options import instantiate

Kind = Literal["solver", "objective", "sparsifier", "estimator"]

INTERFACES: dict[Kind, type] = {
    "solver": Solver,
    "objective": Objective,
    "sparsifier": Sparsifier,
    "estimator": Estimator,
}
_CORE = "kofn"


@dataclass
class Plugin:
    """One entry point: the parts that it offers, and whatever went wrong with it."""

    name: str
    distribution: str = ""
    version: str = ""
    parts: list[tuple[Kind, Any]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.distribution or self.name


class Registry:
    def __init__(self) -> None:
        self.plugins: list[Plugin] = []

    def add(self, plugin: Plugin, implementation: object) -> None:
        # A manager each, so that one plugin's faulty hook cannot reach another's.
        manager = pluggy.PluginManager("kofn")
        manager.add_hookspecs(hooks)
        manager.register(implementation)
        manager.check_pending()
        parts = []
        for kind, interface in INTERFACES.items():
            for offered in getattr(manager.hook, f"register_{kind}s")():
                for part in offered:
                    is_part = inspect.isclass(part) and issubclass(part, interface)
                    if is_part and not inspect.isabstract(part) and hasattr(part, "name"):
                        parts.append((kind, part))
                    else:
                        plugin.faults.append(
                            f"{part!r} is not a complete kofn.{interface.__name__} class with a name."
                        )
        plugin.parts = parts

    def claims(self, kind: Kind, name: str) -> list[tuple[Plugin, Any]]:
        """Who offers this part. The core's own names cannot be taken."""
        claims = [
            (plugin, part)
            for plugin in self.plugins
            for part_kind, part in plugin.parts
            if (part_kind, part.name) == (kind, name)
        ]
        return [claim for claim in claims if claim[0].distribution == _CORE] or claims

    def conflict(self, plugin: Plugin, kind: Kind, name: str) -> str | None:
        """Why `plugin`'s part of this name cannot be used, if it cannot."""
        claimants = [claimant for claimant, _ in self.claims(kind, name)]
        if all(claimant is not plugin for claimant in claimants):
            return f"The {kind} name {name!r} belongs to the core, so this plugin's {kind} is not used."
        if len(claimants) > 1:
            titles = " and ".join(claimant.title for claimant in claimants)
            return f"The {kind} name {name!r} is claimed by both {titles}. Uninstall one of them."
        return None

    def names(self, kind: Kind) -> list[str]:
        offered = {part.name for plugin in self.plugins for of_kind, part in plugin.parts if of_kind == kind}
        return sorted(name for name in offered if len(self.claims(kind, name)) == 1)

    def lookup(self, kind: Kind, name: str) -> Any:
        claims = self.claims(kind, name)
        if not claims:
            failed = ", ".join(plugin.title for plugin in self.plugins if plugin.faults)
            raise PluginError(
                f"There is no {kind} {name!r}. The installed ones are: {', '.join(self.names(kind))}."
                + (f" Failed to load: {failed}; `kofn plugins` gives the reason." if failed else "")
            )
        plugin, part = claims[0]
        if conflict := self.conflict(plugin, kind, name):
            raise PluginError(conflict)
        return part


@functools.cache
def registry() -> Registry:
    """The installed plugins, the core first. They are loaded on the first call."""
    found = Registry()
    for entry in entry_points(group="kofn"):
        plugin = Plugin(entry.name, *((entry.dist.name, entry.dist.version) if entry.dist else ()))
        found.plugins.append(plugin)
        try:
            found.add(plugin, entry.load())
        except (Exception, SystemExit) as error:
            plugin.faults.append(f"Failed to load: {type(error).__name__}: {error}")
    found.plugins.sort(key=lambda plugin: (plugin.distribution != _CORE, plugin.title))
    return found


def available(kind: Kind) -> list[str]:
    """The names of the usable parts of one kind: "solver", "objective" or "sparsifier"."""
    if kind not in INTERFACES:
        raise InputError(f"kind must be one of {', '.join(INTERFACES)}; got {kind!r}.")
    return registry().names(kind)


@contextmanager
def temporary_plugin(implementation: object) -> Iterator[None]:
    """Register an object or module with `@kofn.hookimpl` functions for the length of this block."""
    plugin = Plugin(getattr(implementation, "__name__", type(implementation).__name__))
    found = registry()
    found.add(plugin, implementation)
    found.plugins.append(plugin)
    try:
        yield
    finally:
        found.plugins[:] = [other for other in found.plugins if other is not plugin]


def make_part(kind: Kind, part: Any, options: Mapping[str, Any] | None = None) -> Any:
    """The part with this name and these options. A part that is already made passes through."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"The {kind}'s options must be a dict; got {options!r}.")
    if isinstance(part, str):
        return instantiate(registry().lookup(kind, part), f"{kind} {part!r}", options or {})
    if not isinstance(part, INTERFACES[kind]):
        raise InputError(f"The {kind} must be a name or a kofn.{INTERFACES[kind].__name__}; got {part!r}.")
    if options:
        raise InputError(f"Options go with a {kind}'s name. Give {', '.join(options)} to its constructor.")
    return part
