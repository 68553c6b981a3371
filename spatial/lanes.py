"""A numba type for WIDTH floats that are worked on at once, in the CPU's vector registers.

numba vectorises long loops only. The solver's recurrences run along the map, and leave only a short one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
# Its type hints do not know that callers leave out the first argument.
_intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def zeros(*shape: int) -> NDArray:
    """An array [*shape, WIDTH] whose rows do not straddle cache lines."""
    size = int(np.prod(shape)) * WIDTH
    memory = np.zeros(size + WIDTH)
    return memory[-memory.ctypes.data // 8 % WIDTH :][:size].reshape(*shape, WIDTH)


def _row(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """A row of a contiguous array [row, WIDTH]."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, *values), align=8)

    return _LANES(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _row(context, builder, array, *values[:2]), align=8)

    return types.void(array, types.intp, _LANES), emit


@_intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane. Lanes are returned as they are."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        if value == _LANES:
            return values[0]
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(value if value == _LANES else types.float64), emit


def _define(function: Callable, instruction: Callable) -> None:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _LANES(a, b), lambda _, builder, __, values: instruction(builder, *values)

    @overload(function, strict=False)
    def _(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(splat(a), splat(b))) if _LANES in (a, b) else None


_FUSE = ("contract",)
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
