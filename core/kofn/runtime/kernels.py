"""Compilation of Numba kernels: on first use, cached on disk, with one notice."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_kernels: set[object] = set()


class _DispensableCache(FunctionCache):
    """A damaged file or a full disk only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            if not self._py_func.__module__.startswith("kofn."):
                return super().load_overload(sig, target_context)
            # Numba would first load all of its compiler, which takes 0.1 s. The core's kernels call only
            # its allocator; another's may need more, as the hash of a text does.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling raises almost any type.
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self._forget()  # The index is written first, and may now name a file of older code.

    def _forget(self) -> None:
        with suppress(OSError):
            os.remove(self._cache_file._index_path)


def kernel(function: Function) -> Function:
    """Compile `function` to machine code that runs without the GIL.

    Numba keys its cache on the kernel's own file, so a kernel calls only kernels of that file.

    Args:
        function: One that Numba can compile.

    Returns:
        The function, which compiles when it is first called.

    Example:
        >>> @kofn.kernel
        ... def total(values):
        ...     return values.sum()
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
        compiled._cache = _DispensableCache(function)
    _kernels.add(compiled)
    return cast(Function, compiled)


@intrinsic
def is_set(typing_context: Any, flag: Any) -> Any:
    """In a kernel, read `Workers.stop`. A plain read could be hoisted out of the loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(flag)(context, builder, arguments[0]).data
        value = builder.load_atomic(data, "monotonic", 1)
        return builder.icmp_unsigned("!=", value, value.type(0))

    return numba.boolean(flag), generate


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self.shown or dispatcher not in _kernels:
            return
        self.shown = True
        logging.getLogger("kofn").warning(
            "Compiling kofn's kernels for this machine. This takes some seconds, %s.",
            "once"
            if dispatcher.stats.cache_path
            else "on every run until NUMBA_CACHE_DIR names a writable folder",
        )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
