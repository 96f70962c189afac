"""What NumPy's einsum makes of the sizes and the strides of its operands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sparse_opt.frontend.einsum.arguments import Description
from sparse_opt.notation.subscripts import Subscripts, spare_letters
from sparse_opt.runtime.errors import operand_error


def check_sizes(text: str, subscripts: Subscripts, shapes: Sequence[Sequence[int]]) -> None:
    """An axis of size one fits any other, but not within one operand."""
    longer: dict[str, tuple[int, int]] = {}
    for number, (letters, shape) in enumerate(zip(subscripts.inputs, shapes, strict=True), 1):
        own: dict[str, int] = {}
        for letter, size in zip(letters, shape, strict=True):
            name = f"'{letter}'" if letter in text else "an axis of the ellipsis"
            if own.setdefault(letter, size) != size:
                raise operand_error(
                    f"in '{text}', {name} has the sizes {own[letter]} and {size}"
                    f" in argument {number}"
                )
            if size != 1 and longer.setdefault(letter, (size, number))[0] != size:
                raise operand_error(
                    f"in '{text}', {name} has size {size} in argument {number},"
                    " but size {} in argument {}".format(*longer[letter])
                )


def _long_letters(subscripts: Subscripts, operands: Sequence[Description]) -> set[str]:
    return {
        letter
        for letters, operand in zip(subscripts.inputs, operands, strict=True)
        for axis, letter in enumerate(letters)
        if axis not in operand.unit_axes
    }


def stretched_axes(
    subscripts: Subscripts, operands: Sequence[Description]
) -> list[tuple[int, ...]]:
    """For each operand, the axes of size one whose letter has another size elsewhere."""
    long = _long_letters(subscripts, operands)
    return [
        tuple(axis for axis in operand.unit_axes if letters[axis] in long)
        for letters, operand in zip(subscripts.inputs, operands, strict=True)
    ]


def summed_apart(subscripts: Subscripts, axes: Sequence[tuple[int, ...]]) -> Subscripts:
    """Gives each of `axes` a letter of its own. A sum over one element needs no copy."""
    spare = iter(spare_letters(str(subscripts), sum(map(len, axes))))
    inputs = (
        "".join(next(spare) if axis in apart else letter for axis, letter in enumerate(letters))
        for letters, apart in zip(subscripts.inputs, axes, strict=True)
    )
    return Subscripts(tuple(inputs), subscripts.output)


def memory_order(strides: Sequence[int]) -> tuple[int, ...]:
    """The axes, outermost first."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -strides[axis]))


def read_order(order: Any, operands: Sequence[Description]) -> str:
    """`C`, `F` or `K`. A sparse operand has no strides for the result to follow."""
    letter = "K" if order is None else order.upper() if isinstance(order, str) else None
    if letter not in ("C", "F", "A", "K"):
        raise operand_error(f"order is one of C, F, A and K, not {order!r}")
    if letter in "AK" and any(operand.format for operand in operands):
        return "C"
    if letter == "A":
        return "F" if all(map(_is_column_major, operands)) else "C"
    return letter


def _strides(operand: Description) -> list[int]:
    ranks = operand.strides or range(operand.rank, 0, -1)
    return [0 if axis in operand.unit_axes else rank for axis, rank in enumerate(ranks)]


def _is_column_major(operand: Description) -> bool:
    strides = [stride for stride in _strides(operand) if stride]
    return strides == sorted(strides)


def result_strides(subscripts: Subscripts, operands: Sequence[Description]) -> tuple[int, ...]:
    """For `order="K"`: NumPy's iterator lays out a small result for stand-ins of the operands."""
    output, long = subscripts.output, _long_letters(subscripts, operands)
    loops = [*output, *sorted({*subscripts.loops} - {*output})]
    shape = [2 if letter in long else 1 for letter in loops]
    stand_ins: list[Any] = []
    for letters, operand in zip(subscripts.inputs, operands, strict=True):
        strides = Counter[str]()
        for letter, rank in zip(letters, _strides(operand), strict=True):
            strides[letter] += (1 << rank) - 1
        stand_ins.append(as_strided(np.zeros(1, bool), shape, [strides[n] for n in loops]))
    axes: Any = [None] * len(operands)
    axes.append([axis if axis < len(output) else -1 for axis in range(len(loops))])
    roles: Any = [*[["readonly"]] * len(operands), ["readwrite", "allocate"]]
    result = np.nditer([*stand_ins, None], ["reduce_ok"], roles, op_axes=axes).operands[-1]
    return () if result.flags.c_contiguous else result.strides
