"""Works out what a body computes where some of its sparse inputs store nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sparse_opt.algebra.expression import constant_number, zero_of
from sparse_opt.dialects import arith, func, linalg, math, scalar_table, scf
from sparse_opt.ir import Block, Op, Value
from sparse_opt.ir.effects import is_removable
from sparse_opt.ir.symbols import SymbolTables
from sparse_opt.sparsifier.reader import SEMIRING_OPS, at_zero

Known: TypeAlias = scalar_table.Number | Value
"""A number, or the value that something is equal to: at worst, itself."""

_DEEPEST_CALL = 8


def is_zero(known: Known) -> bool:
    return not isinstance(known, Value) and known == 0


def _callee(op: Op, symbols: SymbolTables) -> Block | None:
    """The body of a called function, if it is one block."""
    if not isinstance(op, func.CallOp):
        return None
    target = symbols.lookup(op, op.callee)
    return target.regions[0].entry if target and len(target.regions[0].blocks) == 1 else None


def is_pure(op: Op, symbols: SymbolTables, depth: int = 0) -> bool:
    """Whether it is harmless to run `op` more or less often."""
    if is_removable(op):
        return True
    callee = _callee(op, symbols) if depth < _DEEPEST_CALL else None
    blocks = [block for region in op.regions for block in region.blocks]
    if callee is None and not (blocks and op.dialect == "scf"):
        return False
    inner = (child for block in ([callee] if callee else blocks) for child in [*block][:-1])
    return all(is_pure(child, symbols, depth + 1) for child in inner)


class Absence:
    """`Absence(kernel, elements, symbols)[value]`: a value of the body where these are zero."""

    def __init__(
        self, kernel: linalg.StructuredOp, absent: Iterable[Value], symbols: SymbolTables
    ) -> None:
        self._symbols = symbols
        self._known: dict[Value, Known] = dict.fromkeys(absent, 0)
        for argument, operand in zip(kernel.body.arguments, kernel.operands, strict=True):
            if argument.type is operand.type:
                self._known[argument] = self[operand]
        self._run(kernel.body, 0)

    def __getitem__(self, value: Value) -> Known:
        known = self._known.get(value, constant_number(value.constant))
        return value if known is None else known

    def _run(self, block: Block, depth: int) -> list[Known]:
        """Gives what the block yields."""
        for op in [*block][:-1]:
            if results := self._results(op, [self[value] for value in op.operands], depth):
                self._known.update(zip(op.results, results, strict=True))
        return [self[value] for value in block.terminator.operands]

    def _results(self, op: Op, operands: list[Known], depth: int) -> Sequence[Known] | None:
        if isinstance(op, SEMIRING_OPS) or not op.results:
            return None
        if isinstance(op, scf.IfOp) and op.else_block:
            arms = zip(
                self._run(op.then_block, depth), self._run(op.else_block, depth), strict=True
            )
            return [_choose(operands[0], *arm, r) for arm, r in zip(arms, op.results, strict=True)]
        if depth < _DEEPEST_CALL and (callee := _callee(op, self._symbols)):
            return self._call(op, callee, operands, depth)
        if isinstance(op, arith.SelectOp):
            return [_choose(operands[0], operands[1], operands[2], op.result)]
        if isinstance(op, math.FmaOp) and any(map(is_zero, operands[:2])):
            return [operands[2]]
        return _evaluated(op, operands) or _simplified(op, operands)

    def _call(self, op: Op, callee: Block, operands: list[Known], depth: int) -> list[Known]:
        outer, self._known = self._known, dict(zip(callee.arguments, operands, strict=True))
        returned = self._run(callee, depth + 1)
        self._known = outer
        return [
            result if isinstance(known, Value) and known not in operands else known
            for known, result in zip(returned, op.results, strict=True)
        ]


def _choose(condition: Known, chosen: Known, other: Known, unknown: Value) -> Known:
    if not isinstance(condition, Value):
        return chosen if condition else other
    return chosen if chosen == other else unknown


def _evaluated(op: Op, operands: Sequence[Known]) -> Sequence[Known] | None:
    if op.name not in scalar_table.TABLE or any(isinstance(known, Value) for known in operands):
        return None
    typed = [
        zero_of(value.type) if is_zero(known) and isinstance(known, int) else known
        for known, value in zip(operands, op.operands, strict=True)
    ]
    try:
        numbers = scalar_table.evaluator(op)(*typed)
    except scalar_table.Undefined:
        return None
    return numbers if isinstance(numbers, tuple) else [numbers]


def _simplified(op: Op, operands: Sequence[Known]) -> Sequence[Known] | None:
    behaviour, present = at_zero(op), [not is_zero(known) for known in operands]
    if behaviour.is_absent(present):
        return [0]
    passed = behaviour.passed_on(present)
    return None if passed is None else [operands[passed]]
