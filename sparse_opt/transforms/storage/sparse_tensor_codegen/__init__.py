"""The sparse-tensor-codegen pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.structural import STRUCTURAL_PATTERNS
from sparse_opt.ir import Op, UnregisteredOp
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Legality, TypeConverter, convert_ops
from sparse_opt.storage.advice import pass_to_run_first
from sparse_opt.storage.descriptor import storage_types
from sparse_opt.transforms.storage.sparse_tensor_codegen import (
    conversions,
    creation,
    files,
    insertions,
    queries,
)
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import Context, check_maps

_ON_BUFFERS = (st.PushBackOp, st.SortOp, st.SpecifierFieldOp, st.StorageSpecifierInitOp)
_NEVER_FOLDED = ("arith", "bufferization", "builtin", "complex", "func", "memref", "scf")
_MODULES = (conversions, creation, files, insertions, queries)


def _check_unknown(op: Op, types: TypeConverter) -> None:
    """Nothing tells the arrays of a tensor that an op of an unknown dialect makes."""
    arguments = [a for region in op.regions for block in region.blocks for a in block.arguments]
    for value in (*op.results, *arguments):
        known = [user for user in value.users if not isinstance(user, UnregisteredOp)]
        if known and not types.keeps([value.type]):
            raise op.error(f"is unknown, so '{known[0].name}' cannot get the arrays of its tensor")


@dataclass(frozen=True)
class SparseTensorCodegen(Pass, anchor="builtin.module"):
    """Turn each sparse tensor into its arrays and a specifier, and its ops into code on them."""

    enable_buffer_initialization: bool = option(False, "Fill new arrays with zeros.")
    create_sparse_deallocs: bool = option(True, "Free a tensor's arrays at its dealloc_tensor.")

    def run(self, op: Op) -> None:
        check_maps(op)
        types = TypeConverter(storage_types)

        def legality(op: Op) -> Legality:
            if op.dialect == "sparse_tensor":
                return Legality.LEGAL if isinstance(op, _ON_BUFFERS) else Legality.ILLEGAL
            if isinstance(op, UnregisteredOp):
                _check_unknown(op, types)
                return Legality.LEGAL  # It gets its tensors back through casts.
            if not types.keeps_types_of(op):
                return Legality.ILLEGAL
            return Legality.LEGAL if op.dialect in _NEVER_FOLDED else Legality.TOLERATED

        context = Context(
            op, zeroed=self.enable_buffer_initialization, frees=self.create_sparse_deallocs
        )
        own = [pattern.bind(context) for module in _MODULES for pattern in module.PATTERNS]
        patterns = [*STRUCTURAL_PATTERNS, *own]
        convert_ops(op, patterns, types, legality=legality, advice=pass_to_run_first)
