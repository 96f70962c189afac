"""Whether the memory of a lowered kernel fits a GPU, where each alloca has one fixed place."""

from __future__ import annotations

from collections import Counter

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.shaped.sizes import known
from sparse_opt.ir import Block, Op, error
from sparse_opt.ir.dominance import loop_headers
from sparse_opt.ir.symbols import symbol_references
from sparse_opt.lowering.nvptx.spaces import CONSTANT, LOCAL, SHARED
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import size_of

_ROOM = {
    SHARED: ("workgroup", 48 << 10, "can be static; use gpu.dynamic_shared_memory"),
    CONSTANT: ("constant", 64 << 10, "fit; leave the memory space out"),
    LOCAL: ("private", 512 << 10, "fit; pass a buffer"),
}
_WITH_POINTERS = (llvm.PointerType, llvm.StructType, llvm.ArrayType)


def check_room(program: Program, kernel: ops.FuncOp) -> None:
    """For the memory of the kernel and of all that it calls."""
    reached: list[Op] = [kernel]
    for user in reached:
        found = (program.lookup(s.name) for op in user.walk() for s in symbol_references(op))
        reached += [op for op in dict.fromkeys(found) if op and op not in reached]
    sizes: Counter[int] = Counter()
    for op in reached:
        if isinstance(op, ops.GlobalOp):
            sizes[op.addr_space.value] += size_of(op.global_type.value)
        slots = op.find_all(ops.AllocaOp)
        frame = sum(
            (known(slot.operands[0]) or 0) * size_of(slot.elem_type.value) for slot in slots
        )
        sizes[LOCAL] = max(sizes[LOCAL], frame)
    for space, (name, most, advice) in _ROOM.items():
        if sizes[space] > most:
            message = f"the kernel has {sizes[space]} bytes of {name} memory, but at most {most}"
            raise error(f"{message} {advice}", kernel.loc)


def moves_stack(module: Op) -> bool:
    return any(
        op.name == "llvm.intr.stacksave"
        or (isinstance(op, ops.AllocaOp) and known(op.operands[0]) is None)
        for op in module.walk()
    )


def check_allocas(function: ops.FuncOp) -> None:
    """NVPTX moves each to the entry, even if two rounds of a loop need theirs at once."""
    slots = [op for op in function.find_all(ops.AllocaOp) if op.block is not function.body.entry]
    loops = loop_headers(function.body) if slots else {}
    for op in slots:
        headers = loops.get(op.block)
        if headers and known(op.operands[0]) and _outlives_round(op, headers):
            raise error(
                "memref.alloca on a GPU cannot give memory that the next round of its loop still "
                "uses; allocate it before the loop",
                op.loc,
            )


def _outlives_round(slot: ops.AllocaOp, headers: list[Block]) -> bool:
    aliases = [slot.result]
    for alias in aliases:
        if alias.op is None and alias.block in headers:
            return True
        for user in alias.users:
            if isinstance(user, ops.StoreOp) and user.operands[0] is alias:
                return True
            derived = [] if isinstance(user, ops.LoadOp) else list(user.results)
            for position, block in enumerate(user.successors):
                passed = zip(user.successor_operands(position) or (), block.arguments, strict=True)
                derived += [argument for value, argument in passed if value is alias]
            aliases += [
                v for v in derived if isinstance(v.type, _WITH_POINTERS) and v not in aliases
            ]
    return False
