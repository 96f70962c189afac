"""Ops that apply an affine map: to compute an index, or to address a buffer."""

from __future__ import annotations

from sparse_opt.dialects.affine.directives import Application, Subscripts
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.scope import (
    is_only_dimension,
    verify_input_count,
    verify_inputs,
)
from sparse_opt.ir import (
    IN_PLACE,
    AffineMap,
    AffineSymbol,
    Attr,
    Folded,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    Value,
    index_attr,
)
from sparse_opt.ir.constraints import INDEX, MEMREF, element_of
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import PURE


class MapOp(Op, traits=[PURE]):
    syntax = "application($map, $map_operands) attr-dict"
    directives = (Application,)
    map = Attr(AffineMap)
    map_operands = Operands(INDEX)
    value = Result(INDEX)


class ApplyOp(MapOp, name="affine.apply"):
    def verify(self) -> None:
        verify_input_count(self, self.map, self.operands)
        if len(self.map.results) != 1:
            raise self.error(f"needs a map with one result, not {len(self.map.results)}")
        for position, value in enumerate(self.operands[self.map.dim_count :]):
            if is_only_dimension(value):
                raise self.error(
                    f"takes symbol {position} from the index of an affine.for; "
                    "pass it as a dimension"
                )

    def fold(self) -> Folded:
        applied = Applied.of(self)
        if operand := applied.inputs.get(self.map.results[0]):
            return operand
        constants = applied.constants()
        return index_attr(constants[0]) if constants else None


class ExtremumOp(MapOp):
    def verify(self) -> None:
        verify_input_count(self, self.map, self.operands)
        if not self.map.results:
            raise self.error("needs a map with at least one result")

    def fold(self) -> Folded:
        known = Applied.of(self).with_constants()
        if known.map is AffineMap(0, 1, (AffineSymbol(0),)):
            return self.operands[0]
        if constants := known.constants():
            return index_attr(min(constants) if isinstance(self, MinOp) else max(constants))
        if known.map is self.map:
            return None
        self.map = known.map
        return IN_PLACE


class MinOp(ExtremumOp, name="affine.min"):
    """The least of the results of its map."""


class MaxOp(ExtremumOp, name="affine.max"):
    """The greatest of the results of its map."""


def _verify_access(op: LoadOp | StoreOp, element: Value) -> None:
    buffer = op.memref.typed(MemRefType)
    if element.type is not buffer.element:
        raise op.error(f"accesses {buffer} as {element.type}")
    if len(op.map.results) != buffer.rank:
        needed = plural(buffer.rank, "subscript")
        raise op.error(f"needs {needed} for {buffer}, but has {len(op.map.results)}")
    verify_inputs(op, op.map, op.indices)


def _fold_cast(op: LoadOp | StoreOp) -> Folded:
    cast = op.memref.op
    if cast is None or cast.name != "memref.cast":
        return None
    if not isinstance(cast.operands[0].type, MemRefType):
        return None
    op.memref = cast.operands[0]
    return IN_PLACE


class LoadOp(Op, name="affine.load"):
    syntax = "$memref `[` subscripts($map, $indices) `]` attr-dict `:` type($memref)"
    directives = (Subscripts,)
    map = Attr(AffineMap)
    memref = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    value = Result(type=element_of("memref"))

    def verify(self) -> None:
        _verify_access(self, self.value)

    def fold(self) -> Folded:
        return _fold_cast(self)


class StoreOp(Op, name="affine.store"):
    syntax = "$value `,` $memref `[` subscripts($map, $indices) `]` attr-dict `:` type($memref)"
    directives = (Subscripts,)
    map = Attr(AffineMap)
    value = Operand(type=element_of("memref"))
    memref = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)

    def verify(self) -> None:
        _verify_access(self, self.value)

    def fold(self) -> Folded:
        return _fold_cast(self)
