"""Products of vectors, and reductions along some of their dimensions."""

from __future__ import annotations

from typing import cast

from sparse_opt.dialects.shaped.iterators import read_iterator_types
from sparse_opt.dialects.vector.attributes import ADD, CombiningKind, IteratorType, verify_kind
from sparse_opt.dialects.vector.geometry import dimensions
from sparse_opt.ir import (
    AffineMap,
    ArrayAttr,
    Attr,
    DenseArrayAttr,
    IntegerAttr,
    Malformed,
    Op,
    Operand,
    OptionalOperand,
    Result,
    StringAttr,
    Type,
    VectorType,
    element_type,
    i1,
)
from sparse_opt.ir.constraints import VECTOR, derived
from sparse_opt.ir.traits import PURE
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Tree

Size = tuple[int, bool]
"""Of a dimension, and whether that is scalable."""


def vector_of(sizes: list[Size], element: Type) -> VectorType:
    return VectorType(tuple(n for n, _ in sizes), element, tuple(s for _, s in sizes))


class ContractionOp(Op, name="vector.contract", traits=[PURE]):
    """Combines the products of `lhs` and `rhs` into `acc`, as a linalg op would."""

    maps = Attr(
        ArrayAttr,
        key="indexing_maps",
        where=("a list of affine maps", lambda a: all(isinstance(m, AffineMap) for m in a)),
    )
    iterators = Attr(
        ArrayAttr,
        key="iterator_types",
        where=("a list of iterators", lambda a: all(isinstance(i, IteratorType) for i in a)),
    )
    kind = Attr(CombiningKind, default=ADD)
    lhs = Operand(VECTOR)
    rhs = Operand(VECTOR)
    acc = Operand()
    output = Result(type="acc")

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return cast("tuple[AffineMap, ...]", self.maps.items)

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return tuple(kind.value for kind in self.iterators if isinstance(kind, IteratorType))

    @property
    def loop_sizes(self) -> list[Size]:
        found: dict[int, Size] = {}
        for operand, map in zip(self.operands, self.indexing_maps, strict=True):
            for loop, size in zip(map.positions or (), dimensions(operand.type), strict=True):
                if found.setdefault(loop, size)[0] != size[0]:
                    raise self.error(f"has operands that disagree on the size of loop {loop}")
        return [found[loop] for loop in sorted(found)]

    @property
    def mask_type(self) -> VectorType:
        return vector_of(self.loop_sizes, i1)

    def verify_signature(self) -> None:
        maps, loops = self.indexing_maps, self.iterator_types
        if len(maps) != 3:
            raise self.error(f"needs an indexing map for each of its 3 operands, not {len(maps)}")
        for n, (operand, map) in enumerate(zip(self.operands, maps, strict=True)):
            rank = len(dimensions(operand.type))
            if not map.is_projected_permutation or map.dim_count != len(loops):
                raise self.error(f"needs indexing map #{n} to pick among {len(loops)} loops")
            if len(map.results) != rank:
                raise self.error(f"needs {rank} results in indexing map #{n}, for {operand.type}")
        left, right, kept = (set(map.positions or ()) for map in maps)
        reduced = {n for n, kind in enumerate(loops) if kind == "reduction"}
        if len(left | right) != len(loops):
            raise self.error("has a loop that runs over neither of its factors")
        if not reduced & left & right:
            raise self.error("needs a reduction that runs over both of its factors")
        if (left & right) - reduced - kept or (left & right & reduced & kept):
            raise self.error("must keep the parallel loops in its result, and no reduction")
        if len(self.loop_sizes) != len(kept | reduced):
            raise self.error("has a parallel loop that does not run over its result")
        if element_type(self.lhs.type) is not element_type(self.rhs.type):
            raise self.error("needs one element type for both of its factors")
        verify_kind(self, self.kind, element_type(self.acc.type))


class Contraction(Form, of=[ContractionOp]):
    rule = "_vector_contract"

    def read(self, r: Reader, kind: type[Op], leading: Dictionary, *parts: Tree) -> Op:
        attributes = {**(leading or {}), **(parts[3] or {})}
        read_iterator_types(attributes, IteratorType)
        operands = r.values(parts[:3], parts[4:])
        return kind.create(operands, results=parts[-1:], attributes=attributes)

    def write(self, p: Printer, op: ContractionOp) -> None:
        leading = {key: op.attributes[key] for key in op.declared.attributes}
        leading["iterator_types"] = ArrayAttr(tuple(map(StringAttr, op.iterator_types)))
        p.write(f"{p.dictionary(leading)} {p.names(op.operands)}{p.attributes(op, *leading)}")
        p.write(f" : {p.types(op.operands[:2])} into {p(op.output.type)}")


