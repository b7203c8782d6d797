"""A Numba type for eight complex numbers in one vector, so that eight FFTs cost the instructions of one.

LLVM splits the vector to suit the processor: one register with AVX-512, two with AVX2 and four on ARM.
Numba's cache notices changes only in `vector_fft`, so touch that after a change here.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from station.spectrogram.fourier import LANES

FLOATS = ir.VectorType(ir.FloatType(), 2 * LANES)  # real and imaginary parts in turn
FUSED = ("contract",)


class Lanes(types.Type):
    pass


lanes = Lanes("lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _pointer(context: Any, builder: Any, kind: Any, values: Any, pointee: Any) -> Any:
    array, index, *_ = values
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """What lies in a contiguous array from `index` on."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values, FLOATS), align=4)

    return lanes(array, types.intp), code


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, array, values, FLOATS), align=4)

    return types.void(array, types.intp, lanes), code


@intrinsic
def gather(_: Any, array: Any, index: Any, step: Any) -> Any:
    """Every `step`th number of a contiguous array of complex64, from `index` on."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        numbers, (source, place, stride) = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), None), values
        for lane in range(LANES):
            number = builder.load(_pointer(context, builder, array, (source, place), ir.DoubleType()), align=4)
            numbers, place = builder.insert_element(numbers, number, ir.IntType(32)(lane)), builder.add(place, stride)
        return builder.bitcast(numbers, FLOATS)

    return lanes(array, types.intp, types.intp), code


@intrinsic
def store_power(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Each number's squared magnitude, into a contiguous array of float32."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> None:
        squares = builder.fmul(values[2], values[2])
        power = builder.fadd(*(_shuffled(builder, squares, [*range(part, 2 * LANES, 2)]) for part in (0, 1)))
        builder.store(power, _pointer(context, builder, array, values, power.type), align=4)

    return types.void(array, types.intp, lanes), code


@intrinsic
def times_i(_: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        swapped = _shuffled(builder, values[0], [place ^ 1 for place in range(2 * LANES)])
        return builder.fmul(swapped, ir.Constant(FLOATS, [-1.0, 1.0] * LANES))

    return lanes(lanes), code


def _arithmetic(function: Callable[..., Any], instruction: str, other: Any) -> None:
    @intrinsic
    def compute(_: Any, left: Any, right: Any) -> Any:
        def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
            vector, operand = values
            if other != lanes:
                first = builder.insert_element(ir.Constant(FLOATS, None), operand, ir.IntType(32)(0))
                operand = _shuffled(builder, first, [0] * 2 * LANES)
            return getattr(builder, instruction)(vector, operand, flags=FUSED)

        return lanes(lanes, other), code

    overload(function)(lambda left, right: (lambda left, right: compute(left, right)) if left == lanes else None)


_arithmetic(operator.add, "fadd", lanes)
_arithmetic(operator.sub, "fsub", lanes)
_arithmetic(operator.mul, "fmul", types.float32)
