"""Device memory, and transfers between it and the host's."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.gpu.asynchronous import ASYNC, AsyncOp
from sparse_opt.dialects.gpu.attributes import WORKGROUP
from sparse_opt.dialects.memref.allocation import verify_allocation
from sparse_opt.dialects.memref.casts import fold_operand_cast
from sparse_opt.ir import (
    DYNAMIC,
    IN_PLACE,
    Flag,
    Folded,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    UnrankedMemRefType,
    element_type,
    i8,
    i32,
)
from sparse_opt.ir.constraints import INDEX, MEMREF, exactly, instance_of
from sparse_opt.ir.effects import ALLOCATE, FREE, READ, WRITE, Effect
from sparse_opt.ir.traits import PURE
from sparse_opt.ir.types import compatible_shapes

DYNAMIC_SHARED_MEMORY = MemRefType((DYNAMIC,), i8, None, WORKGROUP)


def _fold_casts(op: Op) -> Folded:
    folded = [fold_operand_cast(op, position) for position in range(len(op.operands))]
    return IN_PLACE if IN_PLACE in folded else None


class AllocOp(AsyncOp, name="gpu.alloc"):
    """The host may touch the memory only if it is `host_shared`."""

    syntax = (
        f"{ASYNC} (` ` `host_shared` $host_shared^)? ` ` `(` $dynamic_sizes `)`"
        " (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)"
    )
    dynamic_sizes = Operands(INDEX)
    symbol_operands = Operands(INDEX)
    host_shared = Flag(key="hostShared")
    memref = Result(MEMREF, effect=ALLOCATE, hint="memref")

    def verify_signature(self) -> None:
        verify_allocation(self, self.dynamic_sizes, self.symbol_operands)


class DeallocOp(AsyncOp, name="gpu.dealloc"):
    syntax = f"{ASYNC} $memref attr-dict `:` type($memref)"
    memref = Operand(MEMREF, effect=FREE)


class MemcpyOp(AsyncOp, name="gpu.memcpy"):
    syntax = f"{ASYNC} $dst `,` $src `:` type($dst) `,` type($src) attr-dict"
    dst = Operand(MEMREF, effect=WRITE)
    src = Operand(MEMREF, effect=READ)

    def verify_signature(self) -> None:
        dst, src = self.dst.typed(MemRefType), self.src.typed(MemRefType)
        if dst.element is not src.element or not compatible_shapes(dst.shape, src.shape):
            raise self.error(f"needs the same shape and element on both sides: {dst} and {src}")

    def fold(self) -> Folded:
        return _fold_casts(self)


class MemsetOp(AsyncOp, name="gpu.memset"):
    syntax = f"{ASYNC} $dst `,` $value `:` type($dst) `,` type($value) attr-dict"
    dst = Operand(MEMREF, effect=WRITE)
    value = Operand()

    def verify_signature(self) -> None:
        if element_type(self.value.type) is not self.dst.typed(MemRefType).element:
            raise self.error(f"cannot fill {self.dst.type} with {self.value.type}")

    def fold(self) -> Folded:
        return _fold_casts(self)


class HostRegistrationOp(Op):
    syntax = "$memref attr-dict `:` type($memref)"
    memref = Operand(instance_of("an unranked memref", UnrankedMemRefType))


class HostRegisterOp(HostRegistrationOp, name="gpu.host_register"):
    """Pins host memory, and lets the device touch it."""


class HostUnregisterOp(HostRegistrationOp, name="gpu.host_unregister"):
    pass


class DynamicSharedMemoryOp(Op, name="gpu.dynamic_shared_memory", traits=[PURE]):
    """The bytes that the launch gave each block, as its `dynamic_shared_memory_size`."""

    syntax = "attr-dict `:` type($memref)"
    memref = Result(MEMREF)

    def verify_signature(self) -> None:
        if self.memref.typed(MemRefType).replace(layout=None) is not DYNAMIC_SHARED_MEMORY:
            raise self.error(f"gives {DYNAMIC_SHARED_MEMORY}, not {self.memref.type}")


class SetDefaultDeviceOp(Op, name="gpu.set_default_device"):
    syntax = "attr-dict $device"
    device = Operand(exactly(i32))

    def effects(self) -> Sequence[Effect]:
        return [Effect(WRITE)]
