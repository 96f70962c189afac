"""Reads `dense<...>` and `sparse<...>`, which can be too long to go through the parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from sparse_opt.ir import (
    Attribute,
    ComplexType,
    DenseElementsAttr,
    Malformed,
    ShapedType,
    SparseElementsAttr,
    TensorType,
    Type,
    i64,
)
from sparse_opt.ir.elements import NUMERIC_TYPES, DenseResourceAttr, RawElement, unpack_elements
from sparse_opt.syntax.extents import NUMBER, SPACE, STRING
from sparse_opt.syntax.literals import read_scalar, read_string
from sparse_opt.syntax.tokens import Token

_SCALAR = rf"-?{NUMBER}|true|false"
_PIECE = re.compile(
    rf"{SPACE}(?:(?P<scalar>{_SCALAR})|(?P<string>{STRING})"
    rf"|(?P<complex>\({SPACE}(?P<re>{_SCALAR}){SPACE},{SPACE}(?P<im>{_SCALAR}){SPACE}\))"
    r"|(?P<mark>.))",
    re.DOTALL,
)

_ROW = rf"\[\s*+-?{NUMBER}(?:\s*+,\s*+-?{NUMBER})*+\s*+\]"
_LIST = rf"\s*+({_ROW}|\[\s*+{_ROW}(?:\s*+,\s*+{_ROW})*+\s*+\])\s*+"
_PLAIN_LISTS = rf"{_LIST}(?:,{_LIST})?>"
_LONG_LITERAL = 4096
_PUNCTUATION = str.maketrans("[],", "   ")

Piece = re.Match[str]


def read_elements(literal: Token, type: Type) -> Attribute:
    """From an ELEMENTS token and the type that goes with it."""
    if not isinstance(type, ShapedType) or not type.is_static:
        raise literal.error(f"elements need a tensor or vector type of static shape, not {type}")
    opening = literal.text.index("<")
    keyword = literal.text[:opening].strip()
    if keyword == "dense_resource":
        return DenseResourceAttr(type, literal.text[opening + 1 : -1].strip())
    if len(literal.text) >= _LONG_LITERAL:
        # After any fault it is read again piece by piece, which alone decides what is reported.
        with suppress(Malformed):
            return _read_plain(keyword, literal.text[opening + 1 :], type)
    pieces = _PIECE.finditer(literal.text, opening + 1)
    if keyword == "dense":
        return _Literal(pieces, literal.offset, ">").to_attribute(type)
    if not literal.text[opening + 1 : -1].strip():
        indices = DenseElementsAttr(TensorType((0, type.rank), i64), ())
        return SparseElementsAttr(type, indices, DenseElementsAttr(_list_of(0, type), ()))
    return _sparse(
        _Literal(pieces, literal.offset, ","), _Literal(pieces, literal.offset, ">"), type
    )


def _read_plain(keyword: str, text: str, type: ShapedType) -> Attribute:
    lists = re.fullmatch(_PLAIN_LISTS, text)
    if lists is None or (keyword == "sparse") != bool(lists[2]):
        raise Malformed("not plain lists of numbers")
    if keyword == "dense":
        return _PlainList(lists[1]).to_attribute(type)
    return _sparse(_PlainList(lists[1]), _PlainList(lists[2]), type)


def _list_of(count: int, type: ShapedType) -> TensorType:
    return TensorType((count,), type.element)


def _sparse(
    coordinates: _Literal | _PlainList, values: _Literal | _PlainList, type: ShapedType
) -> Attribute:
    shape = coordinates.shape or (1, type.rank)
    if shape[1:] != (type.rank,) and not (type.rank == 1 == len(shape)):
        raise Malformed(f"each entry of {type} needs {type.rank} coordinates")
    indices = coordinates.to_attribute(TensorType(shape, i64))
    attribute = SparseElementsAttr(type, indices, values.to_attribute(_list_of(shape[0], type)))
    columns = [indices.all_raws[axis :: type.rank] for axis in range(type.rank)]
    if any(c and (min(c) < 0 or max(c) >= n) for c, n in zip(columns, type.shape, strict=True)):
        for point in attribute.coordinates:
            if not all(0 <= c < size for c, size in zip(point, type.shape, strict=True)):
                raise Malformed(f"the entry at {list(point)} lies outside {type}")
    return attribute


class _PlainList:
    """A list of numbers, or a list of such lists. It takes a third of the time of a `_Literal`."""

    def __init__(self, text: str) -> None:
        self._words = text.translate(_PUNCTUATION).split()
        self.shape: tuple[int, ...] = (len(self._words),)
        if rows := text.split("[")[2:]:
            commas = {row.count(",", 0, row.index("]")) for row in rows}
            if len(commas) > 1:
                raise Malformed("the lists differ in length")
            self.shape = len(rows), len(self._words) // len(rows)

    def to_attribute(self, type: ShapedType) -> DenseElementsAttr:
        if self.shape != type.shape:
            raise Malformed("the shapes differ")
        raws = {word: read_scalar(word, type.element, 0) for word in dict.fromkeys(self._words)}
        return DenseElementsAttr(type, tuple(map(raws.__getitem__, self._words)))


class _Literal:
    """One element, or nested lists of them, read up to the mark `closer`."""

    def __init__(self, pieces: Iterator[Piece], offset: int, closer: str) -> None:
        self.offset = offset
        self.leaves: list[Piece] = []
        sizes: dict[int, int] = {}
        counts: list[int] = []
        leaf_depth: int | None = None
        after_item = after_comma = False
        for piece in pieces:
            mark = piece["mark"]
            if not counts and mark == closer:
                break
            if mark == "," and after_item and counts:
                after_item, after_comma = False, True
            elif mark == "]" and counts and not after_comma:
                count = counts.pop()
                if sizes.setdefault(len(counts), count) != count:
                    raise self._fault(piece, "this list differs in length from the ones beside it")
                after_item = True
            elif mark in (None, "[") and not after_item:
                if counts:
                    counts[-1] += 1
                after_item, after_comma = mark is None, False
                if mark:
                    counts.append(0)
                    continue
                if leaf_depth not in (None, len(counts)):
                    raise self._fault(piece, "this element is nested unlike the ones before it")
                leaf_depth = len(counts)
                self.leaves.append(piece)
            else:
                wanted = "',' or a closing bracket" if after_item else "an element"
                raise self._fault(piece, f"expected {wanted}")
        if leaf_depth not in (None, len(sizes)):
            raise Malformed("the lists are nested unevenly")
        self.shape = tuple(size for _, size in sorted(sizes.items()))

    def _fault(self, piece: Piece, message: str) -> Malformed:
        return Malformed(message, self._offset_of(piece))

    def _offset_of(self, piece: Piece) -> int:
        return self.offset + piece.start(piece.lastgroup or 0)

    def to_attribute(self, type: ShapedType) -> DenseElementsAttr:
        if self.shape and self.shape != type.shape:
            raise Malformed(f"the elements have the shape {list(self.shape)}, unlike {type}")
        if not self.leaves and type.element_count:
            raise Malformed(f"{type} needs elements, but none are given")
        numeric = isinstance(type.element, NUMERIC_TYPES)
        if numeric and not self.shape and self.leaves and self.leaves[0]["string"]:
            return DenseElementsAttr(type, self._from_hex(self.leaves[0], type))
        known: dict[str, RawElement] = {}
        raws = []
        for leaf in self.leaves:
            if leaf[0] not in known:
                known[leaf[0]] = self._element(leaf, type.element, numeric)
            raws.append(known[leaf[0]])
        return DenseElementsAttr(type, tuple(raws))

    def _element(self, leaf: Piece, type: Type, numeric: bool) -> RawElement:
        offset = self._offset_of(leaf)
        wanted = "complex" if isinstance(type, ComplexType) else "scalar" if numeric else "string"
        if leaf[wanted] is None:
            raise Malformed(f"this is not an element of type {type}", offset)
        if isinstance(type, ComplexType):
            return tuple(read_scalar(leaf[part], type.element, offset) for part in ("re", "im"))
        return (
            read_scalar(leaf[wanted], type, offset)
            if numeric
            else read_string(leaf[wanted], offset)
        )

    def _from_hex(self, leaf: Piece, type: ShapedType) -> tuple[RawElement, ...]:
        digits = re.fullmatch(r'"0x([0-9a-fA-F]*)"', leaf["string"])
        if digits is None or len(digits[1]) % 2:
            raise self._fault(leaf, "expected 0x and two hex digits for each byte")
        raws = unpack_elements(bytes.fromhex(digits[1]), type.element, type.element_count)
        if raws is None:
            raise self._fault(leaf, f"{len(digits[1]) // 2} bytes do not fill {type}")
        return tuple(raws)
