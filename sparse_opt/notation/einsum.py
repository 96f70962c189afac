"""Writes the linalg.generic that einsum's subscripts stand for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparse_opt.formats import Encoding
from sparse_opt.ir import (
    ComplexType,
    FloatType,
    IntegerType,
    Type,
    bf16,
    error,
    f16,
    f32,
    f64,
    i1,
    suggest,
)
from sparse_opt.notation.formats import encoding_named
from sparse_opt.notation.subscripts import Subscripts

ENTRY = "einsum"

_ELEMENTS: dict[str, Type] = {
    str(type): type
    for type in (
        *(f64, f32, f16, bf16, ComplexType(f64), ComplexType(f32)),
        *map(IntegerType, (64, 32, 16, 8, 1)),
    )
}
_WITH_ELEMENT = re.compile(r"(.*):\s*([\w<>]+)\s*", re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^()]*\))")


class TensorKind(NamedTuple):
    """A tensor but for its sizes."""

    encoding: Encoding | None
    element: Type = f64

    @classmethod
    def named(cls, text: str, rank: int, default: Type = f64) -> TensorKind:
        """`csr`, or with an element type, `csr:f32`."""
        typed = _WITH_ELEMENT.fullmatch(text)
        if typed is None:
            return cls(encoding_named(text, rank), default)
        if typed[2] not in _ELEMENTS:
            hint = suggest(typed[2], _ELEMENTS) or f"; use one of {', '.join(_ELEMENTS)}"
            raise error(f"there is no element type '{typed[2]}'{hint}")
        return cls(encoding_named(typed[1], rank), _ELEMENTS[typed[2]])


def einsum_of_names(subscripts: Subscripts, formats: str | None) -> str:
    """`formats` has one for each operand, and perhaps for the result: `csr,dense,dense`.

    An element type holds for the formats that have none, too.
    """
    count = len(subscripts.inputs)
    names = _OUTER_COMMA.split(formats) if formats is not None else ["dense"] * count
    if len(names) not in (count, count + 1):
        raise error(
            f"'{subscripts}' has {count} operands and a result,"
            f" so it takes {count} or {count + 1} formats, not {len(names)}"
        )
    named = list(zip([*names, "dense"], [*subscripts.inputs, subscripts.output], strict=False))
    typed = (TensorKind.named(n, len(axes)) for n, axes in named if _WITH_ELEMENT.fullmatch(n))
    default = next(typed, TensorKind(None)).element
    *operands, result = (TensorKind.named(name, len(axes), default) for name, axes in named)
    return einsum_text(subscripts, operands, result)


def einsum_text(subscripts: Subscripts, operands: Sequence[TensorKind], result: TensorKind) -> str:
    """A function @einsum from the operands to a new result, for tensors of any size."""
    kinds = [*operands, result]
    axes = [*subscripts.inputs, subscripts.output]
    encodings = dict.fromkeys(kind.encoding for kind in kinds if kind.encoding)
    aliases = {encoding: f"#format{number}" for number, encoding in enumerate(encodings)}
    types = []
    for (encoding, element), letters in zip(kinds, axes, strict=True):
        alias = f", {aliases[encoding]}" if encoding else ""
        types.append(f"tensor<{'?x' * len(letters)}{_signless(element)}{alias}>")
    names = [_operand_name(number) for number in range(len(operands))]
    parameters = ", ".join(map("{}: {}".format, names, types))
    body = [
        *_new_result(subscripts, names, types, result),
        *_generic(subscripts, names, types, kinds),
        f"return %result : {types[-1]}",
    ]
    lines = [
        f"// {subscripts}",
        *(f"{alias} = {encoding}" for encoding, alias in aliases.items()),
        "",
        f"func.func @{ENTRY}({parameters}) -> {types[-1]} {{",
        *(f"  {line}" for line in body),
        "}",
    ]
    return "\n".join(lines) + "\n"


def _operand_name(number: int) -> str:
    return f"%{chr(ord('A') + number)}" if number < 26 else f"%T{number}"


def _signless(type: Type) -> Type:
    return IntegerType(type.width) if isinstance(type, IntegerType) else type


def _new_result(
    subscripts: Subscripts, names: Sequence[str], types: Sequence[str], result: TensorKind
) -> Iterator[str]:
    for letter in subscripts.output:
        source = next(n for n, letters in enumerate(subscripts.inputs) if letter in letters)
        yield f"%axis_{letter} = arith.constant {subscripts.inputs[source].index(letter)} : index"
        yield f"%size_{letter} = tensor.dim {names[source]}, %axis_{letter} : {types[source]}"
    empty = f"tensor.empty({', '.join(f'%size_{letter}' for letter in subscripts.output)})"
    if result.encoding:
        yield f"%init = {empty} : {types[-1]}"
        return
    element = _signless(result.element)
    yield f"%empty = {empty} : {types[-1]}"
    if isinstance(element, ComplexType):
        part = f"0.0 : {element.element}"
        yield f"%zero = complex.constant [{part}, {part}] : {element}"
    else:
        yield f"%zero = arith.constant {0.0 if isinstance(element, FloatType) else 0} : {element}"
    yield f"%init = linalg.fill ins(%zero : {element}) outs(%empty : {types[-1]}) -> {types[-1]}"


def _generic(
    subscripts: Subscripts, names: Sequence[str], types: Sequence[str], kinds: Sequence[TensorKind]
) -> Iterator[str]:
    loops = subscripts.loops
    maps = [
        f"affine_map<({', '.join(loops)}) -> ({', '.join(letters)})>"
        for letters in (*subscripts.inputs, subscripts.output)
    ]
    iterators = ['"parallel"' if loop in subscripts.output else '"reduction"' for loop in loops]
    scalars = [f"%x{number}" for number in range(len(names))] + ["%sum"]
    elements = [_signless(kind.element) for kind in kinds]
    yield "%result = linalg.generic {"
    yield "  indexing_maps = ["
    yield from (f"    {map}," for map in maps[:-1])
    yield f"    {maps[-1]}"
    yield "  ],"
    yield f"  iterator_types = [{', '.join(iterators)}]"
    yield f"}} ins({', '.join(names)} : {', '.join(types[:-1])}) outs(%init : {types[-1]}) {{"
    yield f"^bb0({', '.join(map('{}: {}'.format, scalars, elements))}):"
    body = _Body(kinds[-1].element)
    factors = [body.cast(x, kind.element) for x, kind in zip(scalars, kinds[:-1], strict=False)]
    body.finish(factors, accumulates=len(loops) > len(subscripts.output))
    yield from (f"  {line}" for line in body.lines)
    yield f"}} -> {types[-1]}"


class _Body:
    """The scalar ops, which compute in the element type of the result."""

    def __init__(self, element: Type) -> None:
        self.element = _signless(element)
        self.lines: list[str] = []

    def emit(self, op: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {op}")
        return name

    def finish(self, factors: Sequence[str], *, accumulates: bool) -> None:
        if isinstance(self.element, ComplexType):
            multiply, add = "complex.mul", "complex.add"
        elif isinstance(self.element, FloatType):
            multiply, add = "arith.mulf", "arith.addf"
        else:
            logical = self.element is i1
            multiply, add = ("arith.andi", "arith.ori") if logical else ("arith.muli", "arith.addi")
        value = factors[0]
        for factor in factors[1:]:
            value = self.emit(f"{multiply} {value}, {factor} : {self.element}")
        if accumulates:
            value = self.emit(f"{add} %sum, {value} : {self.element}")
        self.lines.append(f"linalg.yield {value} : {self.element}")

    def cast(self, value: str, source: Type) -> str:
        target = self.element
        if _signless(source) is target or not isinstance(target, ComplexType):
            return self._widen(value, source, target)
        if isinstance(source, ComplexType):
            parts = [self.emit(f"complex.{part} {value} : {source}") for part in ("re", "im")]
            real, imaginary = (self._widen(part, source.element, target.element) for part in parts)
        else:
            real = self._widen(value, source, target.element)
            imaginary = self.emit(f"arith.constant 0.0 : {target.element}")
        return self.emit(f"complex.create {real}, {imaginary} : {target}")

    def _widen(self, value: str, source: Type, target: Type) -> str:
        if _signless(source) is target:
            return value
        if isinstance(source, IntegerType) and isinstance(target, FloatType):
            op = "uitofp" if source.sign == "u" or source is i1 else "sitofp"
        elif isinstance(source, IntegerType) and _is_wider(target, source):
            op = "extui" if source.sign == "u" or source is i1 else "extsi"
        elif isinstance(source, FloatType) and _is_wider(target, source):
            op = "extf"
        else:
            raise error(f"a result of {self.element} cannot hold an operand's {source}; widen it")
        return self.emit(f"arith.{op} {value} : {_signless(source)} to {target}")


def _is_wider(first: Type, second: IntegerType | FloatType) -> bool:
    return isinstance(first, type(second)) and first.width > second.width
