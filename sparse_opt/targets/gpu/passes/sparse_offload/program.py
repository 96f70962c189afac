"""What is known of a module before it is changed, and which of its buffers stay on the host."""

from __future__ import annotations

from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import func, memref, scf
from sparse_opt.ir import Op, Value
from sparse_opt.targets.gpu.origins import Memory, Origins, inputs_of
from sparse_opt.targets.gpu.passes.sparse_offload.needs import (
    HOST_ONLY,
    NeedsAnalysis,
    is_device_work,
)
from sparse_opt.targets.gpu.passes.sparse_offload.signatures import (
    entries_of,
    private_copy,
    unused_name,
)


class Program:
    def __init__(self, module: Op) -> None:
        self.module = module
        self.origins = Origins(module)
        self.needs = NeedsAnalysis(module)
        self.entries = entries_of(module)
        called = dict.fromkeys(map(self.origins.body_of, module.find_all(func.CallOp)))
        self._originals = {function: function.clone() for function in called if function}
        for function in module.find_all(func.FuncOp):
            self.origins.footprint(function)
        self._on_host = self._host_memory()

    def is_on_device(self, buffer: Value) -> bool:
        return self.any_on_device(self.origins.of(buffer))

    def any_on_device(self, memory: Memory) -> bool:
        return not memory <= self._on_host

    def touches_device(self, op: Op) -> bool:
        return self.any_on_device(self.origins.footprint(op).touched)

    def copy_of(self, function: func.FuncOp, place: str) -> func.FuncOp:
        """As it was at the start."""
        return private_copy(self._originals[function], function, f"on_{place}")

    def unused_name(self, stem: str) -> str:
        return unused_name(self.module, stem)

    def _host_memory(self) -> Memory:
        """Allocas, globals and the library's arrays stay, unless the device has work with them."""
        movable = (memref.AllocaOp, memref.GetGlobalOp, func.CallOp)
        staying = {origin for origin in self.origins.all if isinstance(origin.op, movable)}
        together: list[Memory] = []
        for op in self.module.walk():
            if self._forces_to_device(op):
                staying -= self._memory_of(op)
            elif self._moves_as_a_whole(op):
                together.append(self._memory_of(op))
            together += [self.origins.of(value) for value in op.operands if is_buffer(value.type)]
        together = [memory for memory in dict.fromkeys(together) if len(memory) > 1]
        while mixed := [memory for memory in together if memory & staying and memory - staying]:
            staying.difference_update(*mixed)
        return frozenset(staying)

    def _forces_to_device(self, op: Op) -> bool:
        if isinstance(op, func.ReturnOp):
            return op.parent_op in self.entries
        if isinstance(op, memref.ReallocOp | scf.ParallelOp):
            return True
        return self._moves_as_a_whole(op) and is_device_work(self.needs.of(op))

    def _moves_as_a_whole(self, op: Op) -> bool:
        is_compound = bool(op.regions or self.origins.body_of(op)) and op.enclosing(func.FuncOp)
        return bool(is_compound) and HOST_ONLY.keys().isdisjoint(self.needs.of(op))

    def _memory_of(self, op: Op) -> Memory:
        buffers = [value for value in inputs_of(op) if is_buffer(value.type)]
        return frozenset[Value]().union(*map(self.origins.of, buffers))
