"""The type that einsum computes in, and the casts to and from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_opt.runtime.data.elements import DType, is_element
from sparse_opt.runtime.errors import operand_error

_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")


def common_dtype(dtypes: Sequence[DType]) -> DType:
    try:
        return np.result_type(*dtypes)
    except TypeError:  # NumPy knows no type for bfloat16 with some others.
        return np.result_type(*(np.float32 if t.name == "bfloat16" else t for t in dtypes))


def computing_dtype(operands: Sequence[DType], out: DType | None, asked: DType | None) -> DType:
    """As in NumPy, `out` counts towards the common type."""
    if asked is not None:
        _check_element(asked, "dtype asks for")
        return asked.newbyteorder("=") if not asked.isnative else asked
    for number, dtype in enumerate(operands, 1):
        _check_element(dtype, f"argument {number} has")
    if out is None:
        return common_dtype(operands)
    _check_element(out, "out has")
    return common_dtype([*operands, out])


def _check_element(dtype: DType, subject: str) -> None:
    if not is_element(dtype):
        raise operand_error(
            f"{subject} elements of type {dtype}, which kernels cannot compute with"
        )


def check_casts(operands: Sequence[DType], out: DType | None, dtype: DType, casting: Any) -> None:
    """NumPy both reads and writes `out`, so it must cast both ways."""
    if casting not in _CASTINGS:
        raise operand_error(f"casting is one of {', '.join(_CASTINGS)}, not {casting!r}")
    casts = [(f"argument {number}", given, dtype) for number, given in enumerate(operands, 1)]
    if out is not None:
        casts += ("the result", dtype, out), ("out", out, dtype)
    for subject, source, target in casts:
        if not np.can_cast(source, target, casting):
            raise operand_error(
                f"{subject} cannot be cast from {source} to {target} under casting='{casting}'"
            )


def is_cast_by_kernel(given: DType, dtype: DType) -> bool:
    """A kernel widens each element as it reads it. NumPy makes the other casts, on a copy."""
    return is_element(given) and np.can_cast(given, dtype)
