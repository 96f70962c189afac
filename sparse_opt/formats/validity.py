"""The rules that an encoding, and a tensor that has it, must keep."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparse_opt.formats.level_map import dim_part
from sparse_opt.ir import DYNAMIC, Attribute, FloatAttr, IntegerAttr, Malformed, Type

if TYPE_CHECKING:
    from sparse_opt.formats.encoding import Encoding

WIDTHS = (0, 8, 16, 32, 64)


def check_width(key: str, width: int) -> None:
    if width not in WIDTHS:
        raise Malformed(f"{key} must be 8, 16, 32, 64, or 0 for index, not {width}")


def check_encoding(encoding: Encoding) -> None:
    check_width("posWidth", encoding.pos_width)
    check_width("crdWidth", encoding.crd_width)
    if not encoding.lvl_types:
        raise Malformed("an encoding needs a level, as in map = (i) -> (i : compressed)")
    if any(lvl_type.soa and not lvl_type.is_branchless for lvl_type in encoding.lvl_types):
        raise Malformed("only a singleton level can be soa")
    if encoding.lvl_to_dim is None and not encoding.dim_to_lvl.symbol_count:
        raise Malformed(
            f"the map {encoding.dim_to_lvl.text} cannot be inverted; give each dimension d one "
            "level, or the two levels 'd floordiv c' and then 'd mod c'"
        )
    for level, lvl_type in enumerate(encoding.lvl_types):
        lvl_type.check_place(encoding, level)
    if encoding.is_slice and encoding.dim_rank != encoding.lvl_rank:
        raise Malformed("a slice needs as many levels as dimensions, so it cannot have blocks")


def check_tensor(encoding: Encoding, shape: Sequence[int], element: Type) -> None:
    if len(shape) != encoding.dim_rank:
        raise Malformed(
            f"the tensor has rank {len(shape)}, but its encoding is for rank {encoding.dim_rank}"
        )
    promised = {"explicitVal": encoding.explicit_val, "implicitVal": encoding.implicit_val}
    for key, value in promised.items():
        if value is not None and getattr(value, "type", None) is not element:
            raise Malformed(f"{key} = {value} does not have the element type {element}")
    if encoding.implicit_val is not None and not _is_zero(encoding.implicit_val):
        raise Malformed(f"implicitVal can only be zero, not {encoding.implicit_val}")
    _check_blocks_fit(encoding, shape)
    _check_coordinates_fit(encoding, shape)


def _is_zero(number: Attribute) -> bool:
    if isinstance(number, IntegerAttr | FloatAttr):
        return number.value == 0
    # A complex number, whose class is the complex dialect's.
    return bool(getattr(number, "is_zero", False))


def _check_blocks_fit(encoding: Encoding, shape: Sequence[int]) -> None:
    for part in map(dim_part, encoding.dim_to_lvl.results):
        if part and shape[part.dim] != DYNAMIC and shape[part.dim] % part.block:
            raise Malformed(
                f"dimension {part.dim} has size {shape[part.dim]}, which does not divide into "
                f"blocks of {part.block}; pad the tensor or choose another block size"
            )


def _check_coordinates_fit(encoding: Encoding, shape: Sequence[int]) -> None:
    level = encoding.overflowing_level(shape)
    if level is not None:
        raise Malformed(
            f"level {level} has size {encoding.lvl_shape(shape)[level]}, too large for "
            f"crdWidth = {encoding.crd_width}; choose a wider one"
        )
