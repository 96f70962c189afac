"""Keeps positions and coordinates right in integer types that may be too narrow for them."""

from __future__ import annotations

from math import inf, prod
from typing import Protocol

from sparse_opt.dialects import arith
from sparse_opt.formats import FieldKind, Levels, StorageField, storage_fields
from sparse_opt.ir import DYNAMIC, Builder, Value, i64, index
from sparse_opt.storage.checking import require

_CHECKED_WIDTHS = (8, 16)
"""Each entry is held to these as it is stored. Wider arrays get one check, when they are full."""
_WIDE = 32


class Measured(Protocol):
    """A tensor whose sizes can be asked for, in code that `b` builds."""

    @property
    def b(self) -> Builder: ...
    @property
    def levels(self) -> Levels: ...
    def lvl_size(self, level: int) -> Value: ...
    def entry_count(self, level: int) -> Value: ...


def _width(levels: Levels, kind: FieldKind) -> int:
    encoding = levels.encoding
    return (encoding.pos_width if kind is FieldKind.POSITIONS else encoding.crd_width) or i64.width


def _largest(levels: Levels, kind: FieldKind, level: int) -> float:
    """An upper bound on what an array of a level holds."""
    sizes = [inf if size == DYNAMIC else max(size, 1) for size in levels.lvl_shape]
    if kind is FieldKind.COORDINATES:
        return sizes[level] - 1
    unique = all(lvl_type.unique for lvl_type in levels.lvl_types[: level + 1])
    return prod(sizes[: level + 1]) if unique else inf


def to_index(b: Builder, value: Value, levels: Levels, kind: FieldKind, level: int) -> Value:
    """`arith.index_cast` extends the sign, so it serves only where the top bit stays clear."""
    width = _width(levels, kind)
    if width == i64.width or _largest(levels, kind, level) < 1 << (width - 1):
        return arith.cast(b, value, index)
    return arith.index_castui(b, value, index)


def _may_wrap(levels: Levels, kind: FieldKind, level: int) -> bool:
    width = _width(levels, kind)
    return width in _CHECKED_WIDTHS and _largest(levels, kind, level) >= 1 << width


def any_may_wrap(levels: Levels) -> bool:
    """Whether filling a tensor of this type needs checks."""
    fields = storage_fields(levels.encoding)
    return any(
        _may_wrap(levels, kind, member)
        for kind, level, stride in fields
        if level is not None
        for member in range(level, level + stride)
    )


def check_fits(b: Builder, value: Value, levels: Levels, kind: FieldKind, level: int) -> None:
    """Stops the program, rather than let an index wrap around in an array of the level."""
    if _may_wrap(levels, kind, level):
        _assert_below(b, value, "ult", _width(levels, kind), kind, level)


def _assert_below(
    b: Builder, value: Value, predicate: str, width: int, kind: FieldKind, level: int
) -> None:
    option = "posWidth" if kind is FieldKind.POSITIONS else "crdWidth"
    fits = arith.cmpi(b, predicate, value, arith.index_constant(b, 1 << width))
    require(b, fits, f"the {kind.value} of level {level} do not fit {option} = {width}")


def check_filled(tensor: Measured, target: Levels) -> None:
    """Checks that the 32-bit arrays of `target` can hold the sizes and entries of `tensor`."""

    def may_wrap(kind: FieldKind, level: int) -> bool:
        return _width(target, kind) == _WIDE and _largest(target, kind, level) >= 1 << _WIDE

    b = tensor.b
    for level, lvl_type in enumerate(target.lvl_types):
        if lvl_type.is_sparse and may_wrap(FieldKind.COORDINATES, level):
            _assert_below(b, tensor.lvl_size(level), "ule", _WIDE, FieldKind.COORDINATES, level)
        if lvl_type.has_positions and may_wrap(FieldKind.POSITIONS, level):
            _assert_below(b, tensor.entry_count(level), "ult", _WIDE, FieldKind.POSITIONS, level)


def check_count_fits(tensor: Measured, target: Levels, level: int) -> None:
    """Checks that the positions of `target` can count the entries of a level of `tensor`."""
    if _may_wrap(target, FieldKind.POSITIONS, level):
        check_fits(tensor.b, tensor.entry_count(level), target, FieldKind.POSITIONS, level)


def check_level_fits(tensor: Measured, target: Levels, level: int) -> None:
    """Checks that `target` can hold any coordinate of a level of `tensor`."""
    if _may_wrap(target, FieldKind.COORDINATES, level):
        b, one = tensor.b, arith.index_constant(tensor.b, 1)
        last = arith.subi(b, arith.maxui(b, tensor.lvl_size(level), one), one)
        check_fits(b, last, target, FieldKind.COORDINATES, level)


def check_narrowing(tensor: Measured, target: Levels, field: StorageField) -> None:
    """Checks that an array of positions or coordinates fits the width that `target` gives it."""
    kind, level, stride = field
    if level is None or _width(target, kind) >= _width(tensor.levels, kind):
        return
    if kind is FieldKind.COORDINATES:
        for member in range(level, level + stride):
            check_level_fits(tensor, target, member)
    else:
        check_count_fits(tensor, target, level)
