"""What vector.print and sparse_tensor.print write."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sparse_opt.formats import FieldKind, storage_fields
from sparse_opt.interpreter.elements import Array
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.tensors import SparseTensor
from sparse_opt.ir import ComplexType, FloatType, IntegerType, Type, index
from sparse_opt.library.spelling import spell_number

PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


def _listed(texts: Iterable[str]) -> str:
    return f"( {', '.join(texts)} )"


def speller(element: Type) -> Callable[[Any], str]:
    if isinstance(element, FloatType):
        return spell_number
    if isinstance(element, ComplexType):
        return lambda number: _listed(map(spell_number, (number.real, number.imag)))
    if element is index:
        return lambda number: str(number % 2**64)
    if isinstance(element, IntegerType):
        return str
    raise Unsupported(f"cannot print {element}; print numbers, or vectors of them")


def array_text(array: Array, element: Type, separator: str = ", ") -> str:
    if array.ndim > 1:
        return f"( {separator.join(array_text(row, element, separator) for row in array)} )"
    return _listed(map(speller(element), array.ravel().tolist()))


def tensor_text(tensor: SparseTensor) -> str:
    storage = tensor.storage
    lines = [
        "---- Sparse Tensor ----",
        f"nse = {tensor.count()}",
        f"dim = {_listed(map(str, tensor.shape))}",
        f"lvl = {_listed(map(str, tensor.lvl_shape))}",
    ]
    for field, view in zip(storage_fields(storage.encoding), storage.arrays, strict=True):
        name = "pos" if field.kind is FieldKind.POSITIONS else "crd"
        label = "values" if field.level is None else f"{name}[{field.level}]"
        lines.append(f"{label} : {array_text(view.read(), field.element(tensor.levels), '')}")
    return "\n".join([*lines, "----", ""])
