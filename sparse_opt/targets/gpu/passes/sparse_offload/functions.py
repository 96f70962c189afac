"""Gives device code its own copies of the functions that it calls."""

from __future__ import annotations

from sparse_opt.dialects import func, gpu, memref
from sparse_opt.ir import Op, Value
from sparse_opt.targets.gpu.passes.sparse_offload import loops
from sparse_opt.targets.gpu.passes.sparse_offload.assertions import STATUS, Assertions
from sparse_opt.targets.gpu.passes.sparse_offload.normalizing import copy_by_loop
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program
from sparse_opt.targets.gpu.passes.sparse_offload.scratch import hoist_private_memory
from sparse_opt.targets.gpu.passes.sparse_offload.signatures import add_argument


class DeviceFunctions:
    """A copy has only serial loops. If it may fail, it also takes the status word."""

    def __init__(self, program: Program, assertions: Assertions) -> None:
        self._program, self._assertions = program, assertions
        self._copies: dict[func.FuncOp, func.FuncOp] = {}

    def adapt(self, code: gpu.LaunchOp | func.FuncOp, status: Value | None) -> None:
        callees: list[Op] = []
        for call in code.find_all(func.CallOp):
            original = self._program.origins.body_of(call)
            assert original is not None
            callees.append(copy := self._copy_of(original))
            call.callee = copy.symbol
            if status and len(copy.arguments) > len(call.operands):
                call.set_operands([*call.operands, status])
        if status:
            self._assertions.lower(code, status, callees)

    def _copy_of(self, function: func.FuncOp) -> func.FuncOp:
        if function not in self._copies:
            copy = self._copies[function] = self._program.copy_of(function, "device")
            for op in copy.find_all(memref.CopyOp):
                copy_by_loop(op)
            loops.serialize(copy)
            hoist_private_memory(copy.body)
            may_fail = self._assertions.may_fail(copy)
            self.adapt(copy, add_argument(copy, STATUS) if may_fail else None)
        return self._copies[function]
