"""Reads encodings and slices: see grammar/sparse_tensor.lark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sparse_opt.formats import DimSlice, Encoding, LevelType
from sparse_opt.formats.level_type import LEVEL_TYPES
from sparse_opt.formats.validity import check_width
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Attribute,
    DialectAttribute,
    FloatAttr,
    IntegerAttr,
    Malformed,
)
from sparse_opt.syntax import Token, Tree, reads
from sparse_opt.syntax.affine_reader import declare_inputs, read_affine_expr
from sparse_opt.syntax.attribute_reader import read_size
from sparse_opt.syntax.dialect_symbols import read_keyword

_WIDTHS = {"posWidth": "pos_width", "crdWidth": "crd_width"}
_VALUES = {"explicitVal": "explicit_val", "implicitVal": "implicit_val"}


@reads(DimSlice, "sparse_tensor_slice")
def read_slice(kind: type[DimSlice], numbers: Sequence[int | Token]) -> DimSlice:
    offset, size, stride = map(read_size, numbers)
    for name, number, least in (("offset", offset, 0), ("size", size, 1), ("stride", stride, 1)):
        if number != DYNAMIC and number < least:
            raise Malformed(f"the {name} of a slice must be ? or at least {least}, not {number}")
    return kind(offset, size, stride)


@reads(Encoding, "sparse_tensor_encoding")
def read_encoding(_: type[Encoding], tree: Tree) -> Encoding:
    entries = tree[0] or ()
    _refuse_old_syntax(entries)
    encoding = Encoding.of(())
    settings: dict[str, Any] = {}
    for entry in entries:
        if entry[0] == "map":
            encoding = _read_map(*entry[1])
        else:
            settings.update(_read_setting(*entry[1:]))
    encoding = encoding.replace(**settings)
    encoding.verify()
    return encoding


def read_any_encoding(tree: Tree) -> Encoding:
    """From `sparse_tensor_any_encoding`: an attribute, or an encoding without its name."""
    if not isinstance(tree, Attribute):
        return read_encoding(Encoding, tree)
    if not isinstance(tree, Encoding):
        raise Malformed(f"expected a #sparse_tensor.encoding, but found {tree}")
    return tree


def _refuse_old_syntax(entries: Sequence[Tree]) -> None:
    settings = {entry[1].text: entry[2] for entry in entries if entry[0] == "value"}
    old_slices = [slices for label, slices, *_ in entries if label == "old_slices"]
    if not old_slices and settings.keys() <= {*_WIDTHS, *_VALUES}:
        return
    from sparse_opt.dialects.sparse_tensor import old_encodings  # noqa: PLC0415 - start-up

    if not old_slices and not any(key in old_encodings.OLD_KEYS for key in settings):
        return
    slices = tuple(read_slice(DimSlice, numbers) for group in old_slices for numbers in group)
    modern = old_encodings.modernize(settings, slices)
    example = "map = (i, j) -> (i : dense, j : compressed)"
    advice = f"write {modern}" if modern else f"describe the levels with a map, as in {example}"
    raise Malformed(f"this is the encoding syntax of LLVM 17 and before; {advice}")


def _read_setting(key: Token, value: Attribute) -> dict[str, Any]:
    name = read_keyword(key, ["map", *_WIDTHS, *_VALUES])
    if name in _WIDTHS:
        if not isinstance(value, IntegerAttr):
            raise key.error(f"{name} must be a number of bits, not {value}")
        check_width(name, value.value)
        return {_WIDTHS[name]: value.value}
    is_complex = isinstance(value, DialectAttribute) and value.name == "complex.number"
    if not (is_complex or isinstance(value, IntegerAttr | FloatAttr)):
        raise Malformed(f"{name} must be a number, not {value}")
    return {_VALUES[name]: value}


def _read_map(
    symbols: Sequence[Token] | None,
    level_names: Sequence[Token] | None,
    dim_specs: Sequence[Tree] | None,
    level_specs: Sequence[Tree] | None,
) -> Encoding:
    dim_specs, level_specs = dim_specs or (), level_specs or ()
    dims = [name for name, _, _ in dim_specs]
    declare_inputs([*(level_names or ()), *dims], symbols)  # Refuses a name declared twice.
    resolve = declare_inputs(dims, symbols)
    results = tuple(read_affine_expr(expr, resolve) for _, expr, _ in level_specs)
    lvl_types = [_read_level_type(*lvl_type) for _, _, lvl_type in level_specs]
    encoding = Encoding.of(lvl_types, AffineMap(len(dims), len(symbols or ()), results))
    _check_level_names(level_names or (), [name for name, _, _ in level_specs])
    _check_inverse(encoding, symbols, level_names, dim_specs)
    return encoding.replace(dim_slices=_read_slices(dim_specs))


def _check_level_names(declared: Sequence[Token], bound: Sequence[Token | None]) -> None:
    names = [name.text for name in declared]
    for level, name in enumerate(bound):
        if name is None:
            if declared:
                raise declared[0].error(f"level {level} needs its name, as in 'l0 = i : dense'")
        elif name.text not in names:
            raise name.error(f"the level '{name.text}' is not declared in {{...}} before the map")
        elif names.index(name.text) != level:
            place = names.index(name.text)
            raise name.error(f"'{name.text}' is declared as level {place}, but is level {level}")
    if len(declared) > len(bound):
        extra = declared[len(bound)]
        raise extra.error(f"the level '{extra.text}' is declared, but the map does not give it")


def _check_inverse(
    encoding: Encoding,
    symbols: Sequence[Token] | None,
    level_names: Sequence[Token] | None,
    dim_specs: Sequence[Tree],
) -> None:
    """Holds the dimensions that are spelled in terms of levels to the inverse of the map."""
    resolve, inverse = declare_inputs(level_names, symbols), encoding.lvl_to_dim
    for dim, (name, tree, _) in enumerate(dim_specs):
        given = None if tree is None else read_affine_expr(tree, resolve)
        if given is not None and inverse is not None and given is not inverse.results[dim]:
            names = {resolve(level, False): level.text for level in level_names or ()}
            implied = inverse.results[dim].spell(names)
            raise Malformed(f"the levels imply {name} = {implied}, not {given.spell(names)}")


def _read_slices(dim_specs: Sequence[Tree]) -> tuple[DimSlice, ...]:
    if all(part is None for _, _, part in dim_specs):
        return ()
    for name, _, part in dim_specs:
        if part is not None and not isinstance(part, DimSlice):
            raise name.error(f"expected #sparse_tensor<slice(offset, size, stride)>, not {part}")
    return tuple(part or DimSlice(0, DYNAMIC, 1) for _, _, part in dim_specs)


def _read_level_type(
    keyword: Token, sizes: Sequence[Token] | None, words: Sequence[Token] | None
) -> LevelType:
    kind = LEVEL_TYPES[read_keyword(keyword, list(LEVEL_TYPES))]
    properties = [read_keyword(word, ("nonunique", "nonordered", "soa")) for word in words or ()]
    lvl_type = kind(
        unique="nonunique" not in properties,
        ordered="nonordered" not in properties,
        soa="soa" in properties,
        sizes=tuple(map(_read_level_size, sizes or ())),
    )
    if properties and not (lvl_type.has_positions or lvl_type.is_branchless):
        raise keyword.error(f"a {kind.keyword} level cannot be {properties[0]}")
    if len(lvl_type.sizes) != len(kind.size_names):
        wanted = f"the sizes [{', '.join(kind.size_names)}]" if kind.size_names else "no sizes"
        raise keyword.error(f"a {kind.keyword} level has {wanted}")
    try:
        lvl_type.check_sizes()
    except Malformed as problem:
        raise keyword.error(problem.message) from None
    return lvl_type


def _read_level_size(number: Token) -> int:
    if not (number.text.isdigit() and len(number.text) <= 9):
        raise number.error(f"the size of a level is a small whole number, not {number.text}")
    return int(number.text)
