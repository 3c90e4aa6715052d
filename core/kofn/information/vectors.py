"""Small pieces of LLVM code for the kernels' vector loops."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

INT8, INT32, INT64 = (ir.IntType(bits) for bits in (8, 32, 64))


def pointer(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """The data of an intrinsic's array argument."""
    return context.make_array(signature.args[position])(context, builder, arguments[position]).data


def broadcast(builder: Any, value: Any, vector: Any) -> Any:
    narrowed = value if value.type == vector.element else builder.trunc(value, vector.element)
    first = builder.insert_element(vector(None), narrowed, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, vector.count)(None))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
