"""The names of common encodings."""

from __future__ import annotations

import re
from functools import cache

from sparse_opt.forks import delaying_forks
from sparse_opt.formats import COMPRESSED, DENSE, Encoding, coo_levels
from sparse_opt.ir import AffineDim, AffineMap, SparseOptError, error, suggest

_TRANSPOSED = AffineMap.projection(2, (1, 0))
_MATRIX_FORMATS = {
    "csr": Encoding.of([DENSE, COMPRESSED]),
    "csc": Encoding.of([DENSE, COMPRESSED], _TRANSPOSED),
    "dcsr": Encoding.of([COMPRESSED, COMPRESSED]),
    "dcsc": Encoding.of([COMPRESSED, COMPRESSED], _TRANSPOSED),
}
_ALL_COMPRESSED = ("csf", "sparse", "compressed")
_NAMES = ("dense", *_MATRIX_FORMATS, "coo", *_ALL_COMPRESSED, "bsr2x2")
_BLOCKED = re.compile(r"bsr([1-9]\d{0,5})x([1-9]\d{0,5})")


@cache
def encoding_named(format: str, rank: int) -> Encoding | None:
    """`format` is a name, or a map like `(i, j) -> (j : dense, i : compressed)`. None is dense."""
    name = format.strip().lower()
    if name == "dense":
        return None
    if not rank:
        raise error(f"a single number has no sparse format; use 'dense', not '{format}'")
    with delaying_forks():  # A map may load the parser.
        encoding = _spelled(format) if "->" in format else _named(name, rank)
    if encoding.dim_rank != rank:
        raise error(
            f"the format '{format}' is for {encoding.dim_rank} dimensions, not {rank};"
            " 'coo' and 'csf' suit any number"
        )
    return encoding


def name_of(encoding: Encoding) -> str:
    """The format with these levels: its name, or else its map."""
    for name in (*(_MATRIX_FORMATS if encoding.dim_rank == 2 else ()), "csf", "coo"):
        if _named(name, encoding.dim_rank).map_text == encoding.map_text:
            return name
    return encoding.map_text


def _named(name: str, rank: int) -> Encoding:
    if name in _MATRIX_FORMATS:
        return _MATRIX_FORMATS[name]
    if name in _ALL_COMPRESSED:
        return Encoding.of([COMPRESSED] * rank)
    if name == "coo":  # With an array for each dimension, as SciPy keeps it.
        return Encoding.of([level.replace(soa=level.is_branchless) for level in coo_levels(rank)])
    if blocked := _BLOCKED.fullmatch(name):
        i, j, rows, columns = AffineDim(0), AffineDim(1), int(blocked[1]), int(blocked[2])
        if min(rows, columns) > 1:
            blocks = AffineMap(2, 0, (i // rows, j // columns, i % rows, j % columns))
            return Encoding.of([DENSE, COMPRESSED, DENSE, DENSE], blocks)
        return _thin_blocks(rows, columns)
    hint = suggest(name, _NAMES) or f"; use one of {', '.join(_NAMES)}, or a map"
    raise error(f"there is no format '{name}'{hint}")


def _thin_blocks(rows: int, columns: int) -> Encoding:
    """A dimension with blocks of 1 needs no second level."""
    sides = (AffineDim(0), rows), (AffineDim(1), columns)
    inner = [dim % size for dim, size in sides if size > 1]
    blocks = AffineMap(2, 0, (*(dim // size for dim, size in sides), *inner))
    return Encoding.of([DENSE, COMPRESSED] + [DENSE] * len(inner), blocks)


def _spelled(format: str) -> Encoding:
    from sparse_opt.ir.locations import Source  # noqa: PLC0415 - names need no parser
    from sparse_opt.syntax.parser import parse_source  # noqa: PLC0415

    text = format.strip()
    if not text.startswith("#"):
        text = f"#sparse_tensor.encoding<{{ map = {text} }}>"
    try:
        module = parse_source(Source("<format>", f"module attributes {{the.format = {text}}} {{}}"))
    except SparseOptError as problem:
        raise error(f"in the format '{format}': {problem.diagnostics[0].message}") from None
    encoding = module.attributes["the.format"]
    if not isinstance(encoding, Encoding) or encoding.is_slice or encoding.lvl_to_dim is None:
        raise error(f"the format '{format}' is no encoding that can be stored")
    return encoding
