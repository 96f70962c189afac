"""Reads the arguments of einsum."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse

from sparse_opt.formats import Encoding
from sparse_opt.notation.subscripts import ELLIPSIS, LETTERS
from sparse_opt.runtime.data.elements import DType
from sparse_opt.runtime.data.foreign import Library, library_of, unwrapped
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, DeviceArray, DeviceTensor
from sparse_opt.runtime.data.scipy_arrays import format_of
from sparse_opt.runtime.data.tensor import SparseTensor, as_array
from sparse_opt.runtime.errors import UnfitError, operand_error

_SCIPY = (scipy.sparse.sparray, scipy.sparse.spmatrix)
_USUAL_SEARCHES = ("greedy", "optimal")


class Description(NamedTuple):
    """All of an operand that its kernel depends on."""

    format: Encoding | str | None
    index_width: int
    dtype: DType | None
    """None if only the format is known."""
    rank: int
    unit_axes: tuple[int, ...]
    """Those of size one."""
    strides: tuple[int, ...]
    """Unless it is C-contiguous: for each axis, how many strides are shorter, counting zero."""


Described: TypeAlias = tuple[tuple[Any, ...], ...]
"""The fields of a `Description` for each operand. Plain tuples are quicker to make."""


def split(arguments: Sequence[Any]) -> tuple[str, list[Any]]:
    """The subscripts as text, and the operands."""
    if arguments and isinstance(arguments[0], str):
        return arguments[0], [*arguments[1:]]
    if arguments and isinstance(arguments[0], bytes):
        return arguments[0].decode("latin-1"), [*arguments[1:]]
    if len(arguments) < 2:
        raise operand_error("einsum takes subscripts and operands, as in einsum('ij,j->i', A, x)")
    text = ",".join(map(_spelled, arguments[1::2]))
    if len(arguments) % 2:
        text += f"->{_spelled(arguments[-1])}"
    return text, [*arguments[:-1:2]]


def _spelled(sublist: Iterable[Any]) -> str:
    try:
        labels = [label if label is ... else operator.index(label) for label in sublist]
    except TypeError:
        raise operand_error(
            "subscripts are a string before the operands, or a list of integers after each;"
            f" not a {type(sublist).__name__} like this one"
        ) from None
    for label in labels:
        if label is not ... and not 0 <= label < len(LETTERS):
            raise operand_error(f"a subscript is from 0 to {len(LETTERS) - 1}, not {label}")
    return "".join(ELLIPSIS if label is ... else LETTERS[label] for label in labels)


def describe(operands: list[Any], *, takes_names: bool = False) -> tuple[Described, Library | None]:
    """Also gives the library of the first foreign operand, and makes all of them native."""
    described: list[tuple[Any, ...]] = []
    library = None
    for operand in operands:
        if type(operand) is np.ndarray:
            shape = operand.shape
            units = _unit_axes(shape) if 1 in shape else ()
            strides = () if operand.flags.c_contiguous else _ranked(operand.strides)
            described.append((None, 0, operand.dtype, len(shape), units, strides))
        elif isinstance(operand, _SCIPY):
            shape = operand.shape  # type: ignore[union-attr]
            described.append((*format_of(operand), _unit_axes(shape) if 1 in shape else (), ()))
        elif isinstance(operand, SparseTensor | DeviceTensor):
            units = _unit_axes(operand.shape) if 1 in operand.shape else ()
            described.append((operand.encoding, 0, operand.dtype, operand.ndim, units, ()))
        elif isinstance(operand, DeviceArray):
            units = _unit_axes(operand.shape) if 1 in operand.shape else ()
            strides = () if operand.is_contiguous else _ranked(operand.strides)
            described.append((None, 0, operand.dtype, operand.ndim, units, strides))
        elif takes_names and isinstance(operand, str):
            described.append((operand, 0, None, 0, (), ()))
        else:
            number, library = len(described), library or library_of([operand])
            plain = unwrapped(operand, f"argument {number + 1}")
            try:
                operands[number] = as_array(operand) if plain is operand else plain
            except UnfitError as problem:
                raise problem.about(f"argument {number + 1}") from None
            described += describe([operands[number]])[0]
    return tuple(described), library


def _unit_axes(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(axis for axis, size in enumerate(shape) if size == 1)


def _ranked(strides: Sequence[int]) -> tuple[int, ...]:
    lengths = sorted({0, *map(abs, strides)})
    return tuple(lengths.index(abs(stride)) for stride in strides)


def dtype_of_out(out: Any) -> DType:
    if not isinstance(out, (np.ndarray, SparseTensor, *_SCIPY, *DEVICE_CLASSES)):
        raise operand_error(f"out is a {type(out).__name__}, where an array is needed")
    dtype: DType = out.dtype  # type: ignore[union-attr]
    return dtype


def check_optimize(optimize: Any, subscripts: str, operands: Sequence[Any]) -> bool:
    """Refuses what NumPy does. Whatever it says, the planner chooses the order of the products."""
    if optimize not in (None, True, *_USUAL_SEARCHES):
        stand_ins = [np.broadcast_to(False, [min(n, 2) for n in each.shape]) for each in operands]
        np.einsum_path(subscripts, *stand_ins, optimize=optimize)
    return True
