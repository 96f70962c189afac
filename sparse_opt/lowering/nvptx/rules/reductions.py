"""Reductions over a cluster of lanes, a warp or a block."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from sparse_opt.dialects import gpu, llvm, nvvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.nvvm import WARP_SIZE
from sparse_opt.ir import FloatType, Op, Type, TypeAttr, Value, element_type, i32
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import Lowering, lowers_on_device
from sparse_opt.lowering.nvptx.rules import indices
from sparse_opt.lowering.nvptx.rules.shuffles import ALL_LANES, choose, shuffle
from sparse_opt.lowering.nvptx.spaces import shared_array
from sparse_opt.lowering.rules.arith import INSTRUCTIONS
from sparse_opt.lowering.types import ConflictError

_Combine: TypeAlias = Callable[[Value, Value], Value]

_REDUX_KINDS = {
    "add": "add",
    "and": "and",
    "or": "or",
    "xor": "xor",
    "minsi": "min",
    "maxsi": "max",
    "minui": "umin",
    "maxui": "umax",
}


def _operation(c: Code, name: str, type: Type) -> _Combine:
    suffix = "f" if isinstance(element_type(type), FloatType) else "i"
    mnemonic = INSTRUCTIONS.get(f"arith.{name}") or INSTRUCTIONS[f"arith.{name}{suffix}"]
    return lambda lhs, rhs: c.op(mnemonic, lhs, rhs)


def _outlined(c: Lowering, op: gpu.AllReduceOp, type: Type) -> _Combine:
    """The body as a function, since each step needs it."""
    body = Lowering(c.program, [type, type], op.loc)
    body.bind(op.body.entry.arguments, body.block.arguments)
    body.lower_region(op.body)
    attributes = {
        "sym_name": c.program.unused_name("combine"),
        "function_type": TypeAttr(llvm.FunctionType(type, (type, type))),
        "linkage": llvm.Linkage("internal"),
    }
    symbol = c.program.add(ops.FuncOp.create(attributes=attributes, regions=[body.region]))
    return lambda lhs, rhs: c.call(symbol, [lhs, rhs], type)[0]


@lowers_on_device(gpu.YieldOp)
def _yield(c: Lowering, op: gpu.YieldOp) -> None:
    c.do("return", *c.all(op.operands))


class _Cluster:
    """The `size` lanes, `stride` apart, that this thread is one of.

    `present` is how many lanes of the warp take part, unless that cuts no cluster short.
    """

    def __init__(self, c: Code, size: int, stride: int, present: Value | None) -> None:
        self._c, self._present = c, present
        self._steps = [c.number(stride << n, i32) for n in range(size.bit_length() - 1)]
        self._lane = indices.lane(c)
        self._first = c.op("and", self._lane, c.number(~((size - 1) * stride), i32))
        self.mask = c.number(ALL_LANES, i32)
        """Only its own lanes, so that other clusters are free to be elsewhere."""
        if size < WARP_SIZE:
            pattern = sum(1 << member * stride for member in range(size))
            self.mask = c.op("shl", c.number(pattern, i32), self._first)

    def reduce(self, value: Value, combine: _Combine, *, commutes: bool = True) -> Value:
        """A butterfly. Where the lanes might disagree after it, the first one is right."""
        c = self._c
        for step in self._steps:
            other = shuffle(c, "bfly", value, step, self.mask)
            if self._present is None:
                value = combine(value, other)
            else:
                exists = c.compare("slt", c.op("xor", self._lane, step), self._present)
                (value,) = choose(c, exists, lambda: [combine(value, other)], [value])  # noqa: B023
        if self._present is None and commutes:
            return value
        return shuffle(c, "idx", value, self._first, self.mask)


def _lanes_present(c: Code, op: Op, span: int) -> Value | None:
    """The last warp of a block may be short. None if it has whole groups of `span` lanes."""
    sizes = indices.known_sizes(op, "block")
    if sizes and math.prod(sizes) % span == 0:
        return None
    first = c.op("sub", indices.thread_in_block(c, op), indices.lane(c))
    return c.op("sub", indices.block_size(c, op), first)


@lowers_on_device(gpu.SubgroupReduceOp)
def _subgroup_reduce(c: Lowering, op: gpu.SubgroupReduceOp) -> Value:
    value, name, stride = c[op.value], op.operation.value, op.cluster_stride.value
    size = op.cluster_size.value if op.cluster_size else WARP_SIZE
    if not 0 < size * stride <= WARP_SIZE:
        raise ConflictError(f"has clusters that reach beyond the {WARP_SIZE} lanes of a warp")
    cluster = _Cluster(c, size, stride, _lanes_present(c, op, size * stride))
    if c.program.options.has_redux and value.type is i32 and name in _REDUX_KINDS:
        kind = {"kind": nvvm.ReduxKind(_REDUX_KINDS[name])}
        return c.value(nvvm.ReduxOp, value, cluster.mask, type=i32, attributes=kind)
    return cluster.reduce(value, _operation(c, name, value.type))


@lowers_on_device(gpu.AllReduceOp)
def _all_reduce(c: Lowering, op: gpu.AllReduceOp) -> Value:
    """Each warp leaves its total in shared memory, and the first warp adds those up.

    The result has a place of its own, so that no barrier is needed before the op runs again.
    """
    value, commutes = c[op.value], op.operation is not None
    type = value.type
    combine = _operation(c, op.operation.value, type) if op.operation else _outlined(c, op, type)
    warp = _Cluster(c, WARP_SIZE, 1, _lanes_present(c, op, WARP_SIZE))
    value = warp.reduce(value, combine, commutes=commutes)
    totals = shared_array(c, "totals", type, WARP_SIZE + 1)
    result, thread = c.address(totals, type, WARP_SIZE), indices.thread_in_block(c, op)
    with c.when(c.compare("eq", indices.lane(c), 0)):
        c.do("store", value, c.address(totals, type, indices.warp_of(c, thread)))
    c.create(nvvm.BarrierOp)
    with c.when(c.compare("ult", thread, WARP_SIZE)):
        count = indices.warp_count(c, op)
        own = c.select(c.compare("ult", thread, count), thread, c.number(0, i32))
        total = c.load(c.address(totals, type, own), type)
        total = _Cluster(c, WARP_SIZE, 1, count).reduce(total, combine)
        with c.when(c.compare("eq", thread, 0)):
            c.do("store", total, result)
    c.create(nvvm.BarrierOp)
    return c.load(result, type)
