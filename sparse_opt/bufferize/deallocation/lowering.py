"""Turns `bufferization.dealloc` and `bufferization.clone` into memref ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import count

from sparse_opt.dialects import arith, func, memref, scf
from sparse_opt.dialects.bufferization import CloneOp, DeallocOp
from sparse_opt.dialects.shaped.sizes import dynamic_dims
from sparse_opt.ir import (
    DYNAMIC,
    Builder,
    MemRefType,
    Op,
    SymbolTables,
    Type,
    UnrankedMemRefType,
    Value,
    end_of,
    i1,
    index,
)
from sparse_opt.ir.symbols import nearest_symbol_table
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern

_pointer = memref.extract_aligned_pointer_as_index


@pattern(CloneOp)
def lower_clone(op: CloneOp, b: Rewriter) -> Outcome:
    type = op.output.type
    if isinstance(type, UnrankedMemRefType):
        fresh = _allocate_unranked(b, op.input, type)
    else:
        plain = op.output.typed(MemRefType).replace(layout=None)
        if not memref.are_cast_compatible(plain, type):
            return NoMatch(f"no new buffer has the layout of {type}")
        sizes = [b.folded(memref.dim(b, op.input, dim)) for dim in dynamic_dims(plain)]
        fresh = memref.cast_if_needed(b, memref.alloc(b, plain, sizes), type)
    memref.copy(b, op.input, fresh)
    return b.replace(op, fresh)


def _allocate_unranked(b: Builder, like: Value, type: UnrankedMemRefType) -> Value:
    (zero, one), rank = arith.index_constants(b, (0, 1)), memref.rank(b, like)
    shape = memref.alloca(b, _list_of(index), [rank])
    with scf.for_(b, zero, rank, one, carry=[one]) as loop:
        size = b.folded(memref.dim(b, like, loop.index))
        memref.store(b, size, shape, [loop.index])
        loop.yield_(arith.muli(b, loop.carried[0], size))
    flat = MemRefType((DYNAMIC,), type.element, None, type.memory_space)
    return memref.reshape(b, memref.alloc(b, flat, loop.results), shape, type)


def _list_of(element: Type, length: int = DYNAMIC) -> MemRefType:
    return MemRefType((length,), element)


class Helpers(dict[Op, func.FuncOp]):
    """For each module, the function that decides which of several buffers to free."""

    def __missing__(self, module: Op) -> func.FuncOp:
        taken = SymbolTables().of(module)
        names = (f"dealloc_helper_{n - 1}" if n else "dealloc_helper" for n in count())
        types = (_list_of(index),) * 2 + (_list_of(i1),) * 3
        b = Builder(end_of(module.regions[0].entry), module.loc)
        name = next(name for name in names if name not in taken)
        helper = self[module] = func.function(b, name, types, private=True)
        _decide(Builder(end_of(helper.body.entry), module.loc), *helper.arguments)
        return self[module]


def _decide(
    b: Builder, buffers: Value, retained: Value, flags: Value, frees: Value, owns: Value
) -> None:
    """Of the lists of pointers: a buffer is freed unless it is retained, or was listed before."""
    zero, one = arith.index_constants(b, (0, 1))
    true, false = arith.bool_constant(b, True), arith.bool_constant(b, False)
    buffer_count, retained_count = memref.dim(b, buffers, zero), memref.dim(b, retained, zero)
    with scf.for_(b, zero, retained_count, one) as each:
        memref.store(b, false, owns, [each.index])
    with scf.for_(b, zero, buffer_count, one) as each:
        buffer, flag = (memref.load(b, values, [each.index]) for values in (buffers, flags))
        with scf.for_(b, zero, retained_count, one, carry=[true]) as keeper:
            kept, place = memref.load(b, retained, [keeper.index]), [keeper.index]
            with scf.if_(b, arith.cmpi(b, "eq", kept, buffer)):
                memref.store(b, arith.ori(b, memref.load(b, owns, place), flag), owns, place)
            keeper.yield_(arith.andi(b, keeper.carried[0], arith.cmpi(b, "ne", kept, buffer)))
        with scf.for_(b, zero, each.index, one, carry=keeper.results) as earlier:
            differs = arith.cmpi(b, "ne", memref.load(b, buffers, [earlier.index]), buffer)
            earlier.yield_(arith.andi(b, earlier.carried[0], differs))
        memref.store(b, arith.andi(b, earlier.results[0], flag), frees, [each.index])
    b.create(func.ReturnOp)


def _free_if(b: Builder, condition: Value, buffer: Value) -> None:
    with scf.if_(b, condition):
        memref.dealloc(b, buffer)


@pattern(DeallocOp)
def lower_dealloc(op: DeallocOp, b: Rewriter, helpers: Helpers) -> Outcome:
    if not op.memrefs:
        return b.replace(op, [arith.bool_constant(b, False)] * len(op.results))
    if len(op.memrefs) == 1:
        return b.replace(op, _free_one(b, op.memrefs[0], op.conditions[0], op.retained))
    module = nearest_symbol_table(op)
    if module is None:
        return NoMatch("it needs a module to hold a helper function")
    return b.replace(op, _free_several(b, op, helpers[module]))


def _free_one(b: Builder, buffer: Value, flag: Value, retained: Sequence[Value]) -> list[Value]:
    if not retained:
        _free_if(b, flag, buffer)
        return []
    pointer = _pointer(b, buffer)
    differences = [arith.cmpi(b, "ne", pointer, _pointer(b, kept)) for kept in retained]
    _free_if(b, reduce(partial(arith.andi, b), [*differences, flag]), buffer)
    true = arith.bool_constant(b, True)
    return [arith.andi(b, arith.xori(b, differs, true), flag) for differs in differences]


def _free_several(b: Builder, op: DeallocOp, helper: func.FuncOp) -> list[Value]:
    """A call keeps the code linear in the number of buffers."""

    def allocate(element: Type, values: Sequence[Value]) -> Value:
        return memref.alloc(b, _list_of(element, len(values)))

    def fill(target: Value, values: Sequence[Value], convert: Callable[[Value], Value]) -> None:
        for position, value in enumerate(values):
            memref.store(b, convert(value), target, [arith.index_constant(b, position)])

    def unsized(*lists: Value) -> list[Value]:
        return [memref.cast(b, v, _list_of(v.typed(MemRefType).element)) for v in lists]

    def read(source: Value, position: int) -> Value:
        return memref.load(b, source, [arith.index_constant(b, position)])

    buffers, flags = allocate(index, op.memrefs), allocate(i1, op.conditions)
    retained = allocate(index, op.retained)
    fill(buffers, op.memrefs, partial(_pointer, b))
    fill(flags, op.conditions, lambda flag: flag)
    fill(retained, op.retained, partial(_pointer, b))
    any_buffers, any_flags, any_retained = unsized(buffers, flags, retained)
    frees, owns = allocate(i1, op.memrefs), allocate(i1, op.retained)
    arguments = [any_buffers, any_retained, any_flags, *unsized(frees, owns)]
    b.create(func.CallOp, arguments, attributes={"callee": helper.symbol})
    for position, buffer in enumerate(op.memrefs):
        _free_if(b, read(frees, position), buffer)
    results = [read(owns, position) for position in range(len(op.retained))]
    for scratch in (buffers, retained, flags, frees, owns):
        memref.dealloc(b, scratch)
    return results
