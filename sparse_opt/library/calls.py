"""What the library's functions take and give, and what they need from whoever calls them."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from sparse_opt.formats import Encoding, FieldKind
from sparse_opt.ir import ComplexType, IntegerType, Type, bf16, f16, f32, f64
from sparse_opt.library.writer import Listing

C_INTERFACE = "_mlir_ciface_"
ELEMENTS: dict[str, Type] = {
    **{type.name.upper(): type for type in (f64, f32, f16, bf16)},
    **{f"I{width}": IntegerType(width) for width in (64, 32, 16, 8)},
    "C64": ComplexType(f64),
    "C32": ComplexType(f32),
    "Ind": IntegerType(64, "u"),
}
"""By the suffix of a function's name. The library numbers them from 1."""
_PLACEHOLDERS = {
    "value": f"(?P<value>{'|'.join(ELEMENTS)})",
    "width": "(?P<width>0|64|32|16|8)",
    "rank": "(?P<rank>[0-9])",
}

# A caller reads the names of a function's annotations, and so knows how to pass each argument.
# Any other class stands for a pointer to one of its objects.
Path: TypeAlias = str
Pointer: TypeAlias = Any
"""As the caller has it."""
Indices: TypeAlias = tuple[int, ...]
Cell: TypeAlias = Any
"""The number in a memref of rank 0."""
Values: TypeAlias = NDArray[Any]
Coordinates: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[Any]
"""These three are memrefs of rank 1, which the function may write."""
Vector: TypeAlias = Any
"""A result of rank 1: an array that outlives the call, or what the caller's own tensor gave."""


class Memref(NamedTuple):
    """Unranked, unless the function's name has a rank."""

    address: int
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    elements: Callable[[], NDArray[Any]]


class Listed(NamedTuple):
    shape: tuple[int, ...]
    columns: Sequence[NDArray[Any]]
    values: NDArray[Any]


class Stored(Protocol):
    """A sparse tensor behind a pointer. All its coordinates are those of levels."""

    dim_shape: tuple[int, ...]
    lvl_shape: tuple[int, ...]

    def fill(self, entries: Listed) -> None:
        """With those of a file."""

    def assemble(self, arrays: Pointer) -> None: ...
    def sort(self) -> None: ...
    def insert(self, entries: Iterable[tuple[Indices, Cell]]) -> None: ...
    def insert_row(self, outer: Indices, columns: list[int], row: Values) -> None: ...
    def finish(self) -> None: ...
    def array(self, kind: FieldKind, level: int | None) -> Vector: ...
    def interleaved(self, first: int) -> Vector: ...


class Caller(Protocol):
    def write(self, text: str) -> None: ...
    def open(
        self, path: str, shape: Sequence[int | None], element: Type
    ) -> Callable[[Type], Listed]:
        """Reads a file. Gives what fits its entries to an element type."""

    def listing(self, path: str) -> Listing: ...
    def save(self, listing: Listing) -> None: ...
    def empty(self, dims: Indices, sizes: Indices, encoding: Encoding, element: Type) -> Stored: ...
    def held(self, pointer: Pointer, kind: str) -> Any: ...
    def release(self, pointer: Pointer) -> None: ...


class Function(NamedTuple):
    run: Callable[..., Any]
    """Takes a `Call` first."""
    parameters: tuple[str, ...]
    result: str
    """The names of its annotations."""
    element: Type = f64
    width: int = 0
    rank: int | None = None
    """These three are what the name says."""


class Call(NamedTuple):
    caller: Caller
    function: Function


_FunctionT = TypeVar("_FunctionT", bound=Callable[..., Any])
_SUPPLIED: dict[str, Callable[..., Any]] = {}


def supplies(names: str) -> Callable[[_FunctionT], _FunctionT]:
    """`names` is a pattern, in which `{value}`, `{width}` and `{rank}` may stand."""

    def register(function: _FunctionT) -> _FunctionT:
        _SUPPLIED[names.format_map(_PLACEHOLDERS)] = function
        return function

    return register


@cache
def function_named(name: str) -> Function | None:
    importlib.import_module("sparse_opt.library.functions")
    for pattern, run in _SUPPLIED.items():
        if found := re.fullmatch(pattern, name.removeprefix(C_INTERFACE)):
            _, *parameters, result = run.__annotations__.values()
            parts = found.groupdict()
            element, width = ELEMENTS[parts.get("value", "F64")], int(parts.get("width", 0))
            rank = int(parts["rank"]) if "rank" in parts else None
            return Function(run, tuple(parameters), result, element, width, rank)
    return None
