"""Ops that give a tensor's arrays another type, another order or another name."""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith, bufferization, memref, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import Encoding, encoding_of, levels_of
from sparse_opt.ir import MemRefType, Op, Value, i1
from sparse_opt.levels.base import zero_extend
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.storage import arrays, coo, filling, widths
from sparse_opt.storage.descriptor import VALUES, Descriptor
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import PLAIN, Context, descriptor


def _replace_with_same_storage(op: Op, b: ConversionRewriter, parts: list[Value]) -> Outcome:
    """The sizes of batches are in the arrays' types, so those may need a cast."""
    *array_types, _ = b.types[op.result.type]
    casts = [memref.cast_if_needed(b, *pair) for pair in zip(parts, array_types, strict=False)]
    return b.replace_flattened(op, [*casts, parts[-1]])


@pattern(st.ReinterpretMapOp, tensor.CastOp)
def rename(op: Op, b: ConversionRewriter, _: Context) -> Outcome:
    (source,) = op.operands
    old, new = encoding_of(source.type), encoding_of(op.result.type)
    if old is None and new is None:
        return PLAIN
    if old is None or new is None or (isinstance(op, tensor.CastOp) and old is not new):
        return NoMatch("a cast cannot change the encoding")
    if old.for_specifier() is not new.for_specifier():
        return NoMatch("it changes the slice")
    return _replace_with_same_storage(op, b, b.converted(source))


@pattern(arith.SelectOp)
def select(op: arith.SelectOp, b: ConversionRewriter, _: Context) -> Outcome:
    test, *choices = op.operands
    if test.type is not i1:
        return NoMatch("it selects elements, not a whole tensor")
    pairs = zip(*map(b.converted, choices), strict=True)
    return b.replace_flattened(op, [arith.select(b, b.converted_one(test), *p) for p in pairs])


def _format(encoding: Encoding) -> tuple[object, ...]:
    return encoding.lvl_types, encoding.dim_to_lvl


@pattern(st.ConvertOp)
def convert(op: st.ConvertOp, b: ConversionRewriter, _: Context) -> Outcome:
    old, new = encoding_of(op.source.type), encoding_of(op.dest.type)
    if old is None or new is None or old.is_slice or _format(old) != _format(new):
        return NoMatch("it changes more than widths and the element type")
    source, target = descriptor(b, op.source), levels_of(op.dest)
    if old is new and source.levels.element is target.element:
        return _replace_with_same_storage(op, b, source.parts)
    converted = []
    for field, array in zip(source.fields, source.arrays, strict=True):
        type = array.typed(MemRefType).replace(element=field.element(target))
        if type is array.type:
            converted.append(arrays.copy_of(b, array))
        elif field.level is None:
            cast = partial(filling.cast_element, b, type=type.element)
            converted.append(arrays.mapped(b, array, type, cast))
        else:
            widths.check_narrowing(source, target, field)
            cast = partial(zero_extend, b, type=type.element)
            converted.append(arrays.mapped(b, array, type, cast))
    if old is not new:
        widths.check_filled(source, target)
    return _replace_with_same_storage(op, b, [*converted, source.specifier])


@pattern(st.ReorderCOOOp)
def reorder(op: st.ReorderCOOOp, b: ConversionRewriter, context: Context) -> Outcome:
    entries = descriptor(b, op.input_coo)
    if entries.specifier.type is not b.types[op.result_coo.type][-1]:
        raise op.error("cannot change how the coordinates are stored; use sparse_tensor.convert")
    if op.input_coo in context.borrowed or _is_read_again(op):
        entries.parts[:-1] = [arrays.copy_of(b, array) for array in entries.arrays]
    coo.sort(entries, entries.used(VALUES), op.algorithm)
    return b.replace_flattened(op, entries.parts)


def _is_read_again(op: st.ReorderCOOOp) -> bool:
    """Whether anything may read the unsorted tensor after `op`."""
    for user in op.input_coo.users:
        if user is not op and not isinstance(user, bufferization.DeallocTensorOp | st.LvlOp):
            outer = op.block.ancestor_of(user)
            if outer is None or not outer.is_before(op):
                return True
    return False


@pattern(tensor.ExtractSliceOp)
def extract_slice(op: tensor.ExtractSliceOp, b: ConversionRewriter, _: Context) -> Outcome:
    """A slice shares the arrays of its source. Its specifier says which part it shows."""
    old, new = encoding_of(op.source.type), encoding_of(op.output.type)
    if old is None and new is None:
        return PLAIN
    if not (old and new and new.is_slice and old.replace(dim_slices=new.dim_slices) is new):
        return NoMatch("its result is not the source's encoding with slices")
    source, levels = descriptor(b, op.source), levels_of(op.output)
    if source.types[:-1] != list(b.types[op.output.type][:-1]):
        return NoMatch("it slices a batch level")
    view = Descriptor(b, levels, [*source.arrays, st.specifier_init(b, new, source.specifier)])
    for dim, box in enumerate(zip(*op.box, strict=True)):
        level = levels.lvl_of(dim)
        offset, size, stride = (as_value(b, entry) for entry in box)
        if old.is_slice:
            step = source.get(st.DIM_STRIDE, level)
            offset = arith.addi(b, source.get(st.DIM_OFFSET, level), arith.muli(b, offset, step))
            stride = arith.muli(b, stride, step)
        view.set(st.DIM_OFFSET, level, offset)
        view.set(st.LVL_SIZE, level, size)
        view.set(st.DIM_STRIDE, level, stride)
    return b.replace_flattened(op, view.parts)


PATTERNS = [rename, select, convert, reorder, extract_slice]
