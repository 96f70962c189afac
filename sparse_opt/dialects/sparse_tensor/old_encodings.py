"""Translates the encodings of old tutorials, so that the error can show today's spelling."""

from __future__ import annotations

import re
from collections.abc import Mapping

from sparse_opt.formats import DimSlice, Encoding, LevelType
from sparse_opt.formats.level_type import LEVEL_TYPES, LooseCompressed, Structured
from sparse_opt.ir import AffineMap, ArrayAttr, Attribute, IntegerAttr, StringAttr

_LEVEL_KEYS = ("dimLevelType", "lvlTypes")
_MAP_KEYS = ("higherOrdering", "dimOrdering", "dimToLvl")
_POS_WIDTH_KEYS = ("pointerBitWidth", "posWidth")
_CRD_WIDTH_KEYS = ("indexBitWidth", "crdWidth")

OLD_KEYS = (*_LEVEL_KEYS, *_MAP_KEYS, "pointerBitWidth", "indexBitWidth")

_LEVEL_NAME = re.compile(r"(.*?)([-_]nu)?([-_]no)?")
_LEVELS = {
    **{keyword: kind() for keyword, kind in LEVEL_TYPES.items() if not kind.size_names},
    "compressed-hi": LooseCompressed(),
    "compressed_hi": LooseCompressed(),
    "compressed24": Structured(sizes=(2, 4)),
}


def modernize(settings: Mapping[str, Attribute], slices: tuple[DimSlice, ...]) -> Encoding | None:
    """The encoding that the old keys and values describe; None if they make no sense."""
    names = next((settings[key] for key in _LEVEL_KEYS if key in settings), None)
    if not isinstance(names, ArrayAttr):
        return None
    lvl_types = tuple(filter(None, map(_level_type, names)))
    dim_to_lvl = _map(settings, len(lvl_types))
    if not lvl_types or len(lvl_types) != len(names.items) or dim_to_lvl is None:
        return None
    widths = _width(settings, _POS_WIDTH_KEYS), _width(settings, _CRD_WIDTH_KEYS)
    return Encoding(lvl_types, dim_to_lvl, *widths, dim_slices=slices)


def _level_type(name: Attribute) -> LevelType | None:
    parts = _LEVEL_NAME.fullmatch(name.value) if isinstance(name, StringAttr) else None
    if parts is None or parts[1] not in _LEVELS:
        return None
    return _LEVELS[parts[1]].replace(unique=not parts[2], ordered=not parts[3])


def _map(settings: Mapping[str, Attribute], lvl_rank: int) -> AffineMap | None:
    composed = AffineMap.identity(lvl_rank)
    for step in (settings[key] for key in reversed(_MAP_KEYS) if key in settings):
        if not isinstance(step, AffineMap) or len(step.results) != composed.dim_count:
            return None
        composed = composed.compose(step)
    return composed


def _width(settings: Mapping[str, Attribute], keys: tuple[str, ...]) -> int:
    given = (settings.get(key) for key in keys)
    return next((width.value for width in given if isinstance(width, IntegerAttr)), 0)
