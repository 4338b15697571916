"""Numba types for lanes that live in vector registers: 32 16-bit integers or floats, or 8 doubles.

They map onto LLVM's vector types and name no instruction set, so they compile for any processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES, LANE_BITS = 32, 16
DOUBLES = 8


class _LanesType(types.Type):
    def __init__(self, element: Any, count: int, lane: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.element, self.vector = element, ir.VectorType(lane, count)


_integers = _LanesType(types.uint16, LANES, ir.IntType(LANE_BITS))
_floats = _LanesType(types.float32, LANES, ir.FloatType())
_doubles = _LanesType(types.float64, DOUBLES, ir.DoubleType())


def _lanes_of(element: Any) -> _LanesType:
    return {types.float32: _floats, types.float64: _doubles}.get(element, _integers)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, front_type.vector)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """The address of matrix[row, column : column + lanes]."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2))
    place = (context, builder, signature.args[0], matrix)
    if context.enable_boundscheck:
        cgutils.get_item_pointer(
            *place, [row, builder.add(column, column.type(vector.count - 1))], boundscheck=True
        )
    return builder.bitcast(cgutils.get_item_pointer(*place, [row, column]), vector.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The lanes that start at matrix[row, column]."""
    lanes = _lanes_of(matrix.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, lanes.vector), align=2)

    return lanes(matrix, row, column), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write lanes from matrix[row, column] on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments, value.vector), align=2)

    return types.void(matrix, row, column, value), generate


@intrinsic
def flags(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """One bit for each of the 32 bytes from matrix[row, column] on, set where the byte is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), LANES)
        loaded = builder.load(_pointer(context, builder, signature, arguments, vector), align=1)
        bits = builder.bitcast(builder.icmp_unsigned("!=", loaded, vector(None)), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(matrix, row, column), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return bits(bits), lambda context, builder, signature, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    lanes = _lanes_of(value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = context.cast(builder, arguments[0], signature.args[0], lanes.element)
        first = builder.insert_element(lanes.vector(None), lane, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.vector.count)(None))

    return lanes(value), generate


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    """The number of bits set in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.ctpop.v{LANES}i{LANE_BITS}"
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(value.vector, [value.vector]), name
        )
        return builder.call(count, arguments)

    return value(value), generate


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Ask for the cache line of array[place], which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, keep_close, of_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, for_reading, keep_close, of_data])

    return types.void(array, types.intp), generate


def _define(symbol: Any, instruction: str, *kinds: _LanesType) -> None:
    @type_callable(symbol)
    def typer(_: Any) -> Any:
        return lambda left, right: left if left == right and left in kinds else None

    for lanes in kinds:
        lower_builtin(symbol, lanes, lanes)(lambda _, builder, __, pair: getattr(builder, instruction)(*pair))


_define(operator.and_, "and_", _integers)
_define(operator.or_, "or_", _integers)
_define(operator.xor, "xor", _integers)
_define(operator.add, "add", _integers)
_define(operator.sub, "sub", _integers)
_define(operator.rshift, "lshr", _integers)
_define(operator.add, "fadd", _doubles)
_define(operator.sub, "fsub", _floats)
_define(operator.mul, "fmul", _floats, _doubles)
_define(operator.truediv, "fdiv", _doubles)
