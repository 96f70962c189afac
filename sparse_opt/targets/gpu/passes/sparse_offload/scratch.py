"""The allocas of device code: a group's go to shared memory, and a thread's to its stack."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from sparse_opt.bufferize.flow import receivers
from sparse_opt.bufferize.sharing import Sharing
from sparse_opt.dialects import gpu, memref, nvvm, scf
from sparse_opt.ir import Builder, MemRefType, Op, Region, Value, before, error, i32, start_of
from sparse_opt.storage.checking import element_bytes
from sparse_opt.targets.gpu.origins import ELEMENT_ACCESSES

_SHARED_BYTES = 48 << 10
"""What a kernel can declare, on any card."""
_PRIVATE_BYTES = 32 << 10
"""The driver sets as much aside for each thread that the card can hold: 8 GB on an H100."""
_ALIGNMENT = 16
_COUNTER = MemRefType((), i32)


def _bytes_of(type: MemRefType) -> int:
    return prod(type.shape) * element_bytes(type.element)


class SharedMemory:
    """A block of several groups has another dimension in front of each buffer."""

    def __init__(self, allocas: Sequence[Op], *, has_counter: bool) -> None:
        self._allocas, self._has_counter = allocas, has_counter
        self._types = [op.result.typed(MemRefType) for op in allocas] + [_COUNTER] * has_counter
        for alloca in allocas:
            _refuse_escape(alloca)

    def most_groups(self, wanted: int) -> int:
        """How many a block can hold. Views and calls need a buffer to be laid out as it was."""
        if not all(map(_is_only_indexed, self._allocas)):
            return 1
        while wanted > 1 and _total_bytes(self.types(wanted)) > _SHARED_BYTES:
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
                    assert isinstance(user, ELEMENT_ACCESSES)
                    user.indices = [slot, *user.indices]
            if _is_only_indexed(alloca):
                own.replace_uses(buffer)
            else:
                b = Builder(before(alloca), alloca.loc)
                own.replace_uses(b.value(memref.MemorySpaceCastOp, buffer, type=type))
            alloca.erase()


def _is_only_indexed(alloca: Op) -> bool:
    is_plain = alloca.result.typed(MemRefType).layout is None
    return is_plain and all(isinstance(user, ELEMENT_ACCESSES) for user in alloca.result.users)


def check_shared_memory(launch: gpu.LaunchOp) -> None:
    """A block reduces through a number for each warp, and one for the result."""
    types = [buffer.typed(MemRefType) for buffer in launch.workgroup_attributions]
    reduced = [op.result.type for op in launch.find_all(gpu.AllReduceOp)]
    total = _total_bytes([*types, *(MemRefType((nvvm.WARP_SIZE + 1,), t) for t in reduced)])
    if total > _SHARED_BYTES:
        raise error(
            f"a group of this loop needs {total} bytes of shared memory, but a block of threads "
            f"has {_SHARED_BYTES}; allocate a large buffer outside of the loop",
            launch.loc,
        )


def _total_bytes(types: Sequence[MemRefType]) -> int:
    return sum(size + -size % _ALIGNMENT for size in map(_bytes_of, types))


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
