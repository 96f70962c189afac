"""Makes the builtin types from their parse trees."""

from __future__ import annotations

from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Attribute,
    ComplexType,
    DialectType,
    DictionaryAttr,
    FloatType,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    Malformed,
    MemRefType,
    OpaqueAttr,
    StridedLayout,
    StringAttr,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    index,
)
from sparse_opt.ir.floats import FORMATS
from sparse_opt.ir.spelling import DialectAttribute
from sparse_opt.ir.types import NoneType, OpaqueType, TupleType
from sparse_opt.syntax.literals import read_integer
from sparse_opt.syntax.tokens import Token, Tree

_WIDEST_INTEGER = 2**24 - 1
_SCALARS = (IntegerType, IndexType, FloatType, DialectType, OpaqueType)
_TENSOR_ELEMENTS = (*_SCALARS, ComplexType, VectorType)
_MEMREF_ELEMENTS = (*_TENSOR_ELEMENTS, MemRefType, UnrankedMemRefType)
_MEMORY_SPACES = (IntegerAttr, StringAttr, DictionaryAttr, DialectAttribute, OpaqueAttr)


def read_scalar_type(word: str) -> Type:
    if word in FORMATS:
        return FloatType(word)
    if word in ("index", "none"):
        return index if word == "index" else NoneType()
    sign, _, width = word.partition("i")
    if not width.isdigit():
        raise Malformed(f"unknown type {word}")
    if len(width) > 9 or int(width) > _WIDEST_INTEGER:
        raise Malformed(f"an integer type has at most {_WIDEST_INTEGER} bits")
    return IntegerType(int(width), "s" if sign == "s" else "u" if sign else "")


def read_type(tree: Tree) -> Type:
    match tree:
        case ["tensor", shape, element, encoding]:
            return _tensor(read_shape(shape), element, encoding)
        case ["memref", shape, element, *extras]:
            return _memref(read_shape(shape), element, extras)
        case ["vector", shape, element]:
            return _vector(shape, element)
        case ["complex", part]:
            return ComplexType(_element("complex", part, (IntegerType, FloatType)))
        case ["tuple", members]:
            return TupleType(tuple(members or ()))
    _, inputs, results = tree
    return FunctionType(tuple(inputs or ()), tuple(results))


def _sizes(shape: Token | None) -> list[str]:
    return [size.strip() for size in shape.text.split("x")[:-1]] if shape else []


def _size(text: str, shape: Token) -> int:
    if not text.isdigit():
        raise shape.error(f"'{text}' cannot be a size here")
    size = read_integer(text, shape.offset)
    if size >> 63:
        raise shape.error(f"the size {text} does not fit in 63 bits")
    return size


def read_shape(shape: Token | None) -> tuple[int, ...] | None:
    """The sizes of a SHAPE token; None for `*x`."""
    sizes = _sizes(shape)
    if shape is None or sizes == ["*"]:
        return None if sizes else ()
    return tuple(DYNAMIC if size == "?" else _size(size, shape) for size in sizes)


def _element(container: str, element: Type, allowed: tuple[type, ...]) -> Type:
    if not isinstance(element, allowed):
        raise Malformed(f"{element} cannot be the element of a {container} type")
    return element


def _tensor(shape: tuple[int, ...] | None, element: Type, encoding: Attribute | None) -> Type:
    _element("tensor", element, _TENSOR_ELEMENTS)
    if shape is None:
        if encoding:
            raise Malformed("an unranked tensor cannot have an encoding")
        return UnrankedTensorType(element)
    if encoding:
        encoding.verify_as_encoding(shape, element)
    return TensorType(shape, element, encoding)


def _memref(shape: tuple[int, ...] | None, element: Type, extras: list[Attribute]) -> Type:
    _element("memref", element, _MEMREF_ELEMENTS)
    layout = extras[0] if extras and isinstance(extras[0], AffineMap | StridedLayout) else None
    spaces = extras[layout is not None :]
    if len(spaces) > 1 or (spaces and not isinstance(spaces[0], _MEMORY_SPACES)):
        raise Malformed("a memref type ends with at most a layout and then a memory space")
    space = spaces[0] if spaces else None
    if isinstance(space, IntegerAttr) and space.value == 0:
        space = None
    if shape is None:
        if layout:
            raise Malformed("an unranked memref cannot have a layout")
        return UnrankedMemRefType(element, space)
    if layout:
        rank = layout.dim_count if isinstance(layout, AffineMap) else len(layout.strides)
        if rank != len(shape):
            raise Malformed(f"the layout is for rank {rank}, but the memref has rank {len(shape)}")
    if isinstance(layout, AffineMap) and layout.is_identity:
        layout = None
    return MemRefType(shape, element, layout, space)


def _vector(shape: Token | None, element: Type) -> Type:
    texts = _sizes(shape)
    sizes = tuple(_size(text.strip("[] \t\r\n"), shape) for text in texts) if shape else ()
    if 0 in sizes:
        raise Malformed("the sizes of a vector must be positive")
    scalable = tuple(text.startswith("[") for text in texts)
    return VectorType(sizes, _element("vector", element, _SCALARS), scalable)
