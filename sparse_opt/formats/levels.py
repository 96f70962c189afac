"""Any ranked tensor type seen as levels. A plain tensor has a dense level for each dimension."""

from __future__ import annotations

from sparse_opt.formats.encoding import Encoding, encoding_of
from sparse_opt.formats.level_type import DENSE, coo_levels
from sparse_opt.ir import DYNAMIC, AffineMap, MemRefType, StridedLayout, TensorType, Type, Value
from sparse_opt.ir.memos import remembered


class Levels:
    """Get one from `levels_of`."""

    def __init__(self, type: TensorType) -> None:
        self.type = type
        self.element = type.element
        self.has_encoding = encoding_of(type) is not None
        self.encoding = encoding_of(type) or Encoding.of([DENSE] * type.rank)
        """For a plain tensor, an encoding of dense levels."""
        self.lvl_types = self.encoding.lvl_types
        self.dim_to_lvl = self.encoding.dim_to_lvl
        self.dim_rank = type.rank
        self.lvl_rank = self.encoding.lvl_rank
        self.dim_shape = type.shape
        self.lvl_shape = self.encoding.lvl_shape(type.shape)
        self.is_identity = self.encoding.is_identity
        self.is_permutation = self.encoding.is_permutation
        self.pos_type = self.encoding.pos_type
        self.crd_type = self.encoding.crd_type
        self.batch_rank = sum(lvl_type.is_batch for lvl_type in self.lvl_types)

    @property
    def lvl_to_dim(self) -> AffineMap:
        """The inverse map of a tensor that is known to have no symbols in its encoding."""
        inverse = self.encoding.lvl_to_dim
        assert inverse is not None, f"{self.dim_to_lvl} has symbols"
        return inverse

    @property
    def is_all_dense(self) -> bool:
        return all(lvl_type.is_dense for lvl_type in self.lvl_types)

    @property
    def is_rows(self) -> bool:
        """Whether it is stored as CSR or CSC are."""
        return self.lvl_rank == 2 and self.lvl_types[0].is_dense and self.lvl_types[1].has_offsets

    @property
    def is_all_ordered(self) -> bool:
        return all(lvl_type.ordered for lvl_type in self.lvl_types)

    @property
    def repeating_parent(self) -> int | None:
        """The first nonunique level that has more under it than singletons."""
        pairs = enumerate(zip(self.lvl_types, self.lvl_types[1:], strict=False))
        found = (n for n, (own, below) in pairs if not (own.unique or below.is_branchless))
        return next(found, None)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.lvl_shape[: self.batch_rank]

    def is_coo(self, *, unique: bool = True) -> bool:
        """Whether the levels list coordinates; if `unique`, each tuple once."""
        first, *rest = self.lvl_types or (DENSE,)
        is_list = first.has_positions and all(lvl_type.is_branchless for lvl_type in rest)
        return is_list and (not unique or self.lvl_types[-1].unique)

    def region_end(self, level: int) -> int:
        """The first level after `level` that is not a singleton, or else the level rank."""
        later = range(level + 1, self.lvl_rank)
        return next((n for n in later if not self.lvl_types[n].is_branchless), self.lvl_rank)

    def dim_of(self, level: int) -> int:
        """The dimension that a level holds, or holds a part of."""
        return self.dim_to_lvl.results[level].dims[0]

    def lvl_of(self, dim: int) -> int:
        """The first level that holds a dimension, or a part of it."""
        return self.lvl_to_dim.results[dim].dims[0]

    def with_encoding(self, encoding: Encoding | None) -> TensorType:
        return TensorType(self.dim_shape, self.element, encoding)

    @property
    def demapped_type(self) -> TensorType:
        """The type of the same storage whose dimensions are the levels."""
        if self.is_identity:
            return self.type
        return TensorType(self.lvl_shape, self.element, self.encoding.demapped())

    def coo_type(self, *, ordered: bool) -> TensorType:
        """A list of coordinates with this tensor's shape, map and widths."""
        lvl_types = coo_levels(self.lvl_rank, ordered=ordered)
        encoding = self.encoding.replace(lvl_types=lvl_types, dim_slices=())
        return self.with_encoding(encoding.widened_for(self.dim_shape))

    def buffer_type(self, element: Type) -> MemRefType:
        """An array of the storage: one row for each batch."""
        return MemRefType((*self.batch_shape, DYNAMIC), element)

    def coordinates_type(self, level: int) -> MemRefType:
        """The coordinates of one level, which are strided if interleaved with others."""
        buffer = self.buffer_type(self.crd_type)
        if level < self.encoding.aos_coo_start:
            return buffer
        return buffer.replace(layout=StridedLayout((DYNAMIC,) * buffer.rank, DYNAMIC))


_levels_of_type = remembered(Levels)


def has_sparse_level(type: Type) -> bool:
    """Whether `type` is a tensor whose encoding has a level that is not dense."""
    return encoding_of(type) is not None and not levels_of(type).is_all_dense


def levels_of(tensor: Value | Type) -> Levels:
    """The levels of a ranked tensor, or of its type."""
    type = tensor.type if isinstance(tensor, Value) else tensor
    assert isinstance(type, TensorType), f"{type} is not a ranked tensor"
    return _levels_of_type(type)
