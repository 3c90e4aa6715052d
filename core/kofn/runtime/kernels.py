"""Compilation of Numba kernels: on first use, cached on disk, with one notice."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_kernels: set[object] = set()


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
    compile_with = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        compiled = compile_with(cache=True)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        compiled = compile_with(cache=False)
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
