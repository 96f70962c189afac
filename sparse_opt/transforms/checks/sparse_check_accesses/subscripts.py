"""The claims of ops that access single elements."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import affine, arith, bufferization, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.queries import SizeQueryOp
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import (
    AffineMap,
    Builder,
    MemRefType,
    Op,
    ShapedType,
    TensorType,
    UnrankedMemRefType,
    Value,
)
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.storage.checking import require
from sparse_opt.transforms.checks.sparse_check_accesses.checker import Checker, Rule
from sparse_opt.transforms.checks.sparse_check_accesses.claims import Claim, by_bounds
from sparse_opt.transforms.checks.sparse_check_accesses.facts import evaluate
from sparse_opt.transforms.checks.sparse_check_accesses.inference import level_sizes
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import Polynomial, as_polynomial


def outside(container: Value, dim: int, subscript: int | None = None) -> str:
    type = container.type
    plain = type.replace(encoding=None) if isinstance(type, TensorType) else type
    which = "a subscript" if subscript is None else f"the subscript {subscript}"
    return f"has {which} out of bounds in dimension {dim} of {plain}"


def is_storage(container: Value) -> bool:
    return is_sparse(container.type) or isinstance(container.op, st.ArrayOp | st.ExpandOp)


def check_below(c: Checker, subscript: Value, size: Polynomial, problem: str) -> None:
    number = c.facts.number(subscript)

    def in_place(b: Builder) -> Value:
        return arith.cmpi(b, "ult", subscript, c.conditions.value(b, size))

    c.claim([Claim(number), Claim(size - 1 - number)], problem, in_place)


def _kernel_nest(op: Op, container: Value) -> Op | None:
    """The outermost loop of the kernel that sparsification made this access for, if it did."""
    is_operand = is_storage(container) or isinstance(container.op, bufferization.ToBufferOp)
    nests = [loop for loop in op.ancestors() if is_kernel_loop(loop)] if is_operand else []
    return nests[-1] if nests and not isinstance(op, tensor.ExtractOp) else None


def _check_subscripts(
    c: Checker, container: Value, subscripts: Sequence[Value], sizes: Sequence[Polynomial]
) -> None:
    """A kernel's own subscripts are right if its operands' sizes agree, so those are checked."""
    nest = _kernel_nest(c.op, container)
    for dim, (subscript, size) in enumerate(zip(subscripts, sizes, strict=False)):
        problem = outside(container, dim, subscript.constant_int)
        claim = by_bounds(c.facts, size - 1 - c.facts.number(subscript), nest) if nest else None
        if nest and is_storage(container) and (claim is None or _may_be_padding(c.op, nest)):
            continue
        if nest and claim:
            c.claim_before(nest, [claim], problem)
        else:
            check_below(c, subscript, size, problem)


def _may_be_padding(op: Op, nest: Op) -> bool:
    """The loop over a padded level is longer than the level, and a branch skips the rest."""
    branch = op.enclosing(scf.IfOp)
    return branch is not None and nest.contains(branch) and bool(branch.results)


def _check_element(op: tensor.ExtractOp | memref.LoadOp, c: Checker) -> None:
    container = op.operands[len(op.operands) - len(op.indices) - 1]
    _check_subscripts(c, container, list(op.indices), c.facts.shape(container))


def _check_compress(op: st.CompressOp, c: Checker) -> None:
    b, rank = c.builder(), len(op.lvl_coords)
    sizes = level_sizes(c.facts, op.tensor)
    sizes = sizes or c.facts.all([st.lvl(b, op.tensor, level) for level in range(rank + 1)])
    _check_subscripts(c, op.tensor, list(op.lvl_coords), sizes)
    if _kernel_nest(op, op.tensor):
        return
    check_below(c, op.count, c.facts.shape(op.added)[0] + 1, "has a count beyond its list")
    limits = [sizes[rank], *(c.facts.shape(array)[0] for array in (op.values, op.filled))]
    with scf.for_(b, arith.index_constant(b, 0), op.count) as loop:
        last = memref.load(b, op.added, [loop.index])
        for limit in dict.fromkeys(limits):
            is_inside = arith.cmpi(b, "ult", last, c.conditions.value(b, limit))
            require(b, is_inside, f"'{op.name}' {outside(op.tensor, rank)}")


def _check_affine(op: affine.LoadOp | affine.StoreOp, c: Checker) -> None:
    applied = affine.Applied(op.map, list(op.indices))
    dims, symbols = c.facts.all(applied.dims), c.facts.all(applied.symbols)
    for dim, (expr, size) in enumerate(zip(op.map.results, c.facts.shape(op.memref), strict=True)):
        number, problem = evaluate(expr, dims, symbols), outside(op.memref, dim)
        if number is None:
            map = AffineMap(op.map.dim_count, op.map.symbol_count, (expr,))
            check_below(c, affine.apply(c.builder(), map, applied.operands), size, problem)
        else:
            c.claim([Claim(number), Claim(size - 1 - number)], problem)


def _check_axis(op: SizeQueryOp | st.LvlOp, c: Checker) -> None:
    type = op.source.type
    if isinstance(op, st.LvlOp):
        rank, noun = as_polynomial(levels_of(type).lvl_rank), "level"
    elif isinstance(type, ShapedType):
        rank, noun = as_polynomial(type.rank), "dimension"
    else:
        rank, noun = c.facts.number(rank_of(c.builder(), op.source)), "dimension"
    check_below(c, op.index, rank, f"asks for the size of a {noun} that does not exist")


def rank_of(b: Builder, value: Value) -> Value:
    is_memref = isinstance(value.type, MemRefType | UnrankedMemRefType)
    return (memref.rank if is_memref else tensor.rank)(b, value)


_ELEMENT_OPS = (
    memref.AtomicRMWOp,
    memref.GenericAtomicRMWOp,
    memref.LoadOp,
    memref.StoreOp,
    tensor.ExtractOp,
    tensor.InsertOp,
)
RULES: list[Rule] = [
    (_ELEMENT_OPS, _check_element),
    (st.CompressOp, _check_compress),
    ((affine.LoadOp, affine.StoreOp), _check_affine),
    ((SizeQueryOp, st.LvlOp), _check_axis),
]
