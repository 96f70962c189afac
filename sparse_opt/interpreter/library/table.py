"""The table of the functions that programs declare and the runtime supplies."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from sparse_opt.dialects.func import FuncOp
from sparse_opt.dialects.scalar_table import Function
from sparse_opt.interpreter.machine import Machine

_FunctionT = TypeVar("_FunctionT", bound=Function)


class Call(NamedTuple):
    machine: Machine
    declaration: FuncOp

    @property
    def name(self) -> str:
        return self.declaration.sym_name.value


FUNCTIONS: dict[re.Pattern[str], Function] = {}


def supplies(names: str) -> Callable[[_FunctionT], _FunctionT]:
    """Registers a function of a `Call` and the arguments, for the names that a pattern matches."""

    def register(function: _FunctionT) -> _FunctionT:
        FUNCTIONS[re.compile(f"(?:_mlir_ciface_)?(?:{names})")] = function
        return function

    return register
