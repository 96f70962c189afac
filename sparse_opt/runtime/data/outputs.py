"""Puts results into the arrays that the caller passes as `out=`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_opt.formats import is_sparse
from sparse_opt.ir import Type, element_type
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType, dtype_of, have_same_bits
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, NEEDS_DEVICE
from sparse_opt.runtime.data.operands import Operand, presenter
from sparse_opt.runtime.data.tensor import SparseTensor, is_scipy
from sparse_opt.runtime.errors import operand_error


class Outputs:
    """For the results of one function."""

    def __init__(self, types: Sequence[Type]) -> None:
        self._types = types
        self._dtypes = [dtype_of(element_type(type)) for type in types]

    def check(self, out: Any) -> Sequence[Any]:
        """A target for each result, or None where a new array will do."""
        targets = out if isinstance(out, tuple) else (out,)
        if len(targets) != len(self._types):
            count = len(self._types)
            raise operand_error(f"out has {len(targets)} arrays, but there are {count} results")
        for number, target in enumerate(targets):
            is_plain = type(target) is np.ndarray and target.dtype is self._dtypes[number]
            if not (is_plain and target.flags.writeable) and target is not None:
                self.check_target(number, target)
        return targets

    def check_target(self, number: int, target: Any) -> None:
        type = self._types[number]
        if isinstance(target, np.ndarray):
            if not target.flags.writeable:
                raise operand_error("out is read-only")
        elif isinstance(target, DEVICE_CLASSES):
            raise operand_error(f"out {NEEDS_DEVICE}")
        elif not (is_sparse(type) and (isinstance(target, SparseTensor) or is_scipy(target))):
            raise operand_error(f"out is a {target.__class__.__name__}, which cannot take {type}")
        self.check_elements(number, target.dtype)

    def check_elements(self, number: int, given: DType) -> None:
        dtype = self._dtypes[number]
        if given != dtype and not have_same_bits(given, dtype):
            raise operand_error(f"out has elements of type {given}, but the result {dtype}")

    def fill(self, targets: Sequence[Any], results: list[Operand]) -> list[Any]:
        if all(map(operator.is_, targets, results)):
            return results
        for number, (result, target) in enumerate(zip(results, targets, strict=True)):
            if target is not None and target.shape != result.shape:
                raise operand_error(f"out has shape {target.shape}, but the result {result.shape}")
            if result is not target and id(result) in map(id, targets):
                results[number] = np.array(result)  # It lies where another is about to go.
        return [
            presenter(type)(result) if target is None else filled(target, result)
            for result, type, target in zip(results, self._types, targets, strict=True)
        ]


def can_update(array: Array, targets: Sequence[object], operands: Sequence[Operand]) -> bool:
    """Whether the caller lets `array` change, and it is no part of what else the kernel sees."""
    if id(array) not in map(id, targets):
        return False
    overlaps = 0
    for operand in operands:
        for other in operand.arrays if isinstance(operand, SparseTensor) else (operand,):
            if other is array or np.may_share_memory(array, other):
                overlaps += 1
    return overlaps == 1


def filled(target: Any, result: Operand) -> Any:
    if target is result:
        return target
    if isinstance(target, np.ndarray):
        dense = result.toarray() if isinstance(result, SparseTensor) else result
        np.copyto(target, dense, casting="unsafe")
        return target
    assert isinstance(result, SparseTensor)
    if isinstance(target, SparseTensor):
        target.store(packing.pack(target.encoding, result.entries()))
        return target
    from sparse_opt.runtime.data.scipy_arrays import overwrite  # noqa: PLC0415 - slow to import

    overwrite(target, result)
    return target
