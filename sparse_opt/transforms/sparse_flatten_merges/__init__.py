"""The sparse-flatten-merges pass.

Which operand of a merge has the next coordinate is as hard to predict as the patterns are
irregular. Selects then take half the time of branches; on regular patterns, such as a stencil's,
they take twice the time. So a merge gets a copy with selects, which records the cases that it
meets. When the latest repeat with a short period, the next few merges take the branches.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.ir import Builder, MemRefType, Op, Value, before, i64, index, start_of
from sparse_opt.passes import Pass
from sparse_opt.storage.arrays import plus
from sparse_opt.transforms.sparse_flatten_merges import cases, steps

_MOST_CURSORS = 3
_LONGEST_PERIOD = 6
_MOST_SURPRISES = 10
"""Of the bits of a regular record, at most so many differ from those a period earlier."""
_TRUSTED_MERGES = 32


@dataclass(frozen=True)
class SparseFlattenMerges(Pass, anchor="func.func"):
    """Choose among the cases of a merge with selects while branches would be hard to predict."""

    def run(self, op: Op) -> None:
        for loop in op.find_all(scf.WhileOp):
            if not loop.enclosing(scf.ParallelOp) and _flattenable(loop) and _advances(loop):
                _add_flat_copy(loop, op)


def _flattenable(loop: scf.WhileOp) -> list[scf.IfOp]:
    return [op for op in loop.after.entry if isinstance(op, scf.IfOp) and cases.can_flatten(op)]


def _advances(loop: scf.WhileOp) -> list[arith.SelectOp]:
    """For each cursor, the op that advances it or not."""
    choices = (value.defined_by(arith.SelectOp) for value in dict.fromkeys(loop.yield_op.operands))
    return [op for op in choices if op and op.result.type is index][:_MOST_CURSORS]


def _add_flat_copy(loop: scf.WhileOp, function: Op) -> None:
    b = Builder(start_of(function.regions[0].entry), loop.loc)
    record, trust = (memref.alloca(b, MemRefType((), i64)) for _ in range(2))
    for cell in (record, trust):
        memref.store(b, arith.zero(b, i64), cell)
    b.point = before(loop)
    left = memref.load(b, trust)
    choice = scf.if_(b, arith.is_nonzero(b, left), loop.result_types)
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_uses(new)
    with choice.otherwise():
        flat = b.clone(loop)
        for branch in _flattenable(flat):
            cases.flatten(branch)
        advances = [op.operands[0] for op in _advances(flat)]
        with b.at(before(flat.yield_op)):
            memref.store(
                b, reduce(partial(_append_bit, b), advances, memref.load(b, record)), record
            )
        is_regular = _is_periodic(b, memref.load(b, record), len(advances))
        merges = arith.int_constant(b, _TRUSTED_MERGES, i64)
        memref.store(b, arith.select(b, is_regular, merges, left), trust)
        choice.yield_(*flat.results)
    with choice.then():
        memref.store(b, plus(b, left, -1), trust)
        steps.step_in_cases(b, _flattenable(loop)[0], _advances(loop))
        choice.yield_(*b.insert(loop.detach()).results)


def _append_bit(b: Builder, bits: Value, bit: Value) -> Value:
    return arith.addi(b, arith.addi(b, bits, bits), arith.extui(b, bit, i64))


def _is_periodic(b: Builder, bits: Value, step: int) -> Value:
    """Whether the record, which has `step` bits for each iteration, nearly repeats itself."""
    surprises = []
    for period in range(_LONGEST_PERIOD // 2 + 1, _LONGEST_PERIOD + 1):  # The others divide these.
        shift = arith.int_constant(b, period * step, i64)
        changes = arith.xori(b, bits, arith.shli(b, bits, shift))
        surprises.append(math.ctpop(b, arith.shrui(b, changes, shift)))
    fewest = reduce(partial(arith.minui, b), surprises)
    return arith.cmpi(b, "ule", fewest, arith.int_constant(b, _MOST_SURPRISES, i64))
