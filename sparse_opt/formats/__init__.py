"""Sparse formats as plain values: level types, encodings, and the arrays that they stand for."""

from sparse_opt.formats.encoding import CooRegion, DimSlice, Encoding, encoding_of, is_sparse
from sparse_opt.formats.layout import (
    FieldKind,
    StorageField,
    field_index,
    has_field,
    storage_fields,
)
from sparse_opt.formats.level_map import DimPart, dim_part
from sparse_opt.formats.level_type import BATCH, COMPRESSED, DENSE, SINGLETON, LevelType, coo_levels
from sparse_opt.formats.levels import Levels, has_sparse_level, levels_of
