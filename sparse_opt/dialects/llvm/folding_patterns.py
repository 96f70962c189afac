"""Patterns that drop llvm ops, or move constants into them."""

from __future__ import annotations

from sparse_opt.dialects.llvm.ops.arithmetic import BitcastOp, ConstantOp, ICmpOp
from sparse_opt.dialects.llvm.ops.memory import DYNAMIC_INDEX, GEPOp
from sparse_opt.ir import IntegerAttr, IntegerType, Op, Value, bool_attr, i1, registry
from sparse_opt.ir.attributes import i32_array, wrap_integer
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_SpaceCastOp, _OrOp, _ShlOp = (registry.OPS[f"llvm.{op}"] for op in ("addrspacecast", "or", "shl"))
_CONSTANT_INDICES = range(-(2**28), 2**28)


def _replace_with_constant(op: Op, rewriter: Rewriter, value: IntegerAttr) -> Outcome:
    constant = rewriter.value(ConstantOp, type=op.result.type, attributes={"value": value})
    return rewriter.replace(op, constant)


@pattern(BitcastOp, _SpaceCastOp)
def cast_of_cast(op: Op, rewriter: Rewriter) -> Outcome:
    (source,) = op.operands
    if source.type is op.result.type:
        return rewriter.replace(op, source)
    first = source.defined_by(type(op))
    if first is None:
        return NoMatch("the source is not a cast of the same kind")
    op.set_operands(first.operands)
    return rewriter.modified(op)


@pattern(GEPOp)
def pointer_with_constant_indices(op: GEPOp, rewriter: Rewriter) -> Outcome:
    old, new = op.indices, []
    for index in old:
        known = index.constant_int if isinstance(index, Value) else None
        new.append(known if known is not None and known in _CONSTANT_INDICES else index)
    if new == [0] and op.base.type is op.res.type:
        return rewriter.replace(op, op.base)
    if new == old:
        return NoMatch("no index is a small constant")
    op.dynamic_indices = [index for index in new if isinstance(index, Value)]
    op.raw_constant_indices = i32_array([n if isinstance(n, int) else DYNAMIC_INDEX for n in new])
    return rewriter.modified(op)


@pattern(_OrOp, _ShlOp)
def bits_of_constants(op: Op, rewriter: Rewriter) -> Outcome:
    (a, b), type = (value.constant_int for value in op.operands), op.result.type
    if a is None or b is None or not isinstance(type, IntegerType):
        return NoMatch("an operand is not a constant")
    if isinstance(op, _ShlOp) and not 0 <= b < type.width:
        return NoMatch("it shifts too far")
    bits = a << b if isinstance(op, _ShlOp) else a | b
    return _replace_with_constant(op, rewriter, IntegerAttr(wrap_integer(bits, type), type))


@pattern(ICmpOp)
def decided_equality(op: ICmpOp, rewriter: Rewriter) -> Outcome:
    """A value equals itself, and a slot on the stack is not null."""
    lhs, rhs = op.operands
    predicate = op.attributes["predicate"]
    if not isinstance(predicate, IntegerAttr) or predicate.value > 1 or op.result.type is not i1:
        return NoMatch("it does not test scalars for equality")
    makers = {value.op.name for value in op.operands if value.op}
    if lhs is not rhs and makers != {"llvm.alloca", "llvm.mlir.zero"}:
        return NoMatch("the operands may or may not be equal")
    return _replace_with_constant(op, rewriter, bool_attr((lhs is rhs) == (predicate.value == 0)))


PATTERNS = patterns_in(__name__)
