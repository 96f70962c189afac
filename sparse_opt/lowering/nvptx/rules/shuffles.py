"""How the lanes of a warp trade values. PTX moves 32 bits at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import gpu, llvm, nvvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.nvvm import WARP_SIZE
from sparse_opt.dialects.shaped.sizes import known
from sparse_opt.ir import (
    TRUE,
    UNIT,
    IntegerType,
    Op,
    StringAttr,
    Type,
    Value,
    VectorType,
    bit_width,
    f32,
    i1,
    i32,
    i64,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import Lowered, Lowering, lowers_on_device
from sparse_opt.lowering.nvptx.rules.indices import lane
from sparse_opt.lowering.types import ConflictError

ALL_LANES = -1
ALL_THAT_COME = "sparse_opt.all_that_come"
"""Marks an `activemask` that must not miss a lane. See active_lanes.py."""
_KINDS = {"xor": "bfly", "up": "up", "down": "down", "idx": "idx"}
_SOURCES = {"xor": "xor", "up": "sub", "down": "add"}


def intrinsic(c: Code, name: str, type: Type, *operands: Value) -> Value:
    """One that the nvvm dialect has no op for."""
    attributes = {"intrin": StringAttr(f"llvm.nvvm.{name}")}
    return c.value(_call_intrinsic(), operands, type=type, attributes=attributes)


def _call_intrinsic() -> type[Op]:
    from sparse_opt.dialects.llvm.ops import unusual  # noqa: PLC0415 - rarely needed

    return unusual.CallIntrinsicOp


def _by_words(c: Code, value: Value, move: Callable[[Value], Value]) -> Value:
    type = value.type
    if type in (i32, f32):
        return move(value)
    if isinstance(type, llvm.StructType | llvm.ArrayType):
        count = type.count if isinstance(type, llvm.ArrayType) else len(type.members)
        parts = [([n], _by_words(c, c.member(value, n), move)) for n in range(count)]
        return c.assemble(type, parts)
    if isinstance(type, llvm.PointerType):
        return c.convert("inttoptr", _by_words(c, c.convert("ptrtoint", value, i64), move), type)
    lanes, scalar = (type.shape[0], type.element) if isinstance(type, VectorType) else (1, type)
    exact = IntegerType(lanes * bit_width(scalar))
    count = -(-exact.width // i32.width)
    padded = c.resize(c.op("bitcast", value, type=exact), IntegerType(count * i32.width), "zext")
    words = c.op("bitcast", padded, type=VectorType((count,), i32))
    moved = c.from_lanes([move(c.lane(words, n)) for n in range(count)])
    return c.op("bitcast", c.resize(c.op("bitcast", moved, type=padded.type), exact), type=type)


def shuffle(c: Code, kind: str, value: Value, offset: Value, mask: Value) -> Value:
    """A value of any type, among the lanes in `mask`, which must all get here."""
    clamp = c.number(0 if kind == "up" else WARP_SIZE - 1, i32)
    attributes = {"kind": nvvm.ShuffleKind(kind)}

    def move(word: Value) -> Value:
        operands = mask, word, offset, clamp
        return c.value(nvvm.ShuffleOp, *operands, type=word.type, attributes=attributes)

    return _by_words(c, value, move)


def choose(
    c: Code, condition: Value, compute: Callable[[], Sequence[Value]], others: Sequence[Value]
) -> list[Value]:
    """What `compute` gives in the threads for which the condition holds, and else `others`."""
    then, after = c.new_block(), c.new_block(value.type for value in others)
    c.create(ops.CondBrOp, condition, [], others, successors=[then, after])
    c.enter(then)
    c.jump(after, compute())
    return c.enter(after)


def _among_first(
    c: Code, width: Value, value: Value, trade: Callable[[Value], Sequence[Value]]
) -> Sequence[Value]:
    """Only the first `width` lanes `trade`, given their mask: PTX forbids it to any other."""
    if known(width) == WARP_SIZE:
        return trade(c.number(ALL_LANES, i32))

    def masked() -> Sequence[Value]:
        size = c.number(WARP_SIZE, i32)
        absent = c.op("sub", size, c.op("intr.umin", width, size))
        return trade(c.op("lshr", c.number(ALL_LANES, i32), absent))

    return choose(c, c.compare("slt", lane(c), width), masked, [value, c.number(0, i1)])


@lowers_on_device(gpu.ShuffleOp)
def _shuffle(c: Lowering, op: gpu.ShuffleOp) -> Sequence[Value]:
    """PTX's own test of validity would look at only five bits of the offset."""
    mode, (value, offset, width) = op.mode.value, c.all(op.operands)

    def trade(mask: Value) -> list[Value]:
        source = c.op(_SOURCES[mode], lane(c), offset) if mode in _SOURCES else offset
        is_valid = c.compare("ult", source, c.op("intr.umin", width, c.number(WARP_SIZE, i32)))
        if known(width) == WARP_SIZE and known(offset) in range(WARP_SIZE):
            return [shuffle(c, _KINDS[mode], value, offset, mask), is_valid]
        return [shuffle(c, "idx", value, c.select(is_valid, source, lane(c)), mask), is_valid]

    return _among_first(c, width, value, trade)


@lowers_on_device(gpu.RotateOp)
def _rotate(c: Lowering, op: gpu.RotateOp) -> Sequence[Value]:
    if op.width.value > WARP_SIZE:
        raise ConflictError(f"is wider than a warp, which has {WARP_SIZE} lanes")
    value, width = c[op.value], c.number(op.width.value, i32)

    def trade(mask: Value) -> list[Value]:
        source = c.op("urem", c.op("add", lane(c), c.number(op.offset.value, i32)), width)
        return [shuffle(c, "idx", value, source, mask), c.number(1, i1)]

    return _among_first(c, width, value, trade)


@lowers_on_device(gpu.SubgroupBroadcastOp)
def _broadcast(c: Lowering, op: gpu.SubgroupBroadcastOp) -> list[Lowered]:
    mask = intrinsic(c, "activemask", i32)
    assert mask.op is not None
    mask.op.attributes[ALL_THAT_COME] = UNIT
    source = c[op.lane] if op.lane else c.op("intr.cttz", mask, type=None, is_zero_poison=TRUE)
    moved = [shuffle(c, "idx", part, source, mask) for part in c.flat([op.value])]
    return c.unflatten(op.results, moved)


@lowers_on_device(gpu.BarrierOp)
def _barrier(c: Lowering, op: Op) -> None:
    c.create(nvvm.BarrierOp)
