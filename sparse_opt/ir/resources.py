"""The constants that a file keeps in its resource section."""

from __future__ import annotations

from sparse_opt.ir.core import Op
from sparse_opt.ir.elements import DenseElementsAttr, DenseResourceAttr, unpack_elements
from sparse_opt.ir.spelling import Attribute
from sparse_opt.ir.types import i1

_ALIGNMENT_BYTES = 4
"""A resource starts with its alignment."""


def inlined(constant: Attribute, user: Op) -> Attribute:
    """A `dense_resource` as the elements that the file holds for it; any other constant itself."""
    if not isinstance(constant, DenseResourceAttr):
        return constant
    blob = [user, *user.ancestors()][-1].resources.get(constant.name, "")
    data, type = bytes.fromhex(blob.strip('"')[2:])[_ALIGNMENT_BYTES:], constant.type
    if type.element is i1:
        raws = [byte & 1 for byte in data] if len(data) == type.element_count else None
    else:
        raws = unpack_elements(data, type.element, type.element_count)
    return DenseElementsAttr(type, tuple(raws)) if raws else constant
