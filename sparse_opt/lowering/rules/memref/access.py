"""Reading and writing elements, and asking about shapes."""

from __future__ import annotations

from contextlib import ExitStack

from sparse_opt.dialects import llvm, memref
from sparse_opt.dialects.llvm.attributes import ORDERINGS
from sparse_opt.dialects.memref.access import ATOMIC_KINDS
from sparse_opt.dialects.memref.layouts import strided_layout
from sparse_opt.dialects.shaped.sizes import known
from sparse_opt.ir import (
    FALSE,
    TRUE,
    UNIT,
    Attribute,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Op,
    Type,
    Value,
    bit_width,
    element_type,
    i1,
    i32,
)
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.rules.arith import INSTRUCTIONS
from sparse_opt.lowering.rules.memref.allocation import pointers
from sparse_opt.lowering.rules.memref.views import as_unranked
from sparse_opt.lowering.types import size_of


def access_hints(op: Op) -> dict[str, Attribute | None]:
    nontemporal = UNIT if op.attributes.get("nontemporal") is TRUE else None
    return {"alignment": op.attributes.get("alignment"), "nontemporal": nontemporal}


@lowers(memref.LoadOp)
def _load(c: Lowering, op: memref.LoadOp) -> Lowered:
    source = c.memref(op.memref)
    address = source.address(c, c.all(op.indices), inside=True)
    return c.unpack(c.op("load", address, type=source.element, **access_hints(op)), op.result.type)


@lowers(memref.StoreOp)
def _store(c: Lowering, op: memref.StoreOp) -> None:
    address = c.memref(op.memref).address(c, c.all(op.indices), inside=True)
    c.do("store", c[op.value], address, **access_hints(op))


@lowers(memref.PrefetchOp)
def _prefetch(c: Lowering, op: memref.PrefetchOp) -> None:
    address = c.memref(op.memref).address(c, c.all(op.indices))
    rw, cache = (IntegerAttr(int(flag is TRUE), i32) for flag in (op.is_write, op.is_data))
    c.do("intr.prefetch", address, rw=rw, hint=op.locality, cache=cache)


def _is_contiguous(type: MemRefType) -> bool:
    layout, plain = map(strided_layout, (type, type.replace(layout=None)))
    if type.layout is None or layout is None or plain is None:
        return type.layout is None
    return layout.strides == plain.strides and min(layout.strides, default=1) > 0


@lowers(memref.CopyOp)
def _copy(c: Lowering, op: memref.CopyOp) -> None:
    size = size_of(c.llvm_type(element_type(op.source.type)))
    source, target = c.lowered[op.source], c.lowered[op.target]
    if not (isinstance(source, Descriptor) and isinstance(target, Descriptor)):
        ends = [c.spill(as_unranked(c, end)) for end in (source, target)]
        c.call_library("memrefCopy", c.word(size), *ends)
    elif all(_is_contiguous(end.typed(MemRefType)) for end in op.operands):
        length = c.word(c.product([*source.sizes, size]))
        c.do("intr.memcpy", target.address(c), source.address(c), length, isVolatile=FALSE)
    else:
        with ExitStack() as nest:
            at = [nest.enter_context(c.loop(0, extent)).index for extent in source.sizes]
            element = c.load(source.address(c, at, inside=True), source.element)
            c.do("store", element, target.address(c, at, inside=True))


def to_bits(c: Lowering, value: Value) -> Value:
    """A number as an integer of the size that it has in memory."""
    exact = c.convert("bitcast", value, IntegerType(bit_width(value.type)))
    return c.resize(exact, IntegerType(8 * size_of(value.type)), "zext")


def from_bits(c: Lowering, bits: Value, type: Type) -> Value:
    return c.convert("bitcast", c.resize(bits, IntegerType(bit_width(type))), type)


def updated(c: Lowering, op: memref.AtomicRMWOp | memref.GenericAtomicRMWOp, old: Value) -> Value:
    """What an atomic op makes of the value that it finds."""
    if isinstance(op, memref.GenericAtomicRMWOp):
        return c[c.lower_body(op.atomic_body.entry, [old])[0]]
    kind, value = ATOMIC_KINDS[op.kind.value], c[op.value]
    instruction = INSTRUCTIONS.get(f"arith.{kind}") or INSTRUCTIONS.get(f"arith.{kind}i")
    return c.op(instruction, old, value) if instruction else value


@lowers(memref.AtomicRMWOp, memref.GenericAtomicRMWOp)
def _atomic(c: Lowering, op: memref.AtomicRMWOp | memref.GenericAtomicRMWOp) -> Value:
    """Tries until no other thread got in between, and gives the old value."""
    address, type = c.memref(op.memref).address(c, c.all(op.indices)), c.llvm_type(op.result.type)
    bits = IntegerType(8 * size_of(type))
    attempt, done = c.new_block([bits]), c.new_block()
    c.jump(attempt, [c.load(address, bits)])
    (expected,) = c.enter(attempt)
    old = from_bits(c, expected, type)
    outcome = c.op(
        "cmpxchg",
        *(address, expected, to_bits(c, updated(c, op, old))),
        type=llvm.StructType((bits, i1)),
        success_ordering=IntegerAttr(ORDERINGS.index("acq_rel")),
        failure_ordering=IntegerAttr(ORDERINGS.index("monotonic")),
    )
    retry = c.new_block()
    c.branch(c.member(outcome, 1), done, retry)
    c.enter(retry)
    c.jump(attempt, [c.member(outcome, 0)])
    c.enter(done)
    return old


@lowers(memref.DimOp)
def _dim(c: Lowering, op: memref.DimOp) -> Value:
    source, dim = c.lowered[op.source], c[op.index]
    if not isinstance(source, Descriptor):
        offset = c.address(c.member(source, 1), llvm.ptr, 2)
        return c.load(c.address(offset, c.index, c.add(dim, 1)), c.index)
    if (position := known(dim)) is not None and 0 <= position < len(source.sizes):
        return c.word(source.sizes[position])
    found = c.word(0)
    for position, size in enumerate(source.sizes):
        found = c.select(c.compare("eq", dim, position), c.word(size), found)
    return found


@lowers(memref.RankOp)
def _rank(c: Lowering, op: memref.RankOp) -> Value:
    source = c.lowered[op.memref]
    return c.word(len(source.sizes)) if isinstance(source, Descriptor) else c.member(source, 0)


@lowers(memref.ExtractAlignedPointerAsIndexOp)
def _aligned_pointer(c: Lowering, op: memref.ExtractAlignedPointerAsIndexOp) -> Value:
    return c.convert("ptrtoint", pointers(c, op.source)[1], c.index)


@lowers(memref.ExtractStridedMetadataOp)
def _metadata(c: Lowering, op: memref.ExtractStridedMetadataOp) -> list[Lowered]:
    source = c.memref(op.source)
    return [source._replace(offset=0, sizes=(), strides=()), *map(c.word, source.fields[2:])]
