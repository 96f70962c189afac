"""Puts results into the arrays that the caller passes as `out=`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_opt.formats import is_sparse
from sparse_opt.ir import Type, element_type
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, dtype_of, have_same_bits
from sparse_opt.runtime.data.operands import Operand, as_result
from sparse_opt.runtime.data.tensor import SparseTensor, is_scipy
from sparse_opt.runtime.errors import operand_error


def checked_targets(out: Any, types: Sequence[Type]) -> Sequence[Any]:
    """One for each result, or None where a new array will do."""
    targets = out if isinstance(out, tuple) else (out,)
    if len(targets) != len(types):
        raise operand_error(f"out has {len(targets)} arrays, but there are {len(types)} results")
    for target, type in zip(targets, types, strict=True):
        if target is None:
            continue
        if isinstance(target, np.ndarray):
            if not target.flags.writeable:
                raise operand_error("out is read-only")
        elif not (is_sparse(type) and (isinstance(target, SparseTensor) or is_scipy(target))):
            raise operand_error(f"out is a {target.__class__.__name__}, which cannot take {type}")
        dtype = dtype_of(element_type(type))
        if target.dtype != dtype and not have_same_bits(target.dtype, dtype):
            raise operand_error(f"out has elements of type {target.dtype}, but the result {dtype}")
    return targets


def can_update(array: Array, targets: Sequence[object], operands: Sequence[Operand]) -> bool:
    """Whether the caller lets `array` change, and it is no part of what else the kernel sees."""
    if not any(array is target for target in targets):
        return False
    overlaps = 0
    for operand in operands:
        for other in operand.arrays if isinstance(operand, SparseTensor) else (operand,):
            overlaps += np.may_share_memory(array, other)
    return overlaps <= 1


def deliver(results: Sequence[Operand], types: Sequence[Type], targets: Sequence[Any]) -> list[Any]:
    # A result that lies in another's target must leave before that is filled.
    results = [
        np.array(result) if result is not own and any(result is t for t in targets) else result
        for result, own in zip(results, targets, strict=True)
    ]
    for result, target in zip(results, targets, strict=True):
        if target is not None and target.shape != result.shape:
            raise operand_error(f"out has shape {target.shape}, but the result {result.shape}")
    return [
        as_result(result, type) if target is None else _fill(target, result)
        for result, type, target in zip(results, types, targets, strict=True)
    ]


def _fill(target: Any, result: Operand) -> Any:
    if target is result:
        return target
    if isinstance(target, np.ndarray):
        np.copyto(target, np.asarray(result), casting="unsafe")
        return target
    assert isinstance(result, SparseTensor)
    if isinstance(target, SparseTensor):
        target.arrays = packing.pack(target.encoding, result.entries())
        return target
    from sparse_opt.runtime.data.scipy_arrays import overwrite  # noqa: PLC0415 - slow to import

    overwrite(target, result)
    return target
