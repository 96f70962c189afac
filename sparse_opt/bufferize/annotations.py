"""Shows what the analysis decided, as the attributes that mlir-opt's tests look for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from sparse_opt.bufferize.analysis import READ_ONLY, Analysis
from sparse_opt.bufferize.contents import tensor_uses
from sparse_opt.bufferize.copies import analyses
from sparse_opt.bufferize.flow import Use, returns
from sparse_opt.bufferize.options import Options, is_tensor
from sparse_opt.dialects import func
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    Op,
    StringAttr,
    Value,
)
from sparse_opt.syntax.names import Names


def annotate_decisions(root: Op, options: Options, *, conflicts: bool, alias_sets: bool) -> None:
    """Marks each tensor operand as in place or not, and changes no op otherwise."""
    spoiled, read_only = count(), count()
    for analysis in analyses(root, options):
        scope = analysis.scope
        for op in filter(tensor_uses, analysis.contents.ops):
            op.attributes["__inplace_operands_attr__"] = _array(
                StringAttr(
                    str(Use(op, n) not in analysis.copied).lower() if is_tensor(t) else "none"
                )
                for n, t in enumerate(op.operand_types)
            )
        if options.function_boundaries and isinstance(scope, func.FuncOp) and scope.body.blocks:
            _mark_parameters(analysis, scope)
        if conflicts:
            _mark_conflicts(analysis, spoiled, read_only)
        if alias_sets:
            _mark_alias_sets(analysis)


def _array(items: Iterable[Attribute]) -> ArrayAttr:
    return ArrayAttr(tuple(items))


def _mark_parameters(analysis: Analysis, function: func.FuncOp) -> None:
    parameters = analysis.summary(function).parameters
    if not parameters:
        return
    given = list(function.arg_attrs or [DictionaryAttr(())] * len(function.arguments))
    sources = [-1] * len(function.type.results)
    for position, (reads, writes, results, exact) in parameters.items():
        access = "-".join(["read"] * reads + ["write"] * writes) or "none"
        entries = {**getattr(given[position], "mapping", {})}
        given[position] = DictionaryAttr.of(entries | {"bufferization.access": StringAttr(access)})
        for result in results if exact else ():
            sources[result] = position
    function.arg_attrs = _array(given)
    for op in returns(function) if max(sources, default=-1) >= 0 else ():
        op.attributes["__equivalent_func_args__"] = _array(map(IntegerAttr, sources))


def _mark(value: Value, label: str) -> None:
    owner = value.op or value.block.parent_op
    assert owner is not None
    owner.attributes[f"{label}: {'result' if value.op else 'bbArg'} {value.index}]"] = UNIT


def _mark_conflicts(analysis: Analysis, spoiled: Iterator[int], read_only: Iterator[int]) -> None:
    for use, reason in analysis.copied.items():
        if reason == READ_ONLY:
            _mark(analysis.contents.origin(use.value), f"W_{next(read_only)}[NOT-WRITABLE")
        elif use in analysis.conflicts:
            (write, read), name = analysis.conflicts[use], f"C_{next(spoiled)}"
            write.use.op.attributes[f"{name}[CONFL-WRITE: {write.use.position}]"] = UNIT
            read.use.op.attributes[f"{name}[READ: {read.use.position}]"] = UNIT
            _mark(read.use.value, f"{name}[DEF")


def _mark_alias_sets(analysis: Analysis) -> None:
    ops, names = [analysis.scope, *analysis.contents.ops], Names(analysis.scope, generic=False)
    members: dict[Value, Sequence[Value]] = {}
    for use in analysis.shared:
        for alias in analysis.contents.accesses[use].aliases:
            both = dict.fromkeys(
                [*members.get(alias, [alias]), *members.get(use.value, [use.value])]
            )
            members.update(dict.fromkeys(both, tuple(both)))

    def sets(values: Iterable[Value]) -> ArrayAttr:
        found = (members.get(value, [value]) for value in values if is_tensor(value.type))
        return _array(_array(StringAttr(names.values[v]) for v in group) for group in found)

    for op in ops:
        if sets(op.results).items:
            op.attributes["__opresult_alias_set_attr__"] = sets(op.results)
        by_region = [[sets(block.arguments) for block in region.blocks] for region in op.regions]
        if any(found.items for by_block in by_region for found in by_block):
            op.attributes["__bbarg_alias_set_attr__"] = _array(map(_array, by_region))
