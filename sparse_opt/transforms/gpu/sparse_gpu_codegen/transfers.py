"""Copies to the device, and chains of async ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import gpu, memref
from sparse_opt.ir import DYNAMIC, Attributes, Builder, MemRefType, Type, Value
from sparse_opt.ir.core import OperandGroup


class Chain:
    """Each op waits for the one before. Without a `token` to begin with, it waits for nothing."""

    def __init__(self, b: Builder, token: Value | None = None) -> None:
        self._b = b
        self.token = token or gpu.wait_async(b)

    def then(
        self,
        kind: type[gpu.AsyncOp],
        *operands: OperandGroup,
        results: Sequence[Type] | None = None,
        attributes: Attributes | None = None,
    ) -> list[Value]:
        """Gives the op's results other than its token."""
        op = gpu.enqueue(
            self._b, kind, *operands, results=results, attributes=attributes, after=[self.token]
        )
        *values, self.token = op.results
        return values

    def alloc(self, element: Type, size: Value) -> Value:
        return self.then(gpu.AllocOp, [size], results=[MemRefType((DYNAMIC,), element)])[0]

    def copy(self, target: Value, source: Value) -> None:
        self.then(gpu.MemcpyOp, target, source)

    def free(self, *buffers: Value) -> None:
        for buffer in buffers:
            self.then(gpu.DeallocOp, buffer)

    def wait(self) -> None:
        gpu.wait(self._b, [self.token])


def device_type(buffer: Value) -> MemRefType:
    """Its copy is contiguous."""
    type = buffer.typed(MemRefType)
    return MemRefType(type.shape, type.element)


class Uploads:
    """Copies to the device that may run side by side.

    With `packs`, the host first makes a strided buffer contiguous, so that it takes one transfer.
    """

    def __init__(self, b: Builder, *, packs: bool = False) -> None:
        self._b, self._packs = b, packs
        self._tokens: list[Value] = []
        self._packed: list[Value] = []

    def add(self, buffer: Value) -> Value:
        b, type, chain = self._b, device_type(buffer), Chain(self._b)
        dynamic = [n for n, size in enumerate(type.shape) if size == DYNAMIC]
        sizes = [b.folded(memref.dim(b, buffer, n)) for n in dynamic]
        if self._packs and buffer.type is not type:
            self._packed.append(memref.alloc(b, type, sizes))
            memref.copy(b, buffer, self._packed[-1])
            buffer = self._packed[-1]
        (copy,) = chain.then(gpu.AllocOp, sizes, results=[type])
        chain.copy(copy, buffer)
        self._tokens.append(chain.token)
        return copy

    def wait(self) -> None:
        if self._tokens:
            gpu.wait(self._b, self._tokens)
        for buffer in self._packed:
            memref.dealloc(self._b, buffer)
