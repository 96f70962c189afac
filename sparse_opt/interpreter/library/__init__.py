"""The functions of LLVM's runtime libraries, on the interpreter's values."""

from __future__ import annotations

from functools import cache

from sparse_opt.dialects.func import FuncOp
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.library import basics, files, storage
from sparse_opt.interpreter.library.table import FUNCTIONS, Call
from sparse_opt.interpreter.machine import Function, Machine, Values
from sparse_opt.ir import Op

__all__ = ["basics", "call", "files", "storage"]


@cache
def _find(name: str) -> Function:
    for names, function in FUNCTIONS.items():
        if names.fullmatch(name):
            return function
    raise Unsupported(f"calls @{name}, which has no body and is no function of the runtime")


def call(machine: Machine, declaration: Op, arguments: Values) -> Values:
    assert isinstance(declaration, FuncOp)
    name = declaration.sym_name.value
    try:
        result = _find(name)(Call(machine, declaration), *arguments)
    except (TypeError, AttributeError) as mismatch:
        raise Unsupported(f"calls @{name} with other types than the runtime's") from mismatch
    return [result] * len(declaration.type.results)
