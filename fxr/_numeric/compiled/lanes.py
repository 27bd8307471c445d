"""A short vector held in registers, for the two loops that do nearly all the arithmetic.

numba vectorises a simple loop by itself, but cannot keep a block of sums in registers across an
outer loop. These few operations let a kernel say so. LLVM maps them to whatever the processor has.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = numba.extending.intrinsic  # kernels call these without their first argument

_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# Four sums of this size, and one operand, fit in the registers.
BYTES = 256 if "+avx512f" in _FEATURES else 64
SINGLES, DOUBLES = BYTES // 4, BYTES // 8


class Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        self.element, self.count = element, BYTES * 8 // element.bitwidth
        super().__init__(f"Lanes({element})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _llvm(builder: Any, name: str, lanes: Lanes, operands: list[Any]) -> Any:
    signature = ir.FunctionType(operands[0].type, [operand.type for operand in operands])
    name = f"llvm.{name}.v{lanes.count}f{lanes.element.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The lanes that begin ``offset`` elements into a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, lanes), build


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        first = builder.insert_element(vector(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))

    return Lanes(number)(number), build


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda context, builder, signature, values: _llvm(builder, "fmuladd", a, list(values))


def _unary(name: str) -> Any:
    def typed(typing: Any, a: Any) -> Any:
        return a(a), lambda context, builder, signature, values: _llvm(builder, name, a, list(values))

    return intrinsic(typed)


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, values: operation(builder, *values)

    return intrinsic(typed)


absolute, root = _unary("fabs"), _unary("sqrt")
add = _binary(lambda builder, a, b: builder.fadd(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def at_most(typing: Any, a: Any, b: Any) -> Any:
    """An integer with bit i set where ``a[i] <= b[i]``."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(a.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), build


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start reading the cache line that holds an element."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        operands = [address, *map(ir.IntType(32), (0, 2, 1))]  # to read, into the second level, as data
        form = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0"), operands)

    return types.void(array, types.intp), build
