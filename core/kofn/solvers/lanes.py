"""Eight floats that a kernel adds and multiplies as one, in a vector register.

Numba vectorises only long loops. The convex bound factors matrices of a few dozen rows, whose sums must
stay in registers to be fast. On a machine with narrower registers the compiler uses several.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(numba.types.Type):
    def __init__(self) -> None:
        super().__init__(name="lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    start = cgutils.get_item_pointer(context, builder, signature.args[0], table, arguments[1:3])
    return builder.bitcast(start, _VECTOR.as_pointer())


@intrinsic
def load(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    """table[row, column : column + LANES], which must exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _lanes(table, numba.intp, numba.intp), generate


@intrinsic
def store(typing_context: Any, table: Any, row: Any, column: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return numba.void(table, numba.intp, numba.intp, _lanes), generate


@intrinsic
def spread(typing_context: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(numba.float64), generate


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(typing_context: Any) -> Any:
        return lambda left, right: _lanes if left == right == _lanes else None

    @lower_builtin(operation, _LanesType, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@numba.njit
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """At least so many columns, with each row starting on a cache line, so that no load spans two."""
    width = (columns // LANES + 1) * LANES
    cells = np.zeros(rows * width + LANES)
    first = -(np.int64(cells.ctypes.data) // 8) % LANES
    return cells[first : first + rows * width].reshape(rows, width)
