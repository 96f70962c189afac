"""What the lanes of a group do together: wait, reduce, and learn a value from their leader."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, complex, gpu, nvvm, scf
from sparse_opt.ir import (
    Builder,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    Region,
    Type,
    Value,
    bit_width,
    f32,
    i32,
    i64,
    index,
)
from sparse_opt.targets.gpu.passes.sparse_offload.loops import combiners_of

_REDUCTIONS = {
    **dict.fromkeys(("arith.addf", "arith.addi", "complex.add"), "add"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "mul"),
    **{f"arith.{name}i": name for name in ("and", "or", "xor")},
    **{
        f"arith.{extreme}{kind}": extreme + kind
        for extreme in ("min", "max")
        for kind in ("ui", "si", "numf", "imumf")
    },
}


def can_shuffle(type: Type) -> bool:
    part = type.element if isinstance(type, ComplexType) else type
    if isinstance(part, IntegerType):
        return not part.sign and part.width <= 64
    return isinstance(part, IndexType) or (isinstance(part, FloatType) and 16 <= part.width <= 64)


def known_combiner(combiner: Region) -> Op | None:
    """Its one op, if the lanes can reduce by that."""
    *ops, end = combiner.entry
    if len(ops) != 1 or ops[0].name not in _REDUCTIONS or end.operands != [*ops[0].results]:
        return None
    takes_both = {*ops[0].operands} == {*combiner.entry.arguments}
    return ops[0] if takes_both and can_shuffle(ops[0].result.type) else None


def can_share(op: Op) -> bool:
    """Whether it is a loop whose iterations can go to different lanes."""
    return isinstance(op, scf.ParallelOp) and all(map(known_combiner, combiners_of(op)))


class Group(NamedTuple):
    """One of more than a warp is a whole block. Smaller ones diverge from each other."""

    size: int
    lane: Value
    is_leader: Value
    mask: Value | None
    """Its lanes in their warp."""
    thread: Value
    """Within the block."""

    @classmethod
    def of_thread(cls, b: Builder, size: int, thread: Value) -> Group:
        lane = arith.andi(b, thread, arith.index_constant(b, size - 1))
        is_leader = arith.cmpi(b, "eq", lane, arith.zero(b, index))
        if size > nvvm.WARP_SIZE:
            return cls(size, lane, is_leader, None, thread)
        first = b.folded(arith.andi(b, thread, arith.index_constant(b, nvvm.WARP_SIZE - size)))
        lanes = arith.int_constant(b, (1 << size) - 1, i32)
        mask = arith.shli(b, lanes, arith.index_cast(b, first, i32))
        return cls(size, lane, is_leader, mask, thread)

    def barrier(self, b: Builder) -> None:
        if self.mask is None:
            gpu.barrier(b)
        else:
            nvvm.sync_warp(b, self.mask)

    def reduce(self, b: Builder, combiner: Op, value: Value) -> Value:
        return self._reduce(b, _REDUCTIONS[combiner.name], value)

    def broadcast(self, b: Builder, value: Value) -> Value:
        """All lanes but the leader must hold zero."""
        if isinstance(value.type, ComplexType):
            parts = [self.broadcast(b, part(b, value)) for part in (complex.re, complex.im)]
            return complex.create(b, *parts)
        if isinstance(value.type, FloatType):
            bits = arith.bitcast(b, value, IntegerType(value.type.width))
            return arith.bitcast(b, self._reduce(b, "or", bits), value.type)
        return self._reduce(b, "or", value)

    def _reduce(self, b: Builder, operation: str, value: Value) -> Value:
        type = value.type
        if isinstance(type, ComplexType):
            parts = [complex.re(b, value), complex.im(b, value)]
            return complex.create(b, *[self._reduce(b, operation, part) for part in parts])
        wide = arith.cast(b, value, _register_for(type), unsigned=not operation.endswith("si"))
        if self.mask is None:
            total = gpu.all_reduce(b, operation, wide, uniform=True)
        elif self.size == nvvm.WARP_SIZE:
            total = gpu.subgroup_reduce(b, operation, wide, uniform=True)
        else:
            total = gpu.subgroup_reduce(b, operation, wide, cluster_size=self.size)
        return arith.cast(b, total, type)


def _register_for(type: Type) -> Type:
    if isinstance(type, FloatType):
        return f32 if type.width < f32.width else type
    return i64 if bit_width(type) > i32.width else i32
