"""Has a lowered module check for room on the stack wherever it may need more than a little.

That is in recursion, before an alloca that is not part of a fixed frame, and before a large frame.
"""

from __future__ import annotations

import contextlib
import graphlib
from collections.abc import Mapping

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import (
    UNIT,
    Diagnostic,
    Op,
    StringAttr,
    SymbolRefAttr,
    Value,
    VectorType,
    before,
    i32,
    i64,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import size_of

_CLAIM = "sparse_opt.claim_stack"
# Frames below this fit in the room that every check leaves.
_LARGE_FRAME = 16 << 10
# Smaller values are in registers, or share a few slots.
_LARGE_VALUE = 1 << 10
_ANY_FUNCTION = ""
"""In the graph of calls, it stands between indirect calls and what they may call."""
_TO_THE_HEAP = "keep large data on the heap, with memref.alloc"


class StackChecks:
    def __init__(self, program: Program, failures: list[Diagnostic]) -> None:
        self._program = program
        self._failures = failures

    def insert(self, bodies: Mapping[ops.FuncOp, list[Op]], tasks: Mapping[str, str]) -> None:
        """`bodies` has the ops of each function, and `tasks` what each fork calls."""
        unbounded = _reaching_recursion(bodies, tasks)
        for function, body in bodies.items():
            frame = sum(map(_spilled_bytes, body))
            for op in body:
                if isinstance(op, ops.AllocaOp):
                    frame += self._fixed_bytes(op, function)
            if frame >= _LARGE_FRAME:
                advice = f"it needs up to {frame:,} bytes in this function; {_TO_THE_HEAP}"
                self._claim_at_start(self._wrapped(function), frame, advice)
            elif function.sym_name.value in unbounded:
                self._claim_at_start(function, frame, "its calls nest too deeply")

    def _fixed_bytes(self, op: ops.AllocaOp, function: ops.FuncOp) -> int:
        """What an alloca adds to the frame. One that adds nothing gets a check of its own."""
        count, size = op.array_size.constant_int, size_of(op.elem_type.value)
        if count is not None and count >= 0 and op.block is function.body.entry:
            return count * size
        c = self._code_before(op)
        # LLVM cannot see through the check, so it cannot move the alloca ahead of it.
        granted = self._claim(c, c.resize(op.array_size, i64, "zext"), size, _TO_THE_HEAP)
        op.set_operand(0, granted)
        return 0

    def _wrapped(self, function: ops.FuncOp) -> ops.FuncOp:
        """Moves the body to a new function, since a frame is made before any of its code runs."""
        inner = function.with_parts([], [], [function.body.take()])
        inner.sym_name = StringAttr(f"frame.{function.sym_name.value}")
        inner.attributes.pop("always_inline", None)
        inner.attributes["no_inline"] = UNIT
        function.block.insert(inner, function)
        c = Code(self._program, function.type.inputs, function.loc)
        callee = SymbolRefAttr(inner.sym_name.value)
        c.do("return", *c.call(callee, c.block.arguments, function.type.result))
        function.body.insert(c.region.take().entry)
        return function

    def _claim_at_start(self, function: ops.FuncOp, size: int, advice: str) -> None:
        assert function.body.entry.first is not None
        c = self._code_before(function.body.entry.first)
        c.loc = function.loc
        self._claim(c, c.word(1), min(size, 1 << 62), advice)

    def _code_before(self, op: Op) -> Code:
        return Code.within(self._program, before(op), op.loc)

    def _claim(self, c: Code, count: Value, size: int, advice: str) -> Value:
        self._failures.append(Diagnostic("error", c.loc, f"the program ran out of stack: {advice}"))
        status = c.number(len(self._failures), i32)
        return c.call_library(_CLAIM, count, c.word(size), status, result=i64)[0]


def _spilled_bytes(op: Op) -> int:
    """An aggregate that is put together or taken apart is counted as its members are."""
    if isinstance(op, llvm.MemberOp | llvm.FillerOp) or not op.results:
        return 0
    type = op.results[0].type
    size = size_of(type) if isinstance(type, VectorType | llvm.ArrayType) else 0
    return size if size >= _LARGE_VALUE else 0


def _reaching_recursion(
    bodies: Mapping[ops.FuncOp, list[Op]], tasks: Mapping[str, str]
) -> set[str]:
    """The functions that are left once those that call none are taken away, over and over."""
    graph: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for fork, task in tasks.items():
        graph.add(fork, task)
    for function, body in bodies.items():
        for op in body:
            if isinstance(op, ops.CallOp):
                graph.add(function.sym_name.value, op.callee.name if op.callee else _ANY_FUNCTION)
            elif isinstance(op, ops.AddressOfOp):
                graph.add(_ANY_FUNCTION, op.global_name.name)
        graph.add(function.sym_name.value)
    left = {function.sym_name.value for function in bodies}
    with contextlib.suppress(graphlib.CycleError):
        graph.prepare()
    while ready := graph.get_ready():
        graph.done(*ready)
        left.difference_update(ready)
    return left
