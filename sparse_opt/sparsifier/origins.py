"""What the op that made a tensor tells about it."""

from __future__ import annotations

from sparse_opt.algebra.expression import Number, constant_number
from sparse_opt.dialects import bufferization, func, linalg, tensor
from sparse_opt.formats import encoding_of, levels_of
from sparse_opt.ir import DenseElementsAttr, Value

BLIND_USERS = (func.ReturnOp, tensor.DimOp, tensor.ExtractOp, bufferization.DeallocTensorOp)
"""Those for which a stored zero is as good as none."""


def is_fresh(value: Value) -> bool:
    """Whether a tensor was just made, and holds nothing."""
    op = value.op
    return isinstance(op, tensor.EmptyOp) or (
        isinstance(op, bufferization.AllocTensorOp) and op.copy is None
    )


def _only_number(value: Value) -> Number | None:
    """The constant that all elements of a tensor are, if that is known."""
    if fill := value.defined_by(linalg.FillOp):
        return constant_number(fill.inputs[0].constant)
    constant = value.constant
    if not isinstance(constant, DenseElementsAttr) or not constant.is_splat:
        return None
    return constant_number(constant.element(0))


def is_all_zero(value: Value) -> bool:
    return _only_number(value) == 0


def holds_only(value: Value, element: Value) -> bool:
    """Whether nothing is lost by taking each element of a tensor to be `element`."""
    number, fill = _only_number(value), value.defined_by(linalg.FillOp)
    read = element.defined_by(tensor.ExtractOp)
    return (
        is_fresh(value)
        or (fill is not None and fill.inputs[0] is element)
        or (read is not None and read.tensor is value and not read.indices)
        or (number is not None and number == constant_number(element.constant))
    )


def uncut(value: Value) -> Value | None:
    """The tensor whose storage a slice shares, if it can be seen; any other tensor itself."""
    while (encoding := encoding_of(value.type)) and encoding.is_slice:
        cut = value.defined_by(tensor.ExtractSliceOp)
        if cut is None:
            return None
        value = cut.source
    return value


def zero_padding(value: Value) -> tensor.PadOp | None:
    """The op that makes `value` by putting zeros around a sparse tensor with the same levels."""
    pad, encoding = value.defined_by(tensor.PadOp), encoding_of(value.type)
    if pad is None or encoding is None or encoding is not encoding_of(pad.source.type):
        return None
    if not encoding.is_identity or encoding.is_slice or levels_of(value).batch_rank:
        return None
    filler = pad.padding_value
    return pad if filler is not None and constant_number(filler.constant) == 0 else None
