"""Sixteen floats as one value in a numba kernel, for loops too short for it to vectorise well.

LLVM maps them onto whatever vector registers the processor has. `+ - * /` work lane by lane, and
take a scalar on either side.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

LANES = 16
QUARTER = LANES // 4

_FLAGS = ("contract",)  # multiplications and additions may be fused
_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))
_MANTISSA_BITS = 23

intrinsic: Any = extending.intrinsic  # its stubs miss that callers pass no typing context


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    pointer = context.get_value_type(_Lanes(kind.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [offset]), pointer)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """From a C-contiguous array, at an offset into its flattened values. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_Lanes(array.dtype)(array, offset), build) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    fits = array.layout == "C" and array.dtype == lanes.dtype
    return (types.void(array, offset, lanes), build) if fits else None


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: _Lanes) -> Any:
    if isinstance(kind, _Lanes):
        return value
    blank = context.get_value_type(wanted)(ir.Undefined)
    scalar = context.cast(builder, value, kind, wanted.dtype)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def filled(typing: Any, scalar: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], scalar, signature.return_type)

    return _Lanes(scalar)(scalar), build


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        result = left if isinstance(left, _Lanes) else right

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            operands = [_as_lanes(context, builder, *pair, result) for pair in pairs]
            return getattr(builder, instruction)(*operands, flags=_FLAGS)

        return result(left, right), build

    @overload(operation)
    def implementation(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _Lanes) or isinstance(right, _Lanes):
            return lambda left, right: apply(left, right)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0].type
        kind = ir.FunctionType(vector.element, [vector.element, vector])
        name = f"llvm.vector.reduce.fadd.v{LANES}f{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [vector.element(-0.0), values[0]], fastmath=("reassoc",))

    return lanes.dtype(lanes), build


def _shuffled(builder: Any, value: Any, sources: Any) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), LANES)([*sources]))


@intrinsic
def tiled(typing: Any, lanes: Any) -> Any:
    """The first quarter, four times over."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[0], (lane % QUARTER for lane in range(LANES)))

    return lanes(lanes), build


@intrinsic
def repeated(typing: Any, lanes: Any) -> Any:
    """Each value of the first quarter, four times in a row."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[0], (lane // 4 for lane in range(LANES)))

    return lanes(lanes), build


@intrinsic
def folded(typing: Any, lanes: Any) -> Any:
    """The sum of the quarters, four times over."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (value,) = values
        for step in (2 * QUARTER, QUARTER):
            value = builder.fadd(value, _shuffled(builder, value, (i ^ step for i in range(LANES))))
        return value

    return lanes(lanes), build


@intrinsic
def where_above(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """`np.where(left > right, chosen, otherwise)`. All but `left` may be scalars."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        operands = [_as_lanes(context, builder, *pair, left) for pair in pairs]
        return builder.select(builder.fcmp_ordered(">", *operands[:2]), *operands[2:])

    return left(left, right, chosen, otherwise), build


@intrinsic
def _mantissa_and_exponent(typing: Any, lanes: Any) -> Any:
    """`x = m 2^e` with m within a factor √2 of 1, in single precision. e is NaN unless x > 0."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (value,), whole = values, ir.VectorType(ir.IntType(32), LANES)
        bits, floats, shift = builder.bitcast(value, whole), value.type, whole(_MANTISSA_BITS)
        exponent = builder.ashr(builder.sub(bits, whole(_ROOT_HALF)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), floats)
        positive = builder.fcmp_ordered(">", value, floats(0.0))
        exponent = builder.select(positive, builder.sitofp(exponent, floats), floats(np.nan))
        return context.make_tuple(builder, signature.return_type, [mantissa, exponent])

    return (types.UniTuple(lanes, 2)(lanes), build) if lanes.dtype == types.float32 else None


@register_jitable
def log(lanes: Any) -> Any:
    """In single precision, by the series of `log m = 2 atanh((m − 1) / (m + 1))`."""
    mantissa, exponent = _mantissa_and_exponent(lanes)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = 0.66655600 + 0.4120291 * square  # the closest line to 2/3 + 2/5 r² + …
    return (exponent * np.log(2.0) + 2.0 * ratio) + (ratio * square) * series
