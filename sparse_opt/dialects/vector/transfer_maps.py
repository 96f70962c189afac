"""How a transfer's vector lies in its memref or tensor."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.ir import (
    AffineDim,
    AffineMap,
    ArrayAttr,
    ShapedType,
    Type,
    VectorType,
    bit_width,
    bool_attr,
    i1,
    index,
)
from sparse_opt.ir.elements import NUMERIC_TYPES


def transfer_rank(base: ShapedType, vector: VectorType) -> int:
    """How many of the vector's dimensions run along the base, rather than inside an element."""
    return vector.rank - (base.element.rank if isinstance(base.element, VectorType) else 0)


def minor_identity(base: ShapedType, vector: VectorType) -> AffineMap | None:
    """The default map, onto the last dimensions; None if the base has too few."""
    rank = transfer_rank(base, vector)
    if not 0 <= rank <= base.rank:
        return None
    return AffineMap.projection(base.rank, range(base.rank - rank, base.rank))


def masked_dimensions(permutation: AffineMap) -> list[int]:
    """The vector dimension behind each of the mask's, which are in the order of the base."""
    along = [(e.position, n) for n, e in enumerate(permutation.results) if isinstance(e, AffineDim)]
    return [n for _, n in sorted(along)]


def transfer_mask_type(vector: VectorType, permutation: AffineMap) -> VectorType:
    dims = [n for n in masked_dimensions(permutation) if n < vector.rank]
    shape = tuple(vector.shape[n] for n in dims) or (1,)
    return VectorType(shape, i1, tuple(vector.scalable[n] for n in dims))


def in_bounds_attr(flags: Iterable[bool]) -> ArrayAttr:
    return ArrayAttr(tuple(map(bool_attr, flags)))


def lane_bits(element: Type) -> int:
    """A lane that is no number is a pointer."""
    return bit_width(element if isinstance(element, NUMERIC_TYPES) else index)
