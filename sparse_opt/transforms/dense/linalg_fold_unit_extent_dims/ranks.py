"""The two ways to drop dimensions of size 1 from a value, and to bring them back."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import memref, tensor
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.dialects.shaped.slices import Box, kept_dims
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, ShapedType, TensorType, Value


def groups_from(kept: Sequence[int], rank: int) -> list[range]:
    """Each dropped dimension joins the kept one before it, or else the first."""
    starts = [0, *kept[1:]] if kept else []
    return [range(*span) for span in zip(starts, [*starts[1:], rank], strict=False)]


def restored_sizes(b: Builder, narrow: Value, kept: Sequence[int], rank: int) -> list[Mixed]:
    sizes = dict(zip(kept, tensor.mixed_sizes(b, narrow), strict=True))
    return [sizes.get(dim, 1) for dim in range(rank)]


class ByReshapes:
    def drop(self, b: Builder, value: Value, kept: Sequence[int]) -> Value:
        groups = groups_from(kept, value.typed(ShapedType).rank)
        dialect = memref if isinstance(value.type, MemRefType) else tensor
        collapsed: Value = dialect.collapse_shape(b, value, groups)
        return collapsed

    def restore(
        self, b: Builder, narrow: Value, kept: Sequence[int], type: TensorType, dest: Value | None
    ) -> Value:
        """`dest`, if any, is a tensor of that type that may be overwritten."""
        sizes = restored_sizes(b, narrow, kept, type.rank)
        return tensor.expand_shape(b, narrow, groups_from(kept, type.rank), sizes, type)


def _whole(b: Builder, value: Value) -> Box:
    dialect, shape = memref if isinstance(value.type, MemRefType) else tensor, _shape(value)
    sizes = [b.folded(dialect.dim(b, value, d)) if n == DYNAMIC else n for d, n in enumerate(shape)]
    return Box([0] * len(shape), sizes, [1] * len(shape))


def _shape(value: Value) -> tuple[int, ...]:
    return value.typed(ShapedType).shape


class BySlices(ByReshapes):
    def drop(self, b: Builder, value: Value, kept: Sequence[int]) -> Value:
        box, shape = _whole(b, value), tuple(_shape(value)[dim] for dim in kept)
        if isinstance(value.type, MemRefType):
            type = memref.subview_type(value.type, box, kept_dims(_shape(value), shape))
            return memref.subview(b, value, *box, type)
        return tensor.extract_slice(b, value, *box, value.type.replace(shape=shape))

    def restore(
        self, b: Builder, narrow: Value, kept: Sequence[int], type: TensorType, dest: Value | None
    ) -> Value:
        if dest is None:
            sizes = restored_sizes(b, narrow, kept, type.rank)
            dest = tensor.empty(b, type, [size for size in sizes if isinstance(size, Value)])
        return b.folded(tensor.insert_slice(b, narrow, dest, *_whole(b, dest)))
