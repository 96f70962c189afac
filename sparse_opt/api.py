"""Parsing and transforming IR from Python."""

from __future__ import annotations

import gc
import io

from sparse_opt.ir import Op, error, verify
from sparse_opt.ir.locations import FileLocation, Source
from sparse_opt.ir.memos import Lease
from sparse_opt.limits import LARGEST_INPUT, TOO_LARGE, allow_deep_nesting
from sparse_opt.passes import PassManager
from sparse_opt.passes.pipeline_text import parse_pipeline
from sparse_opt.syntax.parser import parse_source

_BYTECODE_MAGIC = b"ML\xefR"
_TEXT_BETWEEN_COLLECTIONS = 2**23
_uncollected = 0
"""How much text was parsed since garbage was last collected for that reason."""


def source_of(content: str | bytes, name: str) -> Source:
    """Drops a byte-order mark and unifies line ends. Bytes that are not UTF-8 are kept."""
    if len(content) > LARGEST_INPUT:
        raise error(TOO_LARGE, FileLocation(name, 1, 1))
    if content[:4] == _BYTECODE_MAGIC:
        message = (
            "this is MLIR bytecode, and sparse-opt reads only text;"
            " convert it first: mlir-opt FILE -o text.mlir"
        )
        raise error(message, FileLocation(name, 1, 1))
    text = content if isinstance(content, str) else content.decode("utf-8", "surrogateescape")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    return Source(name, newlines.decode(text.removeprefix("\ufeff"), final=True))


def parse(text: str | bytes, *, name: str = "<string>", allow_unregistered: bool = False) -> Op:
    """The verified `builtin.module` that `text` spells. `str()` of it gives text again.

    `name` stands for the file in diagnostics. `allow_unregistered` lets the ops, types and
    attributes of unknown dialects pass through. Bad input raises `SparseOptError`.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"parse takes MLIR text, not a {type(text).__name__}; read a file first")
    allow_deep_nesting()
    _collect_in_time(len(text))
    lease = Lease()
    module = parse_source(source_of(text, name), allow_unregistered=allow_unregistered)
    vars(module)["lease"] = lease
    verify(module)
    return module


def _collect_in_time(size: int) -> None:
    """A module is a cycle, and Python's collector counts its objects, however large they are."""
    global _uncollected
    if _uncollected > _TEXT_BETWEEN_COLLECTIONS and gc.isenabled():
        _uncollected = 0
        gc.collect()
    _uncollected += size


def run_pipeline(module: Op, pipeline: str, *, verify_each: bool = True) -> Op:
    """Changes `module` in place, and returns it.

    `pipeline` is as for --pass-pipeline: `"canonicalize,func.func(sparse-vectorization{vl=8})"`.
    Errors raise `SparseOptError`; warnings go to Python's `warnings`.
    """
    if not isinstance(module, Op):
        raise TypeError(f"run_pipeline takes what parse returns, not a {type(module).__name__}")
    allow_deep_nesting()
    PassManager(verify_each=verify_each).run(module, parse_pipeline(pipeline))
    return module
