"""Reads a file into a list of coordinates, with the reader of LLVM's runtime library."""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith, llvm, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import IntegerType, Value, f64, i1, i64, index
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.storage import abi, allocation, arrays, coo, filling, reading, widths
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, VALUES, Descriptor
from sparse_opt.storage.runtime_calls import VALUE_SUFFIXES
from sparse_opt.transforms.sparse_tensor_codegen.context import Context


def _readable(levels: Levels) -> Levels:
    """With an element type that the reader knows."""
    if levels.element in VALUE_SUFFIXES:
        return levels
    integral = levels.element is not i1 and isinstance(levels.element, IntegerType)
    return levels_of(levels.type.replace(element=i64 if integral else f64))


@pattern(st.NewOp)
def read_file(op: st.NewOp, b: ConversionRewriter, context: Context) -> Outcome:
    wanted, runtime = levels_of(op.tensor), context.runtime
    if not coo.is_interleaved(wanted):
        return NoMatch("generated code reads a file only into a list of coordinates")
    if op.source.type is not llvm.ptr:
        raise op.error(f"needs the name of a file as {llvm.ptr}, not {op.source.type}")
    levels = _readable(wanted)
    reader, dim_sizes, on_stack = reading.open_reader(b, runtime, op.source, levels)
    (count,) = runtime.call(b, "getSparseTensorReaderNSE", [reader], [index])
    to_lvl, to_dim, _, lvl_sizes = reading.describe_map(b, levels, dim_sizes, on_stack)
    entries = allocation.allocate(b, levels, lvl_sizes, count)
    _check_widths(entries, count)
    suffix = f"{levels.encoding.crd_width}{VALUE_SUFFIXES[levels.element]}"
    (is_sorted,) = runtime.call(
        b,
        f"getSparseTensorReaderReadToBuffers{suffix}",
        [reader, to_lvl, to_dim, entries.array(COORDINATES, 0), entries.array(VALUES)],
        [i1],
        c_interface=True,
    )
    if levels.lvl_types[-1].ordered:
        with scf.if_(b, arith.cmpi(b, "eq", is_sorted, arith.bool_constant(b, False))):
            coo.sort(entries, count, st.HYBRID_QUICK_SORT)
    entries.store(count, POSITIONS, 0, [arith.index_constant(b, 1)])
    rank = arith.index_constant(b, levels.lvl_rank)
    entries.set_used(COORDINATES, 0, arith.muli(b, count, rank))
    entries.set_used(VALUES, None, count)
    runtime.call(b, "delSparseTensorReader", [reader])
    if levels is not wanted:
        read, cast = entries.array(VALUES), partial(filling.cast_element, b, type=wanted.element)
        entries.parts[-2] = arrays.mapped(b, read, abi.array_of(wanted.element), cast)
        memref.dealloc(b, read)
    return b.replace_flattened(op, entries.parts)


def _check_widths(entries: Descriptor, count: Value) -> None:
    widths.check_fits(entries.b, count, entries.levels, POSITIONS, 0)
    for level in range(entries.levels.lvl_rank):
        widths.check_level_fits(entries, entries.levels, level)


PATTERNS = [read_file]
