"""Fills a tensor of many sparse levels from a list of coordinates, in one flat loop.

Insertion carries the arrays of all levels through each loop around it. In a nest as deep as the
rank that is a quadratic number of values, on which LLVM takes far longer still. A list has three
arrays at any rank.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.algebra import choice
from sparse_opt.dialects import arith, memref, scf, sparse_tensor
from sparse_opt.formats import Encoding, coo_levels, is_sparse, levels_of
from sparse_opt.ir import Builder, Type, Value, index
from sparse_opt.storage import filling
from sparse_opt.storage.sinks import sink_for
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer


def is_deep(type: Type) -> bool:
    return is_sparse(type) and choice.is_deep(levels_of(type))


def list_for(type: Type) -> Type:
    levels = levels_of(type)
    return levels.with_encoding(Encoding.of(coo_levels(levels.lvl_rank), levels.dim_to_lvl))


def convert_through_list(op: sparse_tensor.ConvertOp, b: Legalizer) -> None:
    source, target = levels_of(op.source), levels_of(op.dest)
    listed = b.converted(op.source, list_for(target.type.replace(element=source.element)))
    b.record(Kind.COPY, "that many levels are filled from a list", listed.type)

    sink = sink_for(b, target.type, filling.dimension_sizes(b, listed), [listed], appends=True)
    sink.take_summed(partial(_for_each_listed, b, listed), levels_of(listed).type, widens=True)
    result = sink.finish()
    if listed is not op.source:
        b.free(listed)
    b.replace(op, result)


def _for_each_listed(
    b: Builder, listed: Value, carry: Sequence[Value], body: filling.EntryBody
) -> Sequence[Value]:
    levels, stored = levels_of(listed), sparse_tensor.demap(b, listed)
    columns = [sparse_tensor.coordinates(b, stored, level) for level in range(levels.lvl_rank)]
    values, count = sparse_tensor.values(b, stored), sparse_tensor.number_of_entries(b, stored)
    with scf.for_(b, arith.zero(b, index), count, carry=carry) as loop:
        point = [memref.load(b, column, [loop.index]) for column in columns]
        at = sparse_tensor.crd_translate(b, point, sparse_tensor.LVL_TO_DIM, levels.encoding)
        loop.yield_(*body(at, memref.load(b, values, [loop.index]), loop.carried))
    return loop.results
