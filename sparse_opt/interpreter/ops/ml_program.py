"""The globals of the ml_program dialect. Ops run in order, so a token holds nothing."""

from __future__ import annotations

from typing import Any

from sparse_opt.dialects.ml_program import globals as ml
from sparse_opt.interpreter.elements import constant_value, number_of
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.tensors import copied, from_array, uninitialized
from sparse_opt.ir import TensorType
from sparse_opt.ir.resources import inlined


def _own(frame: Frame, variable: ml.GlobalOp, value: Any) -> Any:
    """A tensor is copied, since the program may free it."""
    return copied(frame.memory, value) if isinstance(variable.type, TensorType) else value


def _initial_value(frame: Frame, variable: ml.GlobalOp) -> Any:
    type, given = variable.type, variable.value
    if isinstance(given, ml.ExternAttr):
        raise Unsupported(f"needs @{variable.sym_name.value}, whose value is not in the program")
    if given is not None:
        value = constant_value(inlined(given, variable))
        return from_array(frame.memory, type, value) if isinstance(type, TensorType) else value
    if isinstance(type, TensorType) and type.is_static:
        return uninitialized(frame.memory, type, type.shape)
    return number_of(frame.memory.junk, type)


@runs(ml.GlobalLoadOp, ml.GlobalLoadConstOp, ml.GlobalLoadGraphOp, listed=True)
def _load(op: ml.GlobalAccessOp, frame: Frame) -> Function:
    variable, values = op.variable(frame.machine.symbols), frame.machine.variables

    def load(*_: Any) -> Values:
        if variable not in values:
            values[variable] = _initial_value(frame, variable)
        if values[variable] is None:
            raise Unsupported(f"reads {op.symbol} before it has a value")
        return (_own(frame, variable, values[variable]), None)[: len(op.results)]

    return load


@runs(ml.GlobalStoreOp, ml.GlobalStoreGraphOp)
def _store(op: ml.GlobalAccessOp, frame: Frame) -> Function:
    variable = op.variable(frame.machine.symbols)

    def store(value: Any, *_: Any) -> None:
        frame.machine.variables[variable] = _own(frame, variable, value)

    return store


@runs(ml.TokenOp)
def _token(op: ml.TokenOp, frame: Frame) -> Function:
    return lambda: None
