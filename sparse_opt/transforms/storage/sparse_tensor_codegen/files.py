"""Reads a file into a list of coordinates, with the reader of LLVM's runtime library."""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith, llvm, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, IndexType, IntegerType, Type, Value, f64, i1, i64, index
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.storage import abi, allocation, arrays, coo, filling, reading, widths
from sparse_opt.storage.checking import require
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, VALUES, Descriptor
from sparse_opt.storage.runtime_calls import UNSIGNED, VALUE_SUFFIXES, RuntimeCalls
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import Context


def _readable(levels: Levels) -> Levels:
    """With an element type that the reader knows."""
    if levels.element in VALUE_SUFFIXES:
        return levels
    integral = levels.element is not i1 and isinstance(levels.element, IntegerType | IndexType)
    return levels_of(levels.type.replace(element=i64 if integral else f64))


@pattern(st.NewOp)
def read_file(op: st.NewOp, b: ConversionRewriter, context: Context) -> Outcome:
    wanted = levels_of(op.tensor)
    if op.source.type is not llvm.ptr:
        raise op.error(f"needs the name of a file as {llvm.ptr}, not {op.source.type}")
    if coo.is_interleaved(wanted):
        return b.replace_flattened(op, _read_list(b, context.runtime, op.source, wanted).parts)
    if wanted.lvl_types[-1].pads_files:
        return NoMatch("generated code reads a file only into a list of coordinates")
    listed = wanted.coo_type(ordered=True)
    listed = listed.replace(encoding=levels_of(listed).encoding.replace(pos_width=0, crd_width=0))
    entries = _read_list(b, context.runtime, op.source, levels_of(listed))
    return b.replace_flattened(op, _as_groups(entries, wanted).parts)


def _as_groups(entries: Descriptor, levels: Levels) -> Descriptor:
    """The n:m tensor that stores a file's entries as they are, n to a group or not."""
    b, last, count = entries.b, levels.lvl_rank - 1, entries.used(VALUES)
    coordinates = memref.alloc(b, abi.array_of(levels.crd_type), [count])
    specifier = st.specifier_init(b, levels.encoding)
    groups = Descriptor(b, levels, [coordinates, entries.array(VALUES), specifier])
    with scf.for_(b, arith.index_constant(b, 0), count) as loop:
        row = arith.muli(b, loop.index, arith.index_constant(b, levels.lvl_rank))
        cell = arith.addi(b, row, arith.index_constant(b, last))
        place = memref.load(b, entries.array(COORDINATES, 0), [cell])
        groups.store(place, COORDINATES, last, [loop.index])
    for level in range(levels.lvl_rank):
        groups.set(st.LVL_SIZE, level, entries.lvl_size(level))
    groups.set_used(COORDINATES, last, count)
    groups.set_used(VALUES, None, count)
    for array in entries.arrays[:-1]:
        memref.dealloc(b, array)
    return groups


def _read_list(b: Builder, runtime: RuntimeCalls, path: Value, wanted: Levels) -> Descriptor:
    levels = _readable(wanted)
    reader, dim_sizes, on_stack = reading.open_reader(b, runtime, path, levels)
    allocation.check_whole_blocks(b, levels, dim_sizes)
    (count,) = runtime.call(b, "getSparseTensorReaderNSE", [reader], [index])
    to_lvl, to_dim, _, lvl_sizes = reading.describe_map(b, levels, dim_sizes, on_stack)
    entries = allocation.allocate(b, levels, lvl_sizes, count)
    _check_widths(entries, count)
    values = UNSIGNED if filling.is_unsigned(wanted.element) else VALUE_SUFFIXES[levels.element]
    suffix = f"{levels.encoding.crd_width}{values}"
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
    widths.check_filled(entries, levels)
    runtime.call(b, "delSparseTensorReader", [reader])
    if levels is not wanted:
        read, cast = entries.array(VALUES), partial(_narrow, b, type=wanted.element)
        entries.parts[-2] = arrays.mapped(b, read, abi.array_of(wanted.element), cast)
        memref.dealloc(b, read)
    return entries


def _narrow(b: Builder, number: Value, type: Type) -> Value:
    """A number of the file, which must fit."""
    if isinstance(type, IntegerType) and number.type is i64 and type.width < i64.width:
        least = 0 if type.sign == "u" else -(2 ** (type.width - 1))
        most = 2 ** (type.width - (type.sign == "s")) - 1
        above = arith.subi(b, number, arith.number(b, least, i64))
        fits = arith.cmpi(b, "ule", above, arith.number(b, most - least, i64))
        require(b, fits, f"the file holds a number that does not fit {type}")
    return filling.cast_element(b, number, type)


def _check_widths(entries: Descriptor, count: Value) -> None:
    widths.check_fits(entries.b, count, entries.levels, POSITIONS, 0)
    for level in range(entries.levels.lvl_rank):
        widths.check_level_fits(entries, entries.levels, level)


PATTERNS = [read_file]
