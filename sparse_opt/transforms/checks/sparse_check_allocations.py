"""The sparse-check-allocations pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import prod

from sparse_opt.dialects import arith, bufferization, memref
from sparse_opt.dialects.shaped.sizes import Mixed, known, mix
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Builder, MemRefType, Op, Value, before
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.storage import reading
from sparse_opt.storage.checking import all_of, any_of, element_bytes, require

_MOST_BYTES = 2**62
"""Leaves room for a header, and for an array to double, below the sign bit."""
_TOO_LARGE = "the program cannot allocate {}: the number of bytes overflows"


@dataclass(frozen=True)
class SparseCheckAllocations(Pass, anchor="func.func"):
    """Stop the program before the size of a buffer, or of a run of dense levels, wraps around."""

    buffers: bool = option(True, "Check memrefs too, and not only new sparse tensors.")

    def run(self, op: Op) -> None:
        for inner in op.walk():
            if isinstance(inner, memref.AllocOp | memref.AllocaOp | memref.ReallocOp):
                if self.buffers:
                    _check_buffer(inner)
            elif inner.results and is_fresh(inner.results[0]) and is_sparse(inner.result.type):
                _check_levels(inner)


def _check_buffer(op: Op) -> None:
    b, type = Builder(before(op), op.loc), op.result.typed(MemRefType)
    sizes = mix(type.shape, op.operands[isinstance(op, memref.ReallocOp) :])
    _require_at_most(b, sizes, _MOST_BYTES // element_bytes(type.element), _TOO_LARGE.format(type))


def _check_levels(op: Op) -> None:
    """Each run of dense levels multiplies the length of an array."""
    b, levels = Builder(before(op), op.loc), levels_of(op.result)
    dims = mix(levels.dim_shape, op.operands)
    shape = levels.type.replace(encoding=None)
    # Two positions for each parent, if the level is loose.
    most = _MOST_BYTES // max(element_bytes(levels.element), 2 * element_bytes(levels.pos_type))
    for is_stored, run in groupby(range(levels.lvl_rank), lambda n: levels.lvl_types[n].is_sparse):
        if not is_stored:
            sizes = [_level_size(b, op, level, dims) for level in run]
            message = _TOO_LARGE.format(f"the dense levels of {shape}")
            _require_at_most(b, sizes, most, message)
    if isinstance(op, bufferization.AllocTensorOp) and op.size_hint:
        hint = arith.minsi(b, op.size_hint, arith.index_constant(b, most // levels.lvl_rank))
        op.size_hint = b.folded(hint)


def _level_size(b: Builder, op: Op, level: int, dims: Sequence[Mixed]) -> Mixed:
    levels = levels_of(op.result)
    size = dims[levels.dim_of(level)]
    if isinstance(size, int) or levels.lvl_shape[level] >= 0:
        return levels.lvl_shape[level]
    return reading.level_size(b, levels, level, [size] * levels.dim_rank)


def _require_at_most(b: Builder, sizes: Sequence[Mixed], most: int, message: str) -> None:
    """Of their product. A negative size counts as a huge one."""
    fixed = prod(n % 2**64 for n in map(known, sizes) if n is not None)
    dynamic = [size for size in sizes if isinstance(size, Value) and known(size) is None]
    if not fixed or (not dynamic and fixed <= most):
        return
    zero, limit = arith.index_constant(b, 0), arith.index_constant(b, most // fixed)
    total, *others = dynamic or [arith.index_constant(b, 1)]
    fits = []
    for size in others:
        total, carry = b.create(arith.MulUIExtendedOp, total, size, results=[size.type] * 2).results
        fits.append(arith.cmpi(b, "eq", carry, zero))
    fits.append(arith.cmpi(b, "ule", total, limit))
    empty = [arith.cmpi(b, "eq", size, zero) for size in dynamic] if len(others) > 1 else []
    require(b, any_of(b, [all_of(b, fits), *empty]), message)
