"""Finds the installed plugins, keeps the reason for each that fails, and makes parts by name."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from importlib.util import find_spec
from itertools import chain
from typing import Any, Literal

import pluggy

from kofn.errors import InputError, PluginError
from kofn.model.objective import Estimator, Objective
from kofn.model.reader import Reader
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.plugins import hooks
from kofn.plugins.options import instantiate

Kind = Literal["solver", "objective", "sparsifier", "estimator", "reader"]

INTERFACES: dict[Kind, type] = {
    "solver": Solver,
    "objective": Objective,
    "sparsifier": Sparsifier,
    "estimator": Estimator,
    "reader": Reader,
}
_CORE = "kofn"


@dataclass
class Plugin:
    """One entry point, and whatever went wrong with it. Each kind of part is loaded when first asked for.

    Attributes:
        load: Returns the module or object that has the hooks.
        kinds: Those that it may offer. It is not imported for any other.
    """

    name: str
    load: Callable[[], object]
    distribution: str = ""
    version: str = ""
    kinds: Collection[Kind] = tuple(INTERFACES)
    faults: list[str] = field(default_factory=list)
    _parts: dict[Kind, list[Any]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.distribution or self.name

    def parts(self, kind: Kind) -> list[Any]:
        if kind not in self._parts:
            try:
                self._parts[kind] = self.offered(kind) if kind in self.kinds else []
            except (Exception, SystemExit) as error:
                self._parts[kind] = []
                self._add_fault(f"Failed to load: {type(error).__name__}: {error}")
        return self._parts[kind]

    def offered(self, kind: Kind) -> list[Any]:
        """Call the hook, and let any failure out."""
        parts, interface = [], INTERFACES[kind]
        for part in self.one_by_one(kind):
            is_part = inspect.isclass(part) and issubclass(part, interface)
            if is_part and not inspect.isabstract(part) and hasattr(part, "name"):
                parts.append(part)
            else:
                self._add_fault(f"{part!r} is not a complete kofn.{interface.__name__} class with a name.")
        return parts

    def one_by_one(self, kind: Kind) -> Iterator[Any]:
        """What the hook gives, unchecked. One that yields its parts imports only as many as are taken."""
        return chain.from_iterable(getattr(self._hooks, f"register_{kind}s")())

    @functools.cached_property
    def _hooks(self) -> pluggy.HookRelay:
        # A manager each, so that one plugin's faulty hook cannot reach another's.
        manager = pluggy.PluginManager("kofn")
        manager.add_hookspecs(hooks)
        manager.register(self.load())
        manager.check_pending()
        return manager.hook

    def _add_fault(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)


@dataclass
class Registry:
    plugins: list[Plugin]

    def claims(self, kind: Kind, name: str) -> list[tuple[Plugin, Any]]:
        """Who offers this part. The core's own names cannot be taken."""
        # The core is asked first, so that using its parts imports no plugin.
        for core in (plugin for plugin in self.plugins if plugin.distribution == _CORE):
            if own := next((part for part in core.one_by_one(kind) if part.name == name), None):
                return [(core, own)]
        offered = [(plugin, part) for plugin in self.plugins for part in plugin.parts(kind)]
        return [(plugin, part) for plugin, part in offered if part.name == name]

    def conflict(self, plugin: Plugin, kind: Kind, name: str) -> str | None:
        """Why `plugin`'s part of this name cannot be used, if it cannot."""
        claimants = [claimant for claimant, _ in self.claims(kind, name)]
        if all(claimant is not plugin for claimant in claimants):
            return f"The {kind} name {name!r} belongs to the core, so this plugin's {kind} is not used."
        if len(claimants) > 1:
            titles = " and ".join(claimant.title for claimant in claimants)
            return f"The {kind} name {name!r} is claimed by both {titles}. Uninstall one of them."
        return None

    def usable(self, kind: Kind) -> list[Any]:
        """The parts whose names are their own: the plugins' and then the core's, each in its hook's order."""
        plugins = sorted(self.plugins, key=lambda plugin: plugin.distribution == _CORE)
        offered = [(plugin, part) for plugin in plugins for part in plugin.parts(kind)]
        return [part for plugin, part in offered if not self.conflict(plugin, kind, part.name)]

    def names(self, kind: Kind) -> list[str]:
        return sorted(part.name for part in self.usable(kind))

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
    """The installed plugins, the core first."""
    plugins = []
    for entry in entry_points(group="kofn"):
        distribution, version = (entry.dist.name, entry.dist.version) if entry.dist else ("", "")
        plugins.append(Plugin(entry.name, entry.load, distribution, version, _kinds_named_in(entry.module)))
    return Registry(sorted(plugins, key=lambda plugin: (plugin.distribution != _CORE, plugin.title)))


def _kinds_named_in(module: str) -> list[Kind]:
    """The kinds whose hooks a module's source names, or else all. So reading a file imports no solver."""
    try:
        spec: Any = find_spec(module)
        source = spec.loader.get_source(module) or ""
    except (Exception, SystemExit):  # Loading it will give the reason.
        source = ""
    return [kind for kind in INTERFACES if f"register_{kind}s" in source] or list(INTERFACES)


def available(kind: Kind) -> list[str]:
    """The names of the usable parts of one kind.

    Args:
        kind: "solver", "objective", "sparsifier", "estimator" or "reader".

    Raises:
        InputError: There is no such kind.

    Example:
        >>> "tabu" in kofn.available("solver")
        True
    """
    if kind not in INTERFACES:
        raise InputError(f"kind must be one of {', '.join(INTERFACES)}; got {kind!r}.")
    return registry().names(kind)


@contextmanager
def temporary_plugin(implementation: object) -> Iterator[None]:
    """Register an object or module with `@kofn.hookimpl` functions for the length of this block.

    Args:
        implementation: What an entry point would name.

    Example:
        >>> class Mine(kofn.Reader):
        ...     name = "mine"
        ...     def read(self, source): ...
        >>> class Plugin:
        ...     @kofn.hookimpl
        ...     def register_readers(self):
        ...         return [Mine]
        >>> with kofn.temporary_plugin(Plugin()):
        ...     "mine" in kofn.available("reader")
        True
    """
    name = getattr(implementation, "__name__", type(implementation).__name__)
    plugin, found = Plugin(name, lambda: implementation), registry()
    for kind in INTERFACES:  # A faulty hook fails here, where its author is looking.
        plugin.offered(kind)
    found.plugins.append(plugin)
    try:
        yield
    finally:
        found.plugins[:] = [other for other in found.plugins if other is not plugin]


def make_part(kind: Kind, part: Any, options: Mapping[str, Any] | None = None) -> Any:
    """The part with this name and these options. A part that is already made passes through.

    Args:
        kind: As in `available`.
        part: A name, or an instance.
        options: Its constructor's arguments, which are checked against their annotations.

    Raises:
        InputError: An option is unknown or not valid.
        PluginError: No usable part has this name.

    Example:
        >>> kofn.make_part("solver", "tabu").name
        'tabu'
    """
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"The {kind}'s options must be a dict; got {options!r}.")
    if isinstance(part, str):
        return instantiate(registry().lookup(kind, part), f"{kind} {part!r}", options or {})
    if not isinstance(part, INTERFACES[kind]):
        raise InputError(f"The {kind} must be a name or a kofn.{INTERFACES[kind].__name__}; got {part!r}.")
    if options:
        raise InputError(f"Options go with a {kind}'s name. Give {', '.join(options)} to its constructor.")
    return part
