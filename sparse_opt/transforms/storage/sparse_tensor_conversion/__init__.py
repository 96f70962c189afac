"""The sparse-tensor-conversion pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import llvm
from sparse_opt.dialects.sparse_tensor import HasRuntimeLibraryOp
from sparse_opt.dialects.structural import STRUCTURAL_PATTERNS
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Legality, TypeConverter, convert_ops
from sparse_opt.storage import abi
from sparse_opt.storage.advice import pass_to_run_first
from sparse_opt.transforms.storage.sparse_tensor_conversion import arrays, creation, insertion
from sparse_opt.transforms.storage.sparse_tensor_conversion.checks import CheckedCalls
from sparse_opt.transforms.storage.sparse_tensor_conversion.sparse_to_sparse import (
    lower_conversions,
)


@dataclass(frozen=True)
class SparseTensorConversion(Pass, anchor="builtin.module", title="SparseTensorConversionPass"):
    """Turn sparse tensors into opaque pointers, and their ops into calls to LLVM's library."""

    s2s_strategy: int = option(
        0,
        "For a convert between sparse tensors: 1 goes through a sorted COO, 2 inserts directly, "
        "and any other number chooses.",
    )
    check_fits: bool = option(
        False, "Stop the program if an index does not fit its width, or a file the blocks."
    )

    def run(self, op: Op) -> None:
        abi.check_supported(op)
        lower_conversions(op, self.s2s_strategy)
        types = TypeConverter(lambda type: llvm.PointerType() if is_sparse(type) else None)

        def legality(op: Op) -> Legality:
            stays = types.keeps_types_of(op) and not isinstance(op, HasRuntimeLibraryOp)
            return Legality.LEGAL if stays else Legality.ILLEGAL

        runtime = CheckedCalls(of_fits=self.check_fits)
        own = (*creation.PATTERNS, *arrays.PATTERNS, *insertion.PATTERNS)
        patterns = [*STRUCTURAL_PATTERNS, *(pattern.bind(runtime) for pattern in own)]
        convert_ops(op, patterns, types, legality=legality, advice=pass_to_run_first)
