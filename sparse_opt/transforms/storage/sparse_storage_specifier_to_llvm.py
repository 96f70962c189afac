"""The sparse-storage-specifier-to-llvm pass.

A specifier becomes a struct of arrays of i64:

    0  the size of each level
    1  the used size of each array of the storage
    2  the offset of each level, for a slice
    3  the stride of each level, for a slice
"""

from __future__ import annotations

from sparse_opt.dialects import arith, llvm
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.structural import STRUCTURAL_PATTERNS
from sparse_opt.formats import field_index, has_field, storage_fields
from sparse_opt.ir import Op, Type, i64, index
from sparse_opt.passes import Pass
from sparse_opt.rewrite import (
    ConversionRewriter,
    Legality,
    Outcome,
    TypeConverter,
    convert_ops,
    pattern,
    retype,
)
from sparse_opt.storage.descriptor import SIZE_KINDS

_USED_SIZES = 1
_PER_LEVEL = {st.LVL_SIZE: 0, st.DIM_OFFSET: 2, st.DIM_STRIDE: 3}
_ARRAY_KINDS = {size: array for array, size in SIZE_KINDS.items()}
_NEVER_FOLDED = ("arith.", "llvm.", "func.", "scf.", "builtin.")


def _struct_type(type: Type) -> Type | None:
    if not isinstance(type, st.StorageSpecifierType):
        return None
    encoding = type.encoding
    lengths = [encoding.lvl_rank, len(storage_fields(encoding))]
    if encoding.is_slice:
        lengths += [encoding.lvl_rank] * 2
    return llvm.StructType(tuple(llvm.ArrayType(n, i64) for n in lengths))


def _position(op: st.SpecifierFieldOp) -> tuple[int, int]:
    kind, level = op.specifier_kind, op.level.value if op.level else None
    if kind in _PER_LEVEL and level is not None:
        return _PER_LEVEL[kind], level
    encoding, array = op.specifier.typed(st.StorageSpecifierType).encoding, _ARRAY_KINDS[kind]
    if not has_field(encoding, array, level):
        raise op.error(f"names the {array.value} of level {level}, which has none")
    return _USED_SIZES, field_index(encoding, array, level)


@pattern(st.StorageSpecifierInitOp)
def convert_init(op: st.StorageSpecifierInitOp, b: ConversionRewriter) -> Outcome:
    struct = llvm.poison(b, b.types.one(op.specifier.type))
    if op.source:
        sizes = llvm.extractvalue(b, b.converted_one(op.source), [_USED_SIZES])
        if sizes.type is not llvm.member_type(struct.type, [_USED_SIZES]):
            raise op.error("needs a source with the same arrays as its result")
        return b.replace(op, llvm.insertvalue(b, struct, sizes, [_USED_SIZES]))
    zero = arith.zero(b, i64)
    for slot in range(len(storage_fields(op.specifier.typed(st.StorageSpecifierType).encoding))):
        struct = llvm.insertvalue(b, struct, zero, [_USED_SIZES, slot])
    return b.replace(op, struct)


@pattern(st.GetStorageSpecifierOp)
def convert_get(op: st.GetStorageSpecifierOp, b: ConversionRewriter) -> Outcome:
    member = llvm.extractvalue(b, b.converted_one(op.specifier), _position(op))
    return b.replace(op, arith.index_cast(b, member, index))


@pattern(st.SetStorageSpecifierOp)
def convert_set(op: st.SetStorageSpecifierOp, b: ConversionRewriter) -> Outcome:
    member = arith.index_cast(b, b.converted_one(op.value), i64)
    return b.replace(op, llvm.insertvalue(b, b.converted_one(op.specifier), member, _position(op)))


def _advice(op: Op) -> str:
    if isinstance(op, st.PushBackOp | st.SortOp):
        return "run --sparse-buffer-rewrite first"
    return "run --sparse-tensor-codegen first"


class SparseStorageSpecifierToLlvm(Pass, anchor="builtin.module", title="StorageSpecifierToLLVM"):
    """Turn storage specifiers into LLVM structs."""

    def run(self, op: Op) -> None:
        types = TypeConverter(_struct_type)

        def legality(op: Op) -> Legality:
            if op.name.startswith("sparse_tensor.") or not types.keeps_types_of(op):
                return Legality.ILLEGAL
            return Legality.LEGAL if op.name.startswith(_NEVER_FOLDED) else Legality.TOLERATED

        select = pattern(arith.SelectOp)(retype)
        patterns = [convert_init, convert_get, convert_set, select, *STRUCTURAL_PATTERNS]
        convert_ops(op, patterns, types, legality=legality, advice=_advice)
