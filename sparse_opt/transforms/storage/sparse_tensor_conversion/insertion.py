"""Ops that add entries to a tensor."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf, sparse_tensor, tensor
from sparse_opt.formats import levels_of
from sparse_opt.ir import MemRefType, Op, Value, after, after_definition, before
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.storage import abi, workspaces
from sparse_opt.storage.runtime_calls import VALUE_SUFFIXES, RuntimeCalls
from sparse_opt.transforms.storage.sparse_tensor_conversion.arrays import LibraryTensor
from sparse_opt.transforms.storage.sparse_tensor_conversion.checks import CheckedCalls


def _outermost_serial_loop(op: Op) -> Op:
    """Stack space taken before it serves all iterations; `op` itself if it is in no loop."""
    outermost = op
    for ancestor in op.ancestors():
        if isinstance(ancestor, scf.ForOp | scf.WhileOp):
            outermost = ancestor
        elif not isinstance(ancestor, scf.IfOp):
            break
    return outermost


def _scratch(b: ConversionRewriter, op: Op, target: Value) -> tuple[Value, Value]:
    """Room for the coordinates and the value of one entry."""
    type = levels_of(target)
    with b.at(before(_outermost_serial_loop(op))):
        return abi.stack_array(b, type.lvl_rank), memref.alloca(b, MemRefType((), type.element))


def _insert_one(
    b: ConversionRewriter, runtime: RuntimeCalls, target: Value, at: Value, cell: Value
) -> None:
    name = f"lexInsert{VALUE_SUFFIXES[levels_of(target).element]}"
    runtime.call(b, name, [b.converted_one(target), at, cell], c_interface=True)


@pattern(tensor.InsertOp)
def insert(op: tensor.InsertOp, b: ConversionRewriter, runtime: CheckedCalls) -> Outcome:
    if not levels_of(op.dest).is_identity:
        return NoMatch("its subscripts are those of dimensions, not levels")
    runtime.check_entry(b, op, b.converted_one(op.dest), op.indices)
    at, cell = _scratch(b, op, op.dest)
    abi.store_all(b, op.indices, at)
    memref.store(b, op.scalar, cell)
    _insert_one(b, runtime, op.dest, at, cell)
    return b.replace(op, b.converted_one(op.dest))


@pattern(sparse_tensor.LoadOp)
def finish(op: sparse_tensor.LoadOp, b: ConversionRewriter, runtime: CheckedCalls) -> Outcome:
    pointer = b.converted_one(op.tensor)
    if op.has_inserts:
        runtime.call(b, "endLexInsert", [pointer])
        runtime.check_filled(b, op, pointer)
    return b.replace(op, pointer)


@pattern(sparse_tensor.ExpandOp)
def expand(op: sparse_tensor.ExpandOp, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    target = LibraryTensor.of(b, runtime, op.tensor)
    b.point = after(op.tensor.op) if op.tensor.op else after_definition(target.pointer)
    return b.replace(op, workspaces.allocate(b, op, target.lvl_size(target.levels.lvl_rank - 1)))


@pattern(sparse_tensor.CompressOp)
def compress(op: sparse_tensor.CompressOp, b: ConversionRewriter, runtime: CheckedCalls) -> Outcome:
    _insert_row(op, b, runtime)
    workspaces.free_once(b, op, b.flattened(op.operands[:3]), runtime.freed_workspaces)
    return b.replace(op, b.converted_one(op.tensor))


def _insert_row(op: sparse_tensor.CompressOp, b: ConversionRewriter, runtime: CheckedCalls) -> None:
    type, pointer = levels_of(op.tensor), b.converted_one(op.tensor)
    values, filled, added, count = b.flattened([op.values, op.filled, op.added, op.count])
    if all(lvl_type.unique for lvl_type in type.lvl_types) and not runtime.watches_entries(op):
        at = abi.store_all(b, op.lvl_coords, abi.stack_array(b, type.lvl_rank))
        name = f"expInsert{VALUE_SUFFIXES[type.element]}"
        runtime.call(b, name, [pointer, at, values, filled, added, count], c_interface=True)
        return
    # The library's expInsert stores the outer coordinates once, but COO needs them for each entry.
    at, cell = _scratch(b, op, op.tensor)
    runtime.call(b, "stdSortI64", [count, added], c_interface=True)
    with scf.for_(b, arith.index_constant(b, 0), count) as loop:
        last = memref.load(b, added, [loop.index])
        runtime.check_entry(b, op, pointer, [*op.lvl_coords, last])
        abi.store_all(b, [*op.lvl_coords, last], at)
        memref.store(b, memref.load(b, values, [last]), cell)
        _insert_one(b, runtime, op.tensor, at, cell)
        workspaces.clear_entry(b, values, filled, last)


PATTERNS = [expand, insert, finish, compress]
