"""Prints a vector in loops over its elements."""

from __future__ import annotations

import math
from functools import partial, reduce

from sparse_opt.dialects import arith, scf, vector
from sparse_opt.ir import Builder, IntegerType, Value, VectorType, with_element
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.convert_vector_to_scf.transfer import outer_bounds


@pattern(vector.PrintOp)
def print_elements(op: vector.PrintOp, b: Rewriter) -> Outcome:
    type = op.source.type if op.source else None
    if not (op.source and isinstance(type, VectorType)) or (type.rank > 1 and any(type.scalable)):
        return NoMatch("there is no vector whose elements can be counted through")
    flat = _in_whole_bytes(b, op.source)
    if type.rank > 1:
        row = VectorType((type.element_count,), flat.typed(VectorType).element)
        flat = b.value(vector.ShapeCastOp, flat, type=row)
    _print_nested(b, flat, type, [])
    vector.print_(b, None, op.punctuation.value)
    return b.erase(op)


def _in_whole_bytes(b: Builder, value: Value) -> Value:
    """LLVM miscompiles the extraction of integers of odd widths at a varying position."""
    element = value.typed(VectorType).element
    if not isinstance(element, IntegerType):
        return value
    width = 1 << (max(8, element.width) - 1).bit_length()
    like = partial(with_element, value.type)
    value = b.value(vector.BitCastOp, value, type=like(IntegerType(element.width)))
    if width != element.width:
        extend = arith.extui if element.width == 1 or element.sign == "u" else arith.extsi
        value = extend(b, value, like(IntegerType(width)))
    return b.value(vector.BitCastOp, value, type=like(element.replace(width=width)))


def _print_nested(b: Builder, flat: Value, type: VectorType, position: list[Value]) -> None:
    shape, depth = type.shape or (1,), len(position)
    if depth == len(shape):
        terms = (
            arith.muli(b, arith.index_constant(b, math.prod(shape[dim + 1 :])), position[dim])
            for dim in reversed(range(depth))
        )
        place = reduce(partial(arith.addi, b), terms)
        vector.print_(b, vector.extract(b, flat, [place] if type.rank else []), "no_punctuation")
        return
    lower, upper, step = outer_bounds(b, shape[depth])
    if any(type.scalable):
        upper = arith.muli(b, upper, vector.vscale(b))
    last = arith.subi(b, upper, step)
    vector.print_(b, None, "open")
    with scf.for_(b, lower, upper, step) as loop:
        _print_nested(b, flat, type, [*position, loop.index])
        with scf.if_(b, arith.cmpi(b, "ult", loop.index, last)):
            vector.print_(b, None, "comma")
    vector.print_(b, None, "close")