def _outer_type(lhs: Type, rhs: Type) -> VectorType:
    return vector_of(dimensions(lhs) + dimensions(rhs), element_type(lhs))


class OuterProductOp(Op, name="vector.outerproduct", traits=[PURE]):
    """`rhs` may be a scalar."""

    kind = Attr(CombiningKind, default=ADD)
    lhs = Operand(VECTOR)
    rhs = Operand()
    acc = OptionalOperand(type="output")
    output = Result(VECTOR, type=derived(_outer_type, "lhs", "rhs"))

    @property
    def mask_type(self) -> VectorType:
        return self.output.typed(VectorType).replace(element=i1)

    def verify_signature(self) -> None:
        lhs, rhs = self.lhs.typed(VectorType), self.rhs.type
        if lhs.rank != 1 or (isinstance(rhs, VectorType) and rhs.rank != 1):
            raise self.error("multiplies a vector of rank 1 by another, or by a scalar")
        if lhs.element is not element_type(rhs):
            raise self.error("needs one element type for both of its factors")
        if isinstance(rhs, VectorType) and lhs.scalable > rhs.scalable:
            raise self.error("needs its second factor to be scalable if its first is")
        verify_kind(self, self.kind, lhs.element)


class OuterProduct(Form, of=[OuterProductOp]):
    rule = 'VALUE "," VALUE ["," VALUE] [DICTIONARY] ":" TYPE "," TYPE'

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        lhs, rhs, acc, attributes, *types = parts
        if not isinstance(types[0], VectorType):
            raise Malformed(f"expected a vector, but found {types[0]}")
        type = _outer_type(*types)
        operands = r.values([lhs, rhs], types) + r.values([acc] if acc else [], type)
        return kind.create(operands, results=[type], attributes=attributes)

    def write(self, p: Printer, op: OuterProductOp) -> None:
        attributes = p.dictionary(op.attributes) if op.acc else ""
        p.write(f" {p.names(op.operands)}{attributes} : {p.types(op.operands[:2])}")


class MultiDimReductionOp(Op, name="vector.multi_reduction", traits=[PURE]):
    syntax = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($dest)"
    )
    kind = Attr(CombiningKind)
    reduction_dims = Attr(DenseArrayAttr)
    source = Operand(VECTOR)
    acc = Operand(type="dest")
    dest = Result()

    @property
    def mask_type(self) -> VectorType:
        return self.source.typed(VectorType).replace(element=i1)

    def verify_signature(self) -> None:
        source, dims = self.source.typed(VectorType), self.reduction_dims.values
        if not all(0 <= dim < source.rank for dim in dims):
            raise self.error(f"reduces a dimension that {source} does not have")
        kept = [size for dim, size in enumerate(dimensions(source)) if dim not in dims]
        wanted = vector_of(kept, source.element) if kept else source.element
        if self.dest.type is not wanted:
            raise self.error(f"must give {wanted}, not {self.dest.type}")


class ScanOp(Op, name="vector.scan", traits=[PURE]):
    """The running reductions along one dimension, and the last of them."""

    syntax = (
        "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
    )
    kind = Attr(CombiningKind)
    reduction_dim = Attr(IntegerAttr)
    inclusive = Attr(IntegerAttr, where=("true or false", lambda flag: flag.type is i1))
    source = Operand(VECTOR)
    initial_value = Operand(VECTOR)
    dest = Result(VECTOR, type="source", hint="dest")
    accumulated_value = Result(VECTOR, type="initial_value", hint="accumulated_value")

    def verify_signature(self) -> None:
        source, dim = self.source.typed(VectorType), self.reduction_dim.value
        if not 0 <= dim < source.rank:
            raise self.error(f"runs along dimension {dim}, which {source} does not have")
        sizes = dimensions(source)
        wanted = vector_of(sizes[:dim] + sizes[dim + 1 :], source.element)
        if self.initial_value.typed(VectorType).replace(scalable=wanted.scalable) is not wanted:
            raise self.error(f"must start from {wanted}, not {self.initial_value.type}")
        verify_kind(self, self.kind, source.element)
