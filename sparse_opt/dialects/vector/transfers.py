"""Moving n-dimensional vectors to and from memrefs and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparse_opt.dialects.vector.memory import MASK, check_subscripts
from sparse_opt.dialects.vector.transfer_maps import (
    lane_bits,
    transfer_mask_type,
    transfer_rank,
)
from sparse_opt.ir import (
    FALSE,
    TRUE,
    AffineConstant,
    AffineDim,
    AffineMap,
    ArrayAttr,
    Attr,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    OptionalResult,
    Result,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    element_type,
)
from sparse_opt.ir.constraints import INDEX, MEMREF, TENSOR, VECTOR
from sparse_opt.ir.effects import READ, WRITE, Effect


def _row_bits(type: Type) -> int:
    lanes = type.shape[-1] if isinstance(type, VectorType) and type.rank else 1
    return max(lanes * lane_bits(element_type(type)), 1)


class TransferOp(Op):
    permutation_map = Attr(AffineMap)
    in_bounds = Attr(
        ArrayAttr, where=("a list of booleans", lambda a: all(b in (TRUE, FALSE) for b in a))
    )
    if TYPE_CHECKING:
        base = Operand()
        indices = Operands()
        mask = OptionalOperand()

    @property
    def base_type(self) -> ShapedType:
        return self.base.typed(ShapedType)

    @property
    def vector_type(self) -> VectorType:
        raise NotImplementedError

    @property
    def mask_type(self) -> VectorType:
        return transfer_mask_type(self.vector_type, self.permutation_map)

    @property
    def bounded(self) -> list[bool]:
        """For each dimension of the vector, whether it is known to stay inside the base."""
        return [flag is TRUE for flag in self.in_bounds]

    @property
    def reinterprets(self) -> bool:
        """Whether the vector takes the bits of the base for other elements."""
        return element_type(self.base_type.element) is not self.vector_type.element

    @property
    def on_tensor(self) -> bool:
        return isinstance(self.base.type, TensorType)

    def is_speculatable(self) -> bool:
        return self.on_tensor

    def verify_signature(self) -> None:
        base, vector, permutation = self.base_type, self.vector_type, self.permutation_map
        check_subscripts(self, self.base, self.indices)
        if self.reinterprets and _row_bits(vector) % _row_bits(base.element):
            raise self.error(f"cannot make a row of {vector} from whole elements of {base}")
        rank = transfer_rank(base, vector)
        inputs = permutation.dim_count, permutation.symbol_count
        if inputs != (base.rank, 0) or len(permutation.results) != rank:
            raise self.error(f"needs a permutation_map from {base.rank} dimensions to {rank}")
        along = [e for e in permutation.results if e is not AffineConstant(0)]
        if len(set(along)) < len(along) or not all(isinstance(e, AffineDim) for e in along):
            raise self.error("needs distinct dimensions, or 0, as its permutation_map's results")
        if len(self.bounded) != rank:
            raise self.error(f"needs {rank} flags in 'in_bounds', not {len(self.bounded)}")
        if self.mask and self.mask.type is not (mask := transfer_mask_type(vector, permutation)):
            raise self.error(f"needs a mask of type {mask}, not {self.mask.type}")


class TransferReadOp(TransferOp, name="vector.transfer_read"):
    base = Operand(MEMREF | TENSOR)
    indices = Operands(INDEX)
    padding = Operand()
    mask = OptionalOperand(MASK)
    vector = Result(VECTOR)

    @property
    def vector_type(self) -> VectorType:
        return self.vector.typed(VectorType)

    def verify_signature(self) -> None:
        super().verify_signature()
        if self.padding.type is not self.base_type.element:
            raise self.error(f"must pad with {self.base_type.element}, not {self.padding.type}")

    def effects(self) -> Sequence[Effect]:
        return () if self.on_tensor else [Effect(READ, self.base)]


class TransferWriteOp(TransferOp, name="vector.transfer_write"):
    value_to_store = Operand(VECTOR)
    base = Operand(MEMREF | TENSOR)
    indices = Operands(INDEX)
    mask = OptionalOperand(MASK)
    output = OptionalResult(TENSOR)

    @property
    def vector_type(self) -> VectorType:
        return self.value_to_store.typed(VectorType)

    def verify_signature(self) -> None:
        super().verify_signature()
        if self.permutation_map.positions is None:
            raise self.error("cannot broadcast; use only dimensions in its permutation_map")
        if self.result_types != [self.base.type] * self.on_tensor:
            raise self.error("gives the tensor that it writes to, and nothing for a memref")

    def effects(self) -> Sequence[Effect]:
        return () if self.on_tensor else [Effect(WRITE, self.base)]
