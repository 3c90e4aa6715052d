"""Options held in scikit-learn's manner, without importing it, which takes longer than a small selection."""

import functools
import inspect
import reprlib
from typing import Any, Self

from kofn.errors import InputError


class Parameters:
    """A subclass keeps each named argument of its `__init__`, unchanged, as an attribute of that name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        kind: type = type(self)
        return {name: getattr(self, name) for name in _argument_names(kind)}

    def with_params(self, **params: Any) -> Self:
        """An unfitted copy with these options changed. Unlike `clone`, it copies no solver or device."""
        own = self.get_params(deep=False)
        if unknown := [name for name in params if name not in own]:
            raise InputError(f"There is no option {unknown[0]!r}. The options are: {', '.join(own)}.")
        return type(self)(**own | params)

    def __repr__(self) -> str:
        defaults = {name: each.default for name, each in inspect.signature(type(self)).parameters.items()}
        changed = [
            f"{name}={reprlib.repr(value)}"
            for name, value in self.get_params().items()
            if value is not defaults.get(name)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


@functools.cache
def _argument_names(kind: Any) -> list[str]:
    """With **options, which it passes on, it takes its parent's too."""
    arguments = inspect.signature(kind).parameters.values()
    names = {argument.name for argument in arguments if argument.kind != argument.VAR_KEYWORD}
    if len(names) < len(arguments):
        names.update(_argument_names(kind.__base__))
    return sorted(names)
