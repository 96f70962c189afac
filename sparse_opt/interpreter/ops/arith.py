"""Constants, and the ops of arith, math and complex, whose values the scalar table gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.dialects.scalar_table import TABLE, Undefined, evaluator
from sparse_opt.formats import is_sparse
from sparse_opt.interpreter.absence import minding_absence, sparse_kernel_around
from sparse_opt.interpreter.elements import (
    array_of,
    constant_value,
    listed_entries,
    number_of,
)
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.partial_sums import minding_partial_sums
from sparse_opt.interpreter.tensors import SparseTensor, elements_of, from_array, from_entries
from sparse_opt.ir import (
    Op,
    SparseElementsAttr,
    TensorType,
    UnrankedTensorType,
    VectorType,
    element_type,
    i1,
)
from sparse_opt.ir.resources import inlined

_TENSORS = (TensorType, UnrankedTensorType)
_MAY_GIVE_POISON = ("arith.shli", "arith.shrsi", "arith.shrui", "arith.fptosi", "arith.fptoui")


@runs("arith.constant")
def constant(op: Op, frame: Frame) -> Function:
    attribute, type = inlined(op.attributes["value"], op), op.result.type
    if is_sparse(type) and isinstance(attribute, SparseElementsAttr):
        entries = Entries(attribute.type.shape, *listed_entries(attribute))
        return lambda: from_entries(frame.memory, type, entries)
    if isinstance(type, TensorType):
        frame.memory.reserve(type.shape)
    value = constant_value(attribute)
    if isinstance(type, TensorType):
        return lambda: from_array(frame.memory, type, value)
    return lambda: value


@runs(*TABLE)
def tabled(op: Op, frame: Frame) -> Function:
    function, type = evaluator(op), op.results[0].type
    if op.name in _MAY_GIVE_POISON:
        function = _noting_poison(op, frame, function)
    is_whole_choice = op.name == "arith.select" and op.operands[0].type is i1
    if isinstance(type, (VectorType, *_TENSORS)):
        return function if is_whole_choice else _elementwise(op, frame, function)
    function, kernel = minding_partial_sums(op, function), sparse_kernel_around(op)
    if kernel and len(op.results) == 1 and element_type(type) is type:
        return minding_absence(op, kernel, function)
    return function


def _noting_poison(op: Op, frame: Frame, function: Function) -> Function:
    """Poison is no fault until it is used, so any value will do."""

    def apply(*operands: Any) -> Any:
        try:
            return function(*operands)
        except Undefined as reason:
            frame.memory.leave_open(f"{op.name} gives poison: {reason}")
            return number_of(0, element_type(op.result.type))

    return apply


def _elementwise(op: Op, frame: Frame, function: Function) -> Function:
    def result(values: Any, type: Any, shape: tuple[int, ...]) -> Any:
        array = array_of(values, type.element, shape)
        return array if isinstance(type, VectorType) else from_array(frame.memory, type, array)

    def apply(*operands: Any) -> Any:
        arrays = [
            elements_of(value) if isinstance(value, View | SparseTensor) else np.asarray(value)
            for value in operands
        ]
        shape = arrays[0].shape
        if any(array.shape != shape for array in arrays):
            raise Fault("has operands of different shapes")
        frame.memory.spend(arrays[0].size)
        values = list(map(function, *(array.ravel().tolist() for array in arrays)))
        if len(op.results) == 1:
            return result(values, op.result.type, shape)
        types = enumerate(op.result_types)
        return [result([value[n] for value in values], type, shape) for n, type in types]

    return apply
