"""Makes the builtin attributes and locations from their parse trees."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import (
    DYNAMIC,
    FALSE,
    TRUE,
    UNIT,
    UNKNOWN,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictionaryAttr,
    FloatType,
    IntegerType,
    Malformed,
    StridedLayout,
    StringAttr,
    Type,
    TypeAttr,
    f64,
    i64,
    locations,
)
from sparse_opt.ir.attributes import DistinctAttr
from sparse_opt.ir.elements import element_attribute
from sparse_opt.ir.types import NoneType
from sparse_opt.syntax.affine_reader import read_affine_map, read_integer_set
from sparse_opt.syntax.elements_reader import read_elements
from sparse_opt.syntax.literals import read_scalar
from sparse_opt.syntax.tokens import Token, Tree

_KEYWORDS: dict[str, Attribute] = {"true": TRUE, "false": FALSE, "unit": UNIT}


def read_attribute(tree: Tree) -> Attribute:
    match tree:
        case ["number", literal, type]:
            type = type or (f64 if "." in literal.text else i64)
            return element_attribute(read_scalar(literal.text, type, literal.offset), type)
        case ["string", text, type]:
            return StringAttr(text, None if type is NoneType() else type)
        case ["symbol", Attribute() as reference]:
            return reference
        case ["type", type]:
            return TypeAttr(type)
        case ["elements", literal, type]:
            return read_elements(literal, type)
        case ["list", *items]:
            return ArrayAttr(tuple(items))
        case ["dictionary", *entries]:
            return _dictionary(entries)
        case ["dense_array", element, literals]:
            return _dense_array(element, literals or ())
        case ["strided", strides, offset]:
            return StridedLayout(tuple(map(read_size, strides or ())), read_size(offset or 0))
        case ["affine_map", inputs, results]:
            return read_affine_map(inputs, results)
        case ["affine_set", inputs, constraints]:
            return read_integer_set(inputs, constraints)
        case ["distinct", number, referenced]:
            return DistinctAttr(number, referenced or UNIT)
        case ["location", place]:
            return _location(place)
    return _KEYWORDS[tree[0]]


def read_size(size: int | Token) -> int:
    """From the grammar's `size`: an integer or `?`."""
    if isinstance(size, Token):
        return DYNAMIC
    if abs(size) >> 63:
        raise Malformed(f"{size} does not fit in 64 bits")
    return size


def _dictionary(entries: Sequence[Tree]) -> DictionaryAttr:
    mapping: dict[str, Attribute] = {}
    for key, value in entries:
        name, offset = (key.text, key.offset) if isinstance(key, Token) else (key, None)
        if name in mapping:
            raise Malformed(f"the attribute '{name}' is given twice", offset)
        if not name:
            raise Malformed("the name of an attribute cannot be empty")
        mapping[name] = value or UNIT
    return DictionaryAttr.of(mapping)


def _dense_array(element: Type, literals: Sequence[Token]) -> DenseArrayAttr:
    if not isinstance(element, IntegerType | FloatType) or (
        element.width % 8 and element.width > 1
    ):
        raise Malformed(f"an array holds i1, or integers or floats of whole bytes, not {element}")
    return DenseArrayAttr(element, tuple(read_scalar(t.text, element, t.offset) for t in literals))


def _location(place: Tree) -> locations.LocationAttr:
    match place:
        case ["file", file, line, column, end_line, end_column]:
            end = None if end_column is None else (end_line or line, end_column)
            return locations.FileLocation(file, line, column or 0, end)
        case ["name", name, child]:
            return locations.NameLocation(name, _location(child) if child else UNKNOWN)
        case ["callsite", callee, caller]:
            return locations.CallSiteLocation(_location(callee), _location(caller))
        case ["fused", metadata, parts]:
            return locations.fuse(*map(_location, parts or ()), metadata=metadata)
        case ["reference", attribute]:
            if not isinstance(attribute, locations.LocationAttr):
                raise Malformed(f"expected a location, but found {attribute}")
            return attribute
    return UNKNOWN
