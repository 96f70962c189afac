"""What a call does with the memory that it takes and gives."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import func, llvm
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.ir import Op, Value
from sparse_opt.storage.abi import Action

FREE_TENSOR = "delSparseTensor"
_VIEWS = ("sparseValues", "sparsePositions", "sparseCoordinates")
_BORROWERS = (
    "createCheckedSparseTensorReader",
    "endLexInsert",
    "expInsert",
    "getSparseTensorReader",
    "lexInsert",
    "memrefCopy",
    "outSparseTensorWriter",
    "printMemref",
    "shuffle",
    "sparseDimSize",
    "sparseLvlSize",
    "stdSort",
    "verifyMemRef",
)


def is_memory(value: Value) -> bool:
    """A buffer, or a pointer, which may be a tensor of the runtime library."""
    return is_buffer(value.type) or isinstance(value.type, llvm.PointerType)


class Returned(NamedTuple):
    """A result is the caller's to free, unless it turns out to be one of those that it names."""

    same_as: int | None = None
    """The parameter that it is sure to be, though perhaps moved by a realloc."""
    parameters: tuple[int, ...] = ()
    results: tuple[int, ...] = ()
    globals: tuple[Op, ...] = ()
    is_foreign: bool = False
    """Whether it may be memory of which nothing is known."""


class Summary(NamedTuple):
    results: tuple[Returned, ...]
    grown: tuple[int, ...] = ()
    """The parameters that may be reallocated, each of which is then returned."""
    lost: tuple[int, ...] = ()
    """The parameters that may be freed, or kept."""
    freed: tuple[int, ...] = ()
    """The parameters that are sure to be freed."""


class Callees:
    """Expects the best of `functions` until it learns otherwise, and the worst of others."""

    def __init__(self, calls: CallGraph, functions: Iterable[func.FuncOp]) -> None:
        self._calls = calls
        self._known: dict[Op | None, Summary] = {
            function: Summary((Returned(),) * len(function.type.results)) for function in functions
        }

    def is_recursive(self, function: Op) -> bool:
        return function in self._calls.recursive

    def learn(self, function: Op, summary: Summary) -> bool:
        """Gives whether that is news."""
        old, self._known[function] = self._known[function], summary
        return old != summary

    def summary(self, call: func.CallOp) -> Summary:
        callee = self._calls.callee(call)
        if callee in self._known:
            return self._known[callee]
        is_external = callee is not None and callee.is_declaration
        return _of_library(call, call.callee.name if is_external else "")


def _of_library(call: func.CallOp, name: str) -> Summary:
    if name == FREE_TENSOR:
        return Summary((), freed=(0,))
    if name.startswith(_VIEWS) and len(call.results) == 1:
        return Summary((Returned(same_as=0),))
    if name == "newSparseTensor" and len(call.operands) > 2 and len(call.results) == 1:
        action, source = call.operands[-2].constant_int, len(call.operands) - 1
        if action is not None:
            return Summary((Returned(source if action == Action.SORT_IN_PLACE else None),))
    unknown = (Returned(is_foreign=True),) * len(call.results)
    lost = () if name.startswith(_BORROWERS) else range(len(call.operands))
    return Summary(unknown, lost=tuple(lost))
