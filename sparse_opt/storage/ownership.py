"""Finds the sparse tensors whose arrays may belong to something else.

An assembled tensor uses the buffers of plain tensors, which may be constants, and a slice those of
its source. Such arrays must be neither freed nor sorted in place.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from sparse_opt.dialects import arith, func, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.scf import flow
from sparse_opt.formats import encoding_of, is_sparse
from sparse_opt.ir import Op, SymbolTables, Value, element_type

_KEEPS_ARRAYS = (
    arith.SelectOp,
    st.CompressOp,
    st.LoadOp,
    st.ReinterpretMapOp,
    tensor.CastOp,
    tensor.InsertOp,
)


def borrowed_tensors(root: Op) -> set[Value]:
    ops = root.walk()
    pending = [op.result for op in ops if _borrows(op)]
    if not pending:
        return set()
    symbols, becomes = SymbolTables(), defaultdict(list)
    for op in ops:
        for source, target in _flows(op, symbols):
            if is_sparse(target.type):
                becomes[source].append(target)
    found = set()
    while pending:
        value = pending.pop()
        if value not in found:
            found.add(value)
            pending += becomes[value]
    return found


def _borrows(op: Op) -> bool:
    return isinstance(op, st.AssembleOp | tensor.ExtractSliceOp) and is_sparse(op.result.type)


def _flows(op: Op, symbols: SymbolTables) -> Iterable[tuple[Value, Value]]:
    """The pairs of a value and one that `op` lets have the same arrays."""
    if isinstance(op, _KEEPS_ARRAYS) or _changes_only_shape(op):
        yield from ((operand, op.result) for operand in op.operands)
    elif isinstance(op, func.CallOp):
        callee = symbols.lookup(op, op.callee)
        if isinstance(callee, func.FuncOp) and not callee.is_declaration:
            yield from zip(op.operands, callee.body.entry.arguments, strict=False)
            for block in callee.body.blocks:
                if isinstance(block.last, func.ReturnOp):
                    yield from zip(block.last.operands, op.results, strict=False)
    elif op.dialect == "scf" and op.regions:
        for channel in flow.channels(op):
            for sender, offset in channel.senders:
                for receivers in channel.receivers:
                    yield from zip(sender.operands[offset:], receivers, strict=False)
    for number, block in enumerate(op.successors):
        yield from zip(op.successor_operands(number) or (), block.arguments, strict=False)


def _changes_only_shape(op: Op) -> bool:
    if not isinstance(op, st.ConvertOp):
        return False
    old, new = op.source.type, op.dest.type
    return encoding_of(old) is encoding_of(new) and element_type(old) is element_type(new)
