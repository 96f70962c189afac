"""Turns the values of sparse-run's --arg into operands."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.run_flags import Settings
from sparse_opt.formats import Encoding, encoding_of
from sparse_opt.ir import ShapedType, Type, element_type, error, suggest
from sparse_opt.runtime import files
from sparse_opt.runtime.data.elements import Array, DType, dtype_of, fit_values
from sparse_opt.runtime.data.operands import Operand, converter
from sparse_opt.runtime.data.packing import Entries, canonical, level_sizes
from sparse_opt.runtime.errors import OperandError, UnfitError
from sparse_opt.runtime.files.request import Request
from sparse_opt.runtime.signature import Signature

_FILLERS = ("zeros", "ones", "random")
_FILLER = re.compile(rf"({'|'.join(_FILLERS)})(?::(\d+(?:x\d+)*))?")
_TRUTH = {"true": 1, "false": 0}
# How many entries a random sparse tensor has in each row, unless that is over a quarter of them.
_RANDOM_ENTRIES_PER_ROW = 16


class _Filler(NamedTuple):
    """An operand that waits for its sizes."""

    value: str | complex
    shape: tuple[int, ...] | None


def read_arguments(signature: Signature, settings: Settings, line: CommandLine) -> list[Operand]:
    words = settings.arg
    if not (words or signature.parameters):
        return []
    try:
        signature.check_count(len(words))
    except OperandError as problem:
        first, newline, rest = problem.diagnostics[0].message.partition("\n")
        raise error(f"{first}; give each with --arg{newline}{rest}") from None
    types = [parameter.type for parameter in signature.parameters]
    labels = [f"{p.label} '{word}'" for p, word in zip(signature.parameters, words, strict=True)]
    given: list[Operand | _Filler] = []
    for word, type, label in zip(words, types, labels, strict=True):
        with line.blaming(word):
            try:
                given.append(_read(word, type))
            except UnfitError as problem:
                raise problem.about(label) from None
    shapes = signature.sizes.complete(labels, [operand.shape for operand in given])
    random = np.random.default_rng(settings.seed)
    operands = []
    for operand, shape, word, type, label in zip(given, shapes, words, types, labels, strict=True):
        try:
            operands.append(
                _fill(operand.value, shape, type, random)
                if isinstance(operand, _Filler)
                else operand
            )
        except UnfitError as problem:
            raise line.error(f"{label} {problem}", word) from None
    return operands


def _read(word: str, type: Type) -> Operand | _Filler:
    rank = type.rank if isinstance(type, ShapedType) else 0
    if files.is_tensor_file(word):
        dtype = dtype_of(element_type(type))
        tensor = files.read_tensor(word, Request(rank, dtype))
        # Repeats add up in the file's precision.
        tensor = canonical(tensor) if isinstance(tensor, Entries) else fit_values(tensor, dtype)
        return converter(type).convert(tensor)
    if filler := _FILLER.fullmatch(word.lower()):
        shape = tuple(map(int, filler[2].split("x"))) if filler[2] else None
        if shape is not None and len(shape) != rank:
            raise UnfitError(f"has {len(shape)} sizes, but the kernel takes {type}")
        return _Filler(filler[1], shape)
    return _Filler(_number(word), None)


def _number(word: str) -> complex:
    if word.lower() in _TRUTH:
        return _TRUTH[word.lower()]
    for kind in (int, float, complex):
        try:
            number: complex = kind(word)
        except ValueError:
            continue
        return number
    hint = suggest(word, _FILLERS) or f", nor a file that ends in {files.KINDS}"
    raise UnfitError(f"is not a number, zeros, ones or random{hint}")


def _fill(
    value: str | complex, sizes: Sequence[int | None], type: Type, random: np.random.Generator
) -> Operand:
    shape = tuple(size for size in sizes if size is not None)
    if len(shape) < len(sizes):
        example = "x".join(str(8 if size is None else size) for size in sizes)
        raise UnfitError(
            f"has no size for dimension {sizes.index(None)}, since no other argument implies one;"
            f" give the sizes, as in {value if value in _FILLERS else 'ones'}:{example}"
        )
    dtype, encoding = dtype_of(element_type(type)), encoding_of(type)
    is_listed = encoding is not None and value in ("random", "zeros", 0)
    if (max(shape) if is_listed else math.prod(shape)) * 16 >= 2**63:
        raise UnfitError("is larger than any memory")
    tensor: Array | Entries
    if value == "random" and encoding:
        places = _random_places(encoding, shape, random)
        tensor = Entries(shape, places, _random_values(dtype, places[0].shape, random))
    elif value == "random":
        tensor = _random_values(dtype, shape, random)
    elif value in ("zeros", 0) and encoding:
        tensor = Entries(shape, [np.empty(0, np.int64)] * len(shape), np.empty(0, dtype))
    else:
        number = _FILLERS.index(value) if isinstance(value, str) else value
        tensor = np.full(shape, fit_values(np.array(number), dtype))
    return converter(type).convert(tensor)


def _random_values(dtype: DType, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Floats from 0 to 1, integers from 1 to 9."""
    if dtype.kind in "biu":
        low, high = (0, 2) if dtype.kind == "b" else (1, 10)
        return random.integers(low, high, shape).astype(dtype)
    values = random.random(shape)
    return np.asarray(values + 1j * random.random(shape) if dtype.kind == "c" else values, dtype)


def _random_places(
    encoding: Encoding, shape: tuple[int, ...], random: np.random.Generator
) -> Sequence[Array]:
    count = min(-(-math.prod(shape) // 4), _RANDOM_ENTRIES_PER_ROW * max(shape))
    places = [random.integers(0, max(size, 1), count) for size in shape]
    if (last := encoding.lvl_types[-1]).is_padded:  # Only the first of each group.
        axis = encoding.dim_to_lvl.results[-1].dims[0]
        within = places[axis] % max(level_sizes(encoding, shape)[-1], 1)
        places[axis] += within % max(last.width, 1) - within
    return canonical(Entries(shape, places, np.zeros(count))).coordinates
