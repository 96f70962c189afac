"""The claims of linalg ops, elementwise ops on tensors, and loops."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from sparse_opt.dialects import affine, arith, linalg, scf
from sparse_opt.ir import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    Op,
    TensorType,
    Value,
)
from sparse_opt.ir.traits import ELEMENTWISE
from sparse_opt.storage import arrays
from sparse_opt.storage.checking import require
from sparse_opt.transforms.checks.sparse_check_accesses.checker import Checker, Rule
from sparse_opt.transforms.checks.sparse_check_accesses.claims import Claim, by_bounds
from sparse_opt.transforms.checks.sparse_check_accesses.facts import evaluate
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import Polynomial


def _place(op: Op, operand: int, dim: int) -> str:
    return f"dimension {dim} of operand #{operand}, a {_plain_type(op.operands[operand])}"


def _plain_type(value: Value) -> object:
    type = value.type
    return type.replace(encoding=None) if isinstance(type, TensorType) else type


def _check_structured(op: linalg.StructuredOp, c: Checker) -> None:
    loops, sources = c.facts.loops.get(op, []), op.loop_sources()
    indices = [Polynomial.unknown(loop.unknown) for loop in loops]
    runs = tuple(loop.end - 1 for loop in loops)
    for n, (operand, map) in enumerate(zip(op.operands, op.indexing_maps, strict=True)):
        for dim, (subscript, size) in enumerate(
            zip(map.results, c.facts.shape(operand), strict=False)
        ):
            if isinstance(subscript, AffineDim):
                if size != loops[subscript.position].end:
                    source, source_dim = sources[subscript.position]
                    other = _place(op, op.operands.index(source), source_dim)
                    problem = f"needs the same size in {_place(op, n, dim)}, as in {other}"
                    c.equal(size, loops[subscript.position].end, problem)
                continue
            problem = f"has the subscript {subscript}, which leaves {_place(op, n, dim)}"
            number = evaluate(subscript, indices)
            if number is None:
                _check_periodic(op, subscript, size, problem, c)
                continue
            ends = (by_bounds(c.facts, margin, op) for margin in (number, size - 1 - number))
            c.claim([Claim(end.number, runs) for end in ends if end], problem)


def _check_periodic(
    op: linalg.StructuredOp, subscript: AffineExpr, size: Polynomial, problem: str, c: Checker
) -> None:
    """A subscript that divides is least and greatest within a period of an end of each loop."""
    b, value = c.builder(), c.conditions.value
    period = prod(
        abs(part.rhs.value) or 1
        for part in subscript.walk()
        if isinstance(part, AffineBinary) and part.kind not in ("+", "*")
        if isinstance(part.rhs, AffineConstant)
    )
    period = min(period, 2**61)
    counts, limit = [value(b, loop.end) for loop in c.facts.loops.get(op, [])], value(b, size)
    tried = [
        arith.minui(b, count, arith.index_constant(b, 2 * period if n in subscript.dims else 1))
        for n, count in enumerate(counts)
    ]

    def test(turns: Sequence[Value], _: Sequence[Value]) -> list[Value]:
        at = []
        for turn, count, most in zip(turns, counts, tried, strict=True):
            is_early = arith.cmpi(b, "ult", turn, arith.index_constant(b, period))
            at.append(
                arith.select(b, is_early, turn, arith.addi(b, turn, arith.subi(b, count, most)))
            )
        place = affine.apply(b, AffineMap(len(at), 0, (subscript,)), at)
        require(b, arith.cmpi(b, "ult", place, limit), f"'{op.name}' {problem}")
        return []

    arrays.for_each_index(b, tried, test)


def _check_elementwise(op: Op, c: Checker) -> None:
    if ELEMENTWISE not in op.traits:
        return
    tensors = [value for value in (*op.operands, *op.results) if isinstance(value.type, TensorType)]
    for other in tensors[1:]:
        for dim, sizes in enumerate(
            zip(c.facts.shape(tensors[0]), c.facts.shape(other), strict=True)
        ):
            c.equal(*sizes, f"has tensors whose sizes differ in dimension {dim}")


def _check_steps(op: scf.ForOp | scf.ParallelOp, c: Checker) -> None:
    is_unsigned = isinstance(op, scf.ForOp) and op.unsigned_cmp
    for step in [op.step] if isinstance(op, scf.ForOp) else op.step:
        if (step.constant_int or 0) <= 0:
            b = c.builder()
            moves = arith.cmpi(b, "ne" if is_unsigned else "sgt", step, arith.zero(b, step.type))
            c.require(moves, "has a step that is not positive")


RULES: list[Rule] = [
    (linalg.StructuredOp, _check_structured),
    (Op, _check_elementwise),
    ((scf.ForOp, scf.ParallelOp), _check_steps),
]
