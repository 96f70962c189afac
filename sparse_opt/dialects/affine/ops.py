"""Ops that apply an affine map: to compute an index, or to address a buffer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.affine.directives import Application, Subscripts
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.scope import (
    is_only_dimension,
    verify_input_count,
    verify_inputs,
)
from sparse_opt.dialects.shaped.sizes import verify_same_element
from sparse_opt.dialects.ub import POISON
from sparse_opt.ir import (
    IN_PLACE,
    AffineBinary,
    AffineConstant,
    AffineMap,
    AffineSymbol,
    Attr,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    i1,
    i32,
    index_attr,
)
from sparse_opt.ir.constraints import INDEX, MEMREF, VECTOR, element_of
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
        if constants:
            return index_attr(constants[0])
        known = all(value.constant_int is not None for value in self.operands)
        return POISON if known and _divides_by_zero(applied) else None


def _divides_by_zero(applied: Applied) -> bool:
    numbers = {name: AffineConstant(v.constant_int or 0) for name, v in applied.inputs.items()}
    parts = applied.map.results[0].substitute(numbers).walk()
    return any(isinstance(p, AffineBinary) and p.rhs is AffineConstant(0) for p in parts)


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


class AccessOp(Op):
    """Addresses `memref` by `map`, applied to `indices`."""

    directives = (Subscripts,)
    map = Attr(AffineMap)
    if TYPE_CHECKING:
        memref = Operand()
        indices = Operands()

    def verify(self) -> None:
        buffer = self.memref.typed(MemRefType)
        if len(self.map.results) != buffer.rank:
            needed = plural(buffer.rank, "subscript")
            raise self.error(f"needs {needed} for {buffer}, but has {len(self.map.results)}")
        verify_inputs(self, self.map, self.indices)

    def fold(self) -> Folded:
        cast = self.memref.op
        if cast is None or cast.name != "memref.cast" or self.name.startswith("affine.vector_"):
            return None
        if not isinstance(cast.operands[0].type, MemRefType):
            return None
        self.memref = cast.operands[0]
        return IN_PLACE


_PLACE = "$memref `[` subscripts($map, $indices) `]`"


class LoadOp(AccessOp, name="affine.load"):
    syntax = f"{_PLACE} attr-dict `:` type($memref)"
    memref = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    value = Result(type=element_of("memref"))


class StoreOp(AccessOp, name="affine.store"):
    syntax = f"$value `,` {_PLACE} attr-dict `:` type($memref)"
    value = Operand(type=element_of("memref"))
    memref = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)


class VectorLoadOp(AccessOp, name="affine.vector_load"):
    syntax = f"{_PLACE} attr-dict `:` type($memref) `,` type($value)"
    memref = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    value = Result(VECTOR)

    def verify_signature(self) -> None:
        verify_same_element(self, self.memref, self.value)


class VectorStoreOp(AccessOp, name="affine.vector_store"):
    syntax = f"$value `,` {_PLACE} attr-dict `:` type($memref) `,` type($value)"
    value = Operand(VECTOR)
    memref = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)

    def verify_signature(self) -> None:
        verify_same_element(self, self.value, self.memref)


class PrefetchOp(AccessOp, name="affine.prefetch"):
    syntax = (
        f"{_PLACE} `,` $is_write `,` `locality` `<` $locality `>` `,` $is_data"
        " attr-dict `:` type($memref)"
    )
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    is_write = Attr(IntegerAttr, key="isWrite", type=i1, cases=("read", "write"))
    locality = Attr(
        IntegerAttr, key="localityHint", type=i32, where=("0 to 3", lambda n: 0 <= n.value <= 3)
    )
    is_data = Attr(IntegerAttr, key="isDataCache", type=i1, cases=("instr", "data"))
