"""The elements of a constant, in the one form that the llvm dialect is given."""

from __future__ import annotations

from sparse_opt.ir import (
    Attribute,
    DenseElementsAttr,
    IntegerType,
    Op,
    ShapedType,
    SparseElementsAttr,
)
from sparse_opt.ir.attributes import wrap_integer
from sparse_opt.ir.resources import inlined
from sparse_opt.lowering.types import ConflictError


def spelled_out(constant: Attribute, user: Op, type: ShapedType) -> DenseElementsAttr:
    """As a constant of `type`, which has as many elements."""
    constant = inlined(constant, user)
    if isinstance(constant, SparseElementsAttr):
        constant = constant.to_dense()
    if not isinstance(constant, DenseElementsAttr):
        raise ConflictError(f"needs the elements of {constant}, which the file does not hold")
    raws, element = constant.raws, type.element
    if isinstance(element, IntegerType) and element is not constant.type.element:
        raws = tuple([wrap_integer(raw, element) for raw in raws])
    return DenseElementsAttr(type, raws)
