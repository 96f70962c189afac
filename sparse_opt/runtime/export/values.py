"""Arguments and results in C: their types, and the words that native/glue.py describes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sparse_opt.formats import Encoding, FieldKind, encoding_of, storage_fields
from sparse_opt.ir import MemRefType, ShapedType, Type, element_type, error
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import DType, dtype_of
from sparse_opt.runtime.native.protocol import NUMBER_WORDS, descriptor_words

_C_TYPES = {
    "bool": "bool",
    "float16": "uint16_t",
    "bfloat16": "uint16_t",
    "float32": "float",
    "float64": "double",
    "complex64": "float _Complex",
    "complex128": "double _Complex",
}


def _c_type(dtype: DType) -> str:
    return _C_TYPES.get(dtype.name, f"{dtype.name}_t")


def element_in_c(type: Type) -> str:
    return _c_type(dtype_of(element_type(type)))


class StoredArray(NamedTuple):
    name: str
    element: str
    meaning: str


def stored_arrays(type: Type, encoding: Encoding) -> Iterator[StoredArray]:
    if any(level.is_batch for level in encoding.lvl_types):
        raise error(f"a function that passes {type} cannot be exported: it has batch levels")
    for kind, level, stride in storage_fields(encoding):
        if level is None:
            yield StoredArray("values", element_in_c(type), "One for each stored element.")
            continue
        if kind is FieldKind.COORDINATES:
            width, meaning = encoding.crd_width, f"Each entry's coordinate in level {level}."
            if stride > 1:
                meaning = f"Each entry's coordinates in levels {level} to {level + stride - 1}."
        elif encoding.lvl_types[level].has_offsets:
            width = encoding.pos_width
            meaning = f"Where each segment of level {level} starts, and the last ends."
        else:
            width, meaning = encoding.pos_width, f"Both ends of each segment of level {level}."
        yield StoredArray(f"{kind.value}{level}", _c_type(packing.index_dtype(width)), meaning)


def members(type: ShapedType, written: tuple[int, ...] | None = None) -> Iterator[str]:
    """Those of the struct for a tensor. If `written` is given, the other arrays are constant."""

    def pointer(number: int, element: str) -> str:
        return f"{'' if written is None or number in written else 'const '}{element} *"

    if type.rank:
        yield f"int64_t shape[{type.rank}];"
    if encoding := encoding_of(type):
        for number, (name, element, meaning) in enumerate(stored_arrays(type, encoding)):
            yield f"/* {meaning} */"
            yield f"struct {{ {pointer(number, element)}data; int64_t size; }} {name};"
    else:
        yield f"{pointer(0, element_in_c(type))}values; /* In row-major order. */"


def argument_words(type: Type, name: str) -> list[str]:
    """`name` is a number, or points to a struct."""
    if not isinstance(type, ShapedType):
        return [f"(intptr_t)&{name}"]
    encoding = encoding_of(type)
    if not encoding:
        return [f"(intptr_t){name}->values", *(f"{name}->shape[{n}]" for n in range(type.rank))]
    arrays = [f"{name}->{array.name}" for array in stored_arrays(type, encoding)]
    levels = [
        str(block) if kind == "mod" else f"{name}->shape[{dim}]" + f" / {block}" * (block > 1)
        for dim, kind, block in packing.level_parts(encoding.dim_to_lvl)
    ]
    buffers = [word for array in arrays for word in (f"(intptr_t){array}.data", f"{array}.size")]
    return [*buffers, *levels, *(f"{array}.size" for array in arrays)]


class ResultReader:
    """Writes the statements that fill the struct `results` from the array `words`."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self.words = 0
        self.blocks = 0
        """How many buffers the results may own."""

    def read(self, type: Type, name: str) -> None:
        place = f"results->{name}"
        if isinstance(type, MemRefType) and type.layout is not None:
            raise error(f"a function that returns {type} cannot be exported: it has a layout")
        if encoding := encoding_of(type):
            self._sparse(type, encoding, place)
        elif isinstance(type, ShapedType):
            sizes = self.words + 3
            self._buffer(f"{place}.values", element_in_c(type), type.rank)
            self.statements += [
                f"{place}.shape[{n}] = words[{sizes + n}];" for n in range(type.rank)
            ]
        else:
            self.statements.append(f"memcpy(&{place}, &words[{self.words}], sizeof {place});")
            self.words += NUMBER_WORDS

    def _buffer(self, pointer: str, element: str, rank: int) -> None:
        block, address, offset = (f"words[{self.words + n}]" for n in range(3))
        self.statements += [
            f"results->blocks[{self.blocks}] = (void *)(intptr_t){block};",
            f"{pointer} = ({element} *)(intptr_t){address} + {offset};",
        ]
        self.blocks += 1
        self.words += descriptor_words(rank)

    def _sparse(self, type: Type, encoding: Encoding, place: str) -> None:
        arrays = list(stored_arrays(type, encoding))
        for array in arrays:
            self._buffer(f"{place}.{array.name}.data", array.element, 1)
        levels = list(enumerate(packing.level_parts(encoding.dim_to_lvl), self.words))
        for dim in range(encoding.dim_rank):
            size = " * ".join(f"words[{word}]" for word, part in levels if part.dim == dim)
            self.statements.append(f"{place}.shape[{dim}] = {size};")
        self.words += len(levels)
        for array in arrays:
            self.statements.append(f"{place}.{array.name}.size = words[{self.words}];")
            self.words += 1
