"""The convert-elementwise-to-linalg pass."""

from __future__ import annotations

from sparse_opt.dialects import linalg, tensor
from sparse_opt.dialects.shaped.sizes import dynamic_dims
from sparse_opt.ir import AffineMap, Builder, Op, TensorType, Type, Value, element_type, end_of
from sparse_opt.ir.traits import ELEMENTWISE
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Legality, Outcome, Rewriter, TypeConverter, convert_ops, pattern


class ConvertElementwiseToLinalg(Pass, title="ConvertElementwiseToLinalgPass"):
    """Turn each arith or math op on ranked tensors into a linalg.generic."""

    def run(self, op: Op) -> None:
        convert_ops(op, [_to_generic], TypeConverter(), legality=_legality)


def _legality(op: Op) -> Legality:
    shaped = [type for type in op.operand_types if element_type(type) is not type]
    on_tensors = shaped and all(isinstance(type, TensorType) for type in shaped)
    gives_tensors = all(isinstance(type, TensorType) for type in op.result_types)
    is_wanted = ELEMENTWISE in op.traits and on_tensors and gives_tensors
    return Legality.ILLEGAL if is_wanted else Legality.LEGAL


def _destination(b: Builder, op: Op, type: Type, *, is_fresh: bool) -> Value:
    """An operand of that type, since nothing reads it, or else a new tensor."""
    assert isinstance(type, TensorType)
    tensors = [value for value in op.operands if isinstance(value.type, TensorType)]
    if not is_fresh and (found := next((v for v in tensors if v.type is type), None)):
        return found
    sizes = [b.folded(tensor.dim(b, tensors[0], dim)) for dim in dynamic_dims(type)]
    return tensor.empty(b, type, sizes)


@pattern(Op)
def _to_generic(op: Op, b: Rewriter) -> Outcome:
    return replace_with_generic(op, b, fresh_outputs=False)


def replace_with_generic(op: Op, b: Rewriter, *, fresh_outputs: bool) -> Outcome:
    outputs = [_destination(b, op, type, is_fresh=fresh_outputs) for type in op.result_types]
    rank = outputs[0].typed(TensorType).rank
    maps = [
        AffineMap.projection(rank, range(len(linalg.shape_of(value))))
        for value in (*op.operands, *outputs)
    ]
    generic = linalg.generic(b, op.operands, outputs, maps, [linalg.PARALLEL] * rank)
    with b.at(end_of(generic.body)):
        scalar = op.with_parts(generic.input_arguments, list(map(element_type, op.result_types)))
        linalg.yield_(b, b.insert(scalar).results)
    return b.replace(op, generic)
