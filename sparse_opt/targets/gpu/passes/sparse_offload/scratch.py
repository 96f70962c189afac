"""The allocas of device code: a group's go to shared memory, and a thread's to its stack."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from sparse_opt.bufferize.flow import receivers
from sparse_opt.bufferize.sharing import Sharing
from sparse_opt.dialects import gpu, memref, nvvm, scf
from sparse_opt.ir import Builder, MemRefType, Op, Region, Value, before, i32, note, start_of
from sparse_opt.storage.checking import element_bytes
from sparse_opt.storage.grid import group_of
from sparse_opt.targets.gpu.passes.sparse_offload.groups import can_share

_SHARED_BYTES = 48 << 10
"""What a kernel can declare, on any card."""
_PRIVATE_BYTES = 32 << 10
"""The driver sets as much aside for each thread that the card can hold: 8 GB on an H100."""
_ALIGNMENT = 16
_COUNTER = MemRefType((), i32)
_ELEMENT_ACCESSES = (memref.LoadOp, memref.StoreOp, memref.AtomicRMWOp, memref.GenericAtomicRMWOp)


def _bytes_of(type: MemRefType) -> int:
    return prod(type.shape) * element_bytes(type.element)


class SharedMemory:
    """A block of several groups has another dimension in front of each buffer."""

    def __init__(self, launch: scf.ParallelOp, allocas: Sequence[Op], *, has_counter: bool) -> None:
        self._allocas, self._has_counter = allocas, has_counter
        self._types = [op.result.typed(MemRefType) for op in allocas] + [_COUNTER] * has_counter
        self._bytes = sum(map(_bytes_of, self._types))
        self._room = _SHARED_BYTES - _reduction_bytes(launch)
        # Only the order of the buffers could cost padding, and none if all are as long as this.
        self._room -= sum(-_bytes_of(type) % _ALIGNMENT for type in self._types)
        if self._bytes > self._room:
            largest = max(allocas, key=lambda op: _bytes_of(op.result.typed(MemRefType)))
            raise launch.error(
                f"needs {self._bytes} bytes of shared memory for a group, but a block of threads "
                f"has {self._room} to spare",
                note(largest.loc, "this is the largest buffer"),
            )

    def most_groups(self, wanted: int) -> int:
        """How many a block can hold. Views and calls need a buffer to be laid out as it was."""
        if not all(map(_is_only_indexed, self._allocas)):
            return 1
        while wanted > 1 and wanted * (self._bytes + _ALIGNMENT * len(self._types)) > self._room:
            wanted //= 2
        return wanted

    def types(self, groups: int) -> list[MemRefType]:
        front = (groups,) if groups > 1 else ()
        return [
            type.replace(shape=(*front, *type.shape), memory_space=gpu.WORKGROUP)
            for type in self._types
        ]

    def counter(self, launch: gpu.LaunchOp, slot: Value) -> tuple[Value, list[Value]] | None:
        """A word for each group, and the subscripts of that of the group in this slot."""
        if not self._has_counter:
            return None
        words = launch.workgroup_attributions[-1]
        return words, [slot] * words.typed(MemRefType).rank

    def assign(self, launch: gpu.LaunchOp, slot: Value) -> None:
        for alloca, buffer in zip(self._allocas, launch.workgroup_attributions, strict=False):
            own, type = alloca.result, alloca.result.typed(MemRefType)
            if buffer.typed(MemRefType).rank > type.rank:
                for user in [*own.users]:
                    assert isinstance(user, _ELEMENT_ACCESSES)
                    user.indices = [slot, *user.indices]
            if _is_only_indexed(alloca):
                own.replace_uses(buffer)
            else:
                b = Builder(before(alloca), alloca.loc)
                own.replace_uses(b.value(memref.MemorySpaceCastOp, buffer, type=type))
            alloca.erase()


def _is_only_indexed(alloca: Op) -> bool:
    is_plain = alloca.result.typed(MemRefType).layout is None
    return is_plain and all(isinstance(user, _ELEMENT_ACCESSES) for user in alloca.result.users)


def _reduction_bytes(launch: scf.ParallelOp) -> int:
    """A block reduces through a number for each warp."""
    if group_of(launch) <= nvvm.WARP_SIZE:
        return 0
    values = [value for op in launch.walk() if can_share(op) for value in op.results]
    return sum(nvvm.WARP_SIZE * max(element_bytes(value.type), 4) for value in values)


def hoist_private_memory(code: Region) -> None:
    """To the entry, since an alloca anywhere else would grow the stack while the thread runs."""
    allocas = [op for op in code.walk() if isinstance(op, memref.AllocaOp)]
    total = 0
    for alloca in allocas:
        total += _bytes_of(alloca.result.typed(MemRefType))
        if total > _PRIVATE_BYTES:
            raise alloca.error(
                f"brings the stack of a thread of the GPU to {total} bytes, which may have "
                f"{_PRIVATE_BYTES}; allocate the buffer outside of the loop"
            )
    for alloca in reversed(allocas):
        if alloca.block is not code.entry:
            _refuse_escape(alloca)
            Builder(start_of(code.entry)).insert(alloca.detach())


def _refuse_escape(alloca: Op) -> None:
    """One that a loop carries is in use beside that of the next iteration."""
    for use in Sharing().uses(alloca.result):
        holder = use.op.parent_op
        is_carried = isinstance(holder, scf.ForOp | scf.WhileOp) and use.op is use.op.block.last
        if is_carried and holder and holder.contains(alloca) and receivers(use):
            raise alloca.error(
                "outlives its iteration, for which a thread of the GPU has no stack; "
                "allocate the buffer outside of the loop"
            )
