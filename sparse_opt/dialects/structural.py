"""Type conversion for the ops that only pass values along: functions, calls, loops and branches.

A conversion adds `STRUCTURAL_PATTERNS` to its own.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import cf, func, scf
from sparse_opt.ir import ArrayAttr, Attribute, DictionaryAttr, FunctionType, Op, Type, TypeAttr
from sparse_opt.rewrite import (
    ConversionRewriter,
    NoMatch,
    Outcome,
    TypeConverter,
    pattern,
    patterns_in,
    retype,
)

_KEPT = NoMatch("its types stay as they are")


@pattern(func.FuncOp)
def convert_function(op: func.FuncOp, rewriter: ConversionRewriter) -> Outcome:
    types, old = rewriter.types, op.type
    inputs, results = types.flattened(old.inputs), types.flattened(old.results)
    op.function_type = TypeAttr(FunctionType(tuple(inputs), tuple(results)))
    op.arg_attrs = _spread(op.arg_attrs, old.inputs, types)
    op.res_attrs = _spread(op.res_attrs, old.results, types)
    rewriter.convert_region(op.body)
    return rewriter.modified(op)


def _spread(
    dictionaries: ArrayAttr | None, originals: Sequence[Type], types: TypeConverter
) -> ArrayAttr | None:
    """The attributes of a value go to the first of the values that it becomes."""
    if dictionaries is None:
        return None
    empty = DictionaryAttr.of({})
    spread: list[Attribute] = [
        empty if position else dictionary
        for dictionary, type in zip(dictionaries.items, originals, strict=True)
        for position in range(len(types[type]))
    ]
    return ArrayAttr(tuple(spread)) if any(item is not empty for item in spread) else None


@pattern(func.CallOp)
def convert_call(op: func.CallOp, rewriter: ConversionRewriter) -> Outcome:
    if rewriter.types.keeps_types_of(op):
        return _KEPT
    call = rewriter.create(
        func.CallOp,
        rewriter.flattened(op.operands),
        results=rewriter.types.flattened(op.result_types),
        attributes={"callee": op.callee, "no_inline": op.attributes.get("no_inline")},
    )
    return rewriter.replace_flattened(op, call.results)


@pattern(scf.ForOp, scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp, scf.ConditionOp)
def convert_keeping_attributes(op: Op, rewriter: ConversionRewriter) -> Outcome:
    return _KEPT if rewriter.types.keeps_types_of(op) else retype(op, rewriter)


@pattern(func.ReturnOp, scf.WhileOp, scf.YieldOp)
def convert_dropping_attributes(op: Op, rewriter: ConversionRewriter) -> Outcome:
    if rewriter.types.keeps_types_of(op):
        return _KEPT
    return retype(op, rewriter, keep_attributes=False)


@pattern(cf.BranchOp, cf.CondBranchOp, cf.SwitchOp)
def convert_branch(op: Op, rewriter: ConversionRewriter) -> Outcome:
    for number in range(len(op.successors)):
        op.set_successor_operands(number, rewriter.flattened(op.successor_operands(number) or ()))
    return rewriter.modified(op)


STRUCTURAL_PATTERNS = patterns_in(__name__)
