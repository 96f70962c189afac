"""The encodings that the sparse library has a format for."""

from __future__ import annotations

from enum import Enum

from sparse_opt.formats import Encoding, encoding_of
from sparse_opt.formats.level_map import DimPart, dim_part
from sparse_opt.formats.level_type import COMPRESSED, DENSE, Structured, coo_levels
from sparse_opt.ir import Type


class Format(Enum):
    COO = "COO"
    CSR = "CSR"
    CSC = "CSC"
    BSR = "BSR with square blocks, all by rows"
    TWO_OF_FOUR = "2:4 along the rows"


_ROW, _COLUMN = DimPart(0), DimPart(1)


def block_size(encoding: Encoding) -> int:
    part = dim_part(encoding.dim_to_lvl.results[-1])
    return part.block if part else 1


def format_of(type: Type) -> Format | None:
    encoding = encoding_of(type)
    if encoding is None or encoding.is_slice or encoding.dim_rank != 2:
        return None
    parts, size = tuple(map(dim_part, encoding.dim_to_lvl.results)), block_size(encoding)
    levels = tuple(level.replace(soa=False) for level in encoding.lvl_types)
    (row_block, column_block), (row, column) = (
        [DimPart(dim, kind, size) for dim in (0, 1)] for kind in ("floordiv", "mod")
    )
    if levels == coo_levels(2) and parts == (_ROW, _COLUMN):
        return Format.COO
    if levels == (DENSE, COMPRESSED) and size == 1:
        return Format.CSR if parts == (_ROW, _COLUMN) else Format.CSC
    if levels == (DENSE, COMPRESSED, DENSE, DENSE) and size > 1:
        return Format.BSR if parts == (row_block, column_block, row, column) else None
    if isinstance(levels[-1], Structured) and parts == (_ROW, column_block, column):
        return Format.TWO_OF_FOUR if _implies_two_of_four(*levels[-1].sizes) else None
    return None


def _implies_two_of_four(n: int, m: int) -> bool:
    return (m % 4 == 0 and n <= 2) or (m == 2 and n <= 1)
