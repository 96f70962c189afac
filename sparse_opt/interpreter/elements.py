"""Numbers and constants of MLIR types, as Python numbers and NumPy arrays.

A scalar is the Python number that the scalar table works on. An array has the NumPy type of its
elements, or a wider one where NumPy has none.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from sparse_opt.dialects.scalar_table import Function, Number
from sparse_opt.dialects.scalar_table.rows import fitter
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    ComplexType,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    SparseElementsAttr,
    Type,
    VectorType,
    f16,
    f32,
    i1,
)
from sparse_opt.ir.elements import NUMERIC_TYPES, RawElement

Array: TypeAlias = np.ndarray[Any, Any]
Shape: TypeAlias = tuple[int, ...]


@cache
def dtype_of(element: Type) -> np.dtype[Any]:
    if isinstance(element, FloatType):
        return np.dtype("f2" if element is f16 else "f4" if element.width <= 32 else "f8")
    if isinstance(element, ComplexType):
        return np.dtype("c8" if element.element is f32 else "c16")
    if isinstance(element, IntegerType | IndexType) and element.width <= 64:
        size = next(size for size in (1, 2, 4, 8) if element.width <= 8 * size)
        return np.dtype(f"{'u' if getattr(element, 'sign', '') == 'u' else 'i'}{size}")
    return np.dtype(object)


def number_of(number: int, type: Type) -> Any:
    """`number` as a value of `type`, in each lane if that is a vector; None for other types."""
    if isinstance(type, VectorType):
        return np.full(type.shape, number_of(number, type.element), dtype_of(type.element))
    return fitter(type)(number) if isinstance(type, NUMERIC_TYPES) else None


def array_of(values: Iterable[Any], element: Type, shape: Sequence[int] = (-1,)) -> Array:
    return np.fromiter(values, dtype_of(element)).reshape(shape)


def caster(target: Type) -> Function:
    """Converts any number as C would, but for i1, which asks whether it is nonzero."""
    fit = fitter(target)
    if target is i1:
        return lambda number: int(number != 0)
    if isinstance(target, IntegerType | IndexType):
        return lambda number: fit(int(number.real)) if math.isfinite(number.real) else 0
    return fit if isinstance(target, ComplexType) else lambda number: fit(number.real)


def cast_array(array: Array, target: Type) -> Array:
    dtype = dtype_of(target)
    if array.dtype == dtype and str(target) in _NATIVE:
        return array
    return array_of(map(caster(target), array.ravel().tolist()), target, array.shape)


_NATIVE = ("f16", "f32", "f64", "i8", "i16", "i32", "i64", "index", "complex<f32>", "complex<f64>")


def _decode(raw: RawElement, element: Type) -> Number:
    if isinstance(element, ComplexType):
        return complex(*(_decode(part, element.element) for part in raw))
    return element.format.decode(raw) if isinstance(element, FloatType) else int(raw)


def _decode_all(raws: Sequence[RawElement], element: Type) -> Array:
    return array_of((_decode(raw, element) for raw in raws), element)


def listed_entries(constant: SparseElementsAttr) -> tuple[Array, Array]:
    """The coordinates and values that a sparse constant lists; of two at one place, the first."""
    listed: dict[Shape, RawElement] = {}
    for point, raw in zip(constant.coordinates, constant.values.all_raws, strict=False):
        listed.setdefault(point, raw)
    points = np.array(list(listed), np.int64).reshape(len(listed), constant.type.rank)
    return points, _decode_all(list(listed.values()), constant.type.element)


def constant_value(constant: Attribute) -> Any:
    """A number, or an array that must not be changed."""
    match constant:
        case IntegerAttr() | FloatAttr():
            return constant.value
        case ArrayAttr():
            return complex(*map(constant_value, constant))
        case DenseElementsAttr(type=type) if isinstance(type.element, NUMERIC_TYPES):
            values = _decode_all(constant.raws, type.element)
            if constant.is_splat:
                return np.broadcast_to(values[0], type.shape)
            return values.reshape(type.shape)
        case SparseElementsAttr(type=type):
            points, values = listed_entries(constant)
            array = np.zeros(type.shape, values.dtype)
            array[tuple(points.T)] = values
            return array
    raise Unsupported(f"has a constant that the interpreter cannot read: {constant}")
