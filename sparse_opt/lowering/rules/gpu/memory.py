"""Device memory, and copies to and from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from sparse_opt.dialects import gpu, llvm
from sparse_opt.dialects.shaped.sizes import Mixed, mix
from sparse_opt.ir import (
    FloatAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Op,
    Type,
    Value,
    bf16,
    element_type,
    f16,
    f32,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from sparse_opt.ir.elements import raw_element
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.function import Lowering, lowers
from sparse_opt.lowering.rules.gpu.streams import queued
from sparse_opt.lowering.rules.memref.allocation import contiguous, extent_of
from sparse_opt.lowering.types import ConflictError, llvm_type, size_of


def size_t(c: Lowering, number: Mixed) -> Value:
    return c.resize(c.word(number), i64)


@queued(gpu.AllocOp)
def _alloc(c: Lowering, op: gpu.AllocOp, stream: Value) -> list[Descriptor]:
    type = op.memref.typed(MemRefType)
    sizes = mix(type.shape, c.all(op.dynamic_sizes))
    size = size_t(c, c.mul(extent_of(c, type, sizes), size_of(c.llvm_type(type.element))))
    is_shared = c.number(op.host_shared, i8)
    (place,) = c.call_library("mgpuMemAlloc", size, stream, is_shared, result=llvm.ptr)
    return [contiguous(c, type, place, place, sizes)]


@queued(gpu.DeallocOp)
def _dealloc(c: Lowering, op: gpu.DeallocOp, stream: Value) -> None:
    c.call_library("mgpuMemFree", c.memref(op.memref).allocated, stream)


@contextmanager
def _runs(c: Lowering, buffers: Sequence[Value]) -> Iterator[tuple[list[Value], Mixed]]:
    """Loops over the longest runs that are contiguous in all: where each starts, and its length."""
    memrefs = [c.memref(buffer) for buffer in buffers]
    sizes = memrefs[-1].sizes
    if all(buffer.typed(MemRefType).layout is None for buffer in buffers):
        yield [memref.address(c) for memref in memrefs], c.product(sizes)
        return
    length, is_joined = c.word(1), c.number(1, i1)
    counts: list[Value] = []
    for dim in reversed(range(len(sizes))):
        size = c.word(sizes[dim])
        for memref in memrefs:
            follows = c.compare("eq", c.word(memref.strides[dim]), length)
            is_joined = c.op("and", is_joined, c.op("or", follows, c.compare("eq", size, 1)))
        counts.insert(0, c.select(is_joined, c.word(1), size))
        length = c.select(is_joined, c.op("mul", length, size), length)
    with ExitStack() as nest:
        at = [nest.enter_context(c.loop(0, count)).index for count in counts]
        yield [memref.address(c, at) for memref in memrefs], length


@queued(gpu.MemcpyOp)
def _memcpy(c: Lowering, op: gpu.MemcpyOp, stream: Value) -> None:
    with _runs(c, [op.dst, op.src]) as ((target, source), length):
        size = size_t(c, c.mul(length, size_of(c.memref(op.src).element)))
        c.call_library("mgpuMemcpy", target, source, size, stream)


def is_set_by_runtime(op: gpu.MemsetOp) -> bool:
    """The runtime sets elements of 16 or 32 bits, and so can zero any multiple of that."""
    return _unit(op) is not None


def _unit(op: gpu.MemsetOp) -> Type | None:
    size = size_of(llvm_type(op.value.type))
    if op.value.type in (i16, i32, f16, bf16, f32):
        return IntegerType(8 * size)
    return i32 if size % 4 == 0 and _is_zero(op.value) else None


def _is_zero(value: Value) -> bool:
    constant = value.constant
    return isinstance(constant, IntegerAttr | FloatAttr) and raw_element(constant) == 0


@queued(gpu.MemsetOp)
def _memset(c: Lowering, op: gpu.MemsetOp, stream: Value) -> None:
    unit = _unit(op)
    if unit is None:
        raise ConflictError(
            f"cannot have the runtime set {op.value.type}, only elements of 16 or 32 bits; "
            "--convert-to-llvm launches a kernel for it"
        )
    ratio = size_of(c.memref(op.dst).element) // size_of(unit)
    bits = c.number(0, unit) if _is_zero(op.value) else c.convert("bitcast", c[op.value], unit)
    with _runs(c, [op.dst]) as ((target,), length):
        count = size_t(c, c.mul(length, ratio))
        c.call_library(f"mgpuMemset{8 * size_of(unit)}", target, bits, count, stream)


@lowers(gpu.HostRegisterOp, gpu.HostUnregisterOp)
def _register(c: Lowering, op: gpu.HostRegistrationOp) -> None:
    verb = "Register" if isinstance(op, gpu.HostRegisterOp) else "Unregister"
    rank, descriptor = (c.member(c[op.memref], n) for n in (0, 1))
    size = size_t(c, size_of(c.llvm_type(element_type(op.memref.type))))
    c.call_library(f"mgpuMemHost{verb}MemRef", size_t(c, rank), descriptor, size)


@lowers(gpu.SetDefaultDeviceOp)
def _set_default_device(c: Lowering, op: Op) -> None:
    c.call_library("mgpuSetDefaultDevice", *c.all(op.operands))
