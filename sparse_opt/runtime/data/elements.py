"""Element types, as MLIR and as NumPy know them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparse_opt.forks import delaying_forks
from sparse_opt.formats import encoding_of
from sparse_opt.ir import (
    Attribute,
    ComplexType,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    bf16,
    f16,
    f32,
    f64,
    i1,
    index,
)
from sparse_opt.runtime.errors import UnfitError, require_packages

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_WIDTHS = (8, 16, 32, 64)
_DTYPE_NAMES: dict[Type, str] = {
    f64: "float64",
    f32: "float32",
    f16: "float16",
    bf16: "bfloat16",
    ComplexType(f64): "complex128",
    ComplexType(f32): "complex64",
    i1: "bool",
    **{IntegerType(width): f"int{width}" for width in _WIDTHS},
    **{IntegerType(width, "s"): f"int{width}" for width in _WIDTHS},
    **{IntegerType(width, "u"): f"uint{width}" for width in _WIDTHS},
    index: "int64",
}
_ELEMENTS = {name: type for type, name in reversed(_DTYPE_NAMES.items())}


_first_byte: Callable[[Any], ctypes.c_char] = ctypes.c_char.from_buffer


def address_of(array: Array) -> int:
    try:
        return ctypes.addressof(_first_byte(array))
    except (TypeError, ValueError):  # It is read-only, empty, or of a type unknown to ctypes.
        return array.ctypes.data  # Five times slower.


@cache
def dtype_of(element: Type) -> DType:
    if element is bf16:
        require_packages("ml_dtypes")
        with delaying_forks():
            import ml_dtypes  # noqa: PLC0415 - few programs need it

        brain_float: DType = np.dtype(ml_dtypes.bfloat16)
        return brain_float
    return np.dtype(_DTYPE_NAMES[element])


def is_element(dtype: DType) -> bool:
    return dtype.name in _ELEMENTS


def element_of(dtype: DType) -> Type:
    if not is_element(dtype):
        raise UnfitError(f"has elements of type {dtype}, which kernels cannot compute with")
    return _ELEMENTS[dtype.name]


def number_of(constant: Attribute) -> Array:
    """A number of an encoding, as an array of no dimensions."""
    number: Any = constant
    if isinstance(constant, IntegerAttr | FloatAttr):
        value = number.value
    else:  # A complex one, whose class is its dialect's.
        value = complex(*map(number.element.format.decode, (number.real, number.imaginary)))
    return np.array(value).astype(dtype_of(number.type))


def why_unpassable(type: Type) -> str | None:
    """Why no Python value can stand for an argument or a result of this type."""
    element = type.element if isinstance(type, TensorType | MemRefType) else type
    if element not in _DTYPE_NAMES:
        return "only NumPy's kinds of numbers, and ranked tensors and memrefs of them, are passed"
    encoding = encoding_of(type)
    if encoding and encoding.is_slice:
        return "a slice is not passed; take the whole tensor, and slice it inside"
    if encoding and encoding.lvl_to_dim is None:
        return "a map with symbols has no storage"
    return None


def have_same_bits(first: DType, second: DType) -> bool:
    """Whether these differ at most in their sign, of which MLIR's integers have none."""
    return first.kind in "iu" and second.kind in "iu" and first.itemsize == second.itemsize


def check_convertible(given: DType, wanted: DType) -> None:
    if not (have_same_bits(given, wanted) or np.can_cast(given, wanted)):
        raise UnfitError(
            f"has elements of type {given}, but the kernel takes {wanted};"
            " if the loss is acceptable, convert it with astype"
        )


def fit_values(values: Array, wanted: DType) -> Array:
    """Numbers that have no type of their own, as those from a file. Only floats may round."""
    if values.dtype == wanted:
        return values
    if values.dtype.kind not in "biufc" and values.dtype.name != "bfloat16":
        raise UnfitError(f"does not hold numbers that fit {wanted}")
    if values.dtype.kind == "c" and wanted.kind != "c":
        if values.imag.any():
            raise UnfitError(f"has complex elements, but the kernel takes {wanted}")
        values = values.real
    with np.errstate(invalid="ignore", over="ignore"):
        fitted = values.astype(wanted)
        if wanted.kind in "biu":
            unsigned = fitted.view(f"u{wanted.itemsize}")
            lost = (fitted != values) & (unsigned != values)
        else:
            lost = np.isinf(fitted) & ~np.isinf(values)
    if lost.any():
        raise UnfitError(f"holds {values[lost].flat[0]}, which does not fit the kernel's {wanted}")
    return fitted
