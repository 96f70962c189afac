"""Sums, extrema, norms and contractions."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.frontend import graph
from sparse_opt.frontend.elementwise import call_ufunc, cast, operate
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.graph import Node, Use
from sparse_opt.frontend.scalars import rule_for
from sparse_opt.frontend.terms import Term, dtype_of_sample, lift, like_sample

_COMBINERS = {
    "sum": "add",
    "mean": "add",
    "any": "add",
    "prod": "multiply",
    "all": "multiply",
    "max": "maximum",
    "min": "minimum",
}


def axes_of(axis: Any, ndim: int) -> list[int]:
    listed = range(ndim) if axis is None else axis if isinstance(axis, tuple | list) else [axis]
    for each in listed:
        if not -ndim <= operator.index(each) < ndim:
            raise np.exceptions.AxisError(each, ndim)
    return [operator.index(each) % ndim for each in listed]


def reduction(
    method: str, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False
) -> Term:
    x, name = lift(a), _COMBINERS[method]
    axes, options = (
        axes_of(axis, x.ndim) if x.ndim else [],
        {} if dtype is None else {"dtype": dtype},
    )
    if x.is_scipy and not keepdims and hasattr(x.kind, method):
        sample = getattr(x.sample(), method)(axis=axis, **options)
    else:
        sample = getattr(np, method)(x.dense_sample(), axis=axis, **options)
        if keepdims and axes and not isinstance(sample, np.matrix):
            sample = np.expand_dims(sample, tuple(axes))
    dtype = dtype_of_sample(sample)
    if rule_for(name, dtype) is None:
        raise refusal(f"{method} is not traced for {dtype}; take abs, real or imag first")
    if name in ("maximum", "minimum") and any(x.shape[each] == 0 for each in axes):
        raise ValueError(f"there is no {method} of an empty axis")
    dims = [dim for dim, each in enumerate(x.axes) if each in axes]
    total = np.promote_types(dtype, np.float32) if method == "mean" else dtype
    stays_sparse = x.is_sparse and name == "add" and x.node.rank - len(dims) > 1
    node = graph.reduced(name, graph.cast(x.node, total), dims, is_sparse=stays_sparse)
    if method == "mean" and dims:
        count = graph.cast(_count(x.node, dims), total)
        if node.encoding:
            node = graph.apply("multiply", node, graph.apply("reciprocal", count))
        else:
            node = graph.apply("divide", node, count)
    if scipy.sparse.issparse(sample):
        node = graph.sparsified(node)
    elif x.is_scipy:
        node = graph.converted(node, None)
    return like_sample(node, sample, [x])


def _count(node: Node, dims: Sequence[int]) -> Node:
    sizes = [graph.cast(graph.Size(node, dim), np.dtype(float)) for dim in dims]
    return reduce(lambda x, y: graph.apply("multiply", x, y), sizes)


def _squared_magnitude(x: Term) -> Term:
    return call_ufunc(np.square, call_ufunc(np.absolute, x) if x.dtype.kind == "c" else x)


def var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Term:
    x = lift(a)
    centred = call_ufunc(np.subtract, x, reduction("mean", x, axis, keepdims=True))
    total = reduction("sum", _squared_magnitude(centred), axis, keepdims=keepdims)
    count = max(prod(x.shape[each] for each in axes_of(axis, x.ndim)) - ddof, 0)
    divisor = graph.Number(float(count), np.dtype(float), varies=True)
    return operate("divide", total, Term(divisor, (), float))


def std(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Term:
    return call_ufunc(np.sqrt, var(a, axis, ddof=ddof, keepdims=keepdims))


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Term:
    term = lift(x)
    term = cast(term, np.dtype(float)) if term.dtype.kind in "biu" else term
    if term.is_matrix:
        term = Term(term.node, term.shape, scipy.sparse.csr_array if term.is_sparse else np.ndarray)
    axes = axes_of(axis, term.ndim)
    if isinstance(ord, Term):
        raise refusal("the order of a norm cannot be traced; write it as a constant")
    np.linalg.norm(term.dense_sample(), ord, axis)  # Refuses what NumPy does.

    def along(method: str, operand: Term, *over: int) -> Term:
        result = reduction(method, operand, over, keepdims=True)
        return Term(result.node, result.shape, np.ndarray)

    magnitude, extreme = call_ufunc(np.absolute, term), "min" if str(ord)[0] == "-" else "max"
    if ord in (None, "fro", "f") or (ord == 2 and len(axes) == 1):
        result = call_ufunc(np.sqrt, along("sum", _squared_magnitude(term), *axes))
    elif len(axes) == 2:
        if ord not in (1, -1, np.inf, -np.inf):
            raise refusal(f"the matrix norm {ord!r} needs singular values; use 'fro', 1 or inf")
        summed, compared = axes if abs(ord) == 1 else axes[::-1]
        result = along(extreme, along("sum", magnitude, summed), compared)
    elif abs(ord) == np.inf:
        result = along(extreme, magnitude, *axes)
    elif ord == 0:
        result = along("sum", cast(cast(term, graph.BOOL), magnitude.dtype), *axes)
    else:
        total = along("sum", call_ufunc(np.power, magnitude, ord), *axes)
        result = call_ufunc(np.power, total, 1 / ord)
    shape = tuple(size for n, size in enumerate(result.shape) if keepdims or n not in axes)
    return Term(graph.converted(result.node, None), shape, np.ndarray if shape else np.generic)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Term:
    return reduction("sum", cast(lift(a), graph.BOOL), axis, keepdims=keepdims)


def entry_count(x: Term) -> Term:
    is_stored = x.node.encoding and not x.node.cancels
    node = graph.EntryCount(x.node) if is_stored else count_nonzero(x).node
    return Term(node, (), int)


Labels = Sequence[Hashable]


def _sizes(operands: Sequence[Term], inputs: Sequence[Labels]) -> dict[Hashable, int]:
    """Those other than one."""
    sizes: dict[Hashable, int] = {}
    for operand, labels in zip(operands, inputs, strict=True):
        for label, size in zip(labels, operand.shape, strict=True):
            if size != 1 and sizes.setdefault(label, size) != size:
                raise _mismatch(operands)
    return sizes


def _mismatch(operands: Sequence[Term]) -> ValueError:
    shapes = " and ".join(str(operand.shape) for operand in operands)
    return ValueError(f"the shapes {shapes} do not match in this product")


def _contract(
    operands: Sequence[Term], inputs: Sequence[Labels], output: Labels, sample: Any
) -> Term:
    sizes, dtype = _sizes(operands, inputs), dtype_of_sample(sample)
    kept = [label for label in output if label in sizes]
    loops = {label: n for n, label in enumerate(dict.fromkeys([*kept, *sizes]))}
    uses = [
        cast(operand, dtype).use([loops.get(label, 0) for label in labels])
        for operand, labels in zip(operands, inputs, strict=True)
    ]
    product = graph.viewed(uses[0]) if len(uses) == 1 else graph.Apply("multiply", uses, dtype)
    is_sparse = scipy.sparse.issparse(sample) or _is_sparse(operands, uses, len(kept))
    if len(loops) > len(kept):
        node: Node = graph.Reduce("add", product, len(kept), is_sparse=is_sparse)
    else:
        node = product if is_sparse else graph.converted(product, None)
    return like_sample(node, sample, operands)


def _is_sparse(operands: Sequence[Term], uses: Sequence[Use], rank: int) -> bool:
    """For a contraction that SciPy lacks: whether its result is a matrix or more with gaps."""
    sparse = [use for operand, use in zip(operands, uses, strict=True) if operand.is_sparse]
    covers = any({*range(rank)} <= {*use.dims} for use in sparse)
    return rank > 1 and (covers or len(sparse) == len(uses))


def _samples(*operands: Term) -> list[Any]:
    is_dense = any(operand.is_sparse and not operand.is_scipy for operand in operands)
    return [operand.dense_sample() if is_dense else operand.sample() for operand in operands]


def matmul(a: Any, b: Any) -> Term:
    x, y = operands = lift(a), lift(b)
    if not (x.ndim and y.ndim):
        raise ValueError("@ takes no single numbers; multiply them with *")
    if x.shape[-1] != y.shape[-min(y.ndim, 2)]:
        raise _mismatch(operands)
    rows, columns = ["i"][: x.ndim - 1], ["j"][: y.ndim - 1]
    left, right = [*range(-x.ndim, -2), *rows, "k"], [*range(-y.ndim, -2), "k", *columns]
    _sizes(operands, [left, right])
    output = [*range(-max(x.ndim, y.ndim), -2), *rows, *columns]
    return _contract(operands, [left, right], output, operator.matmul(*_samples(x, y)))


def matrix_power(a: Term, exponent: Any) -> Term:
    if isinstance(exponent, Term) or operator.index(exponent) < 1:
        raise refusal("** of a matrix is traced for a constant from 1 up; use power for elements")
    return reduce(matmul, [a] * exponent)


def dot(a: Any, b: Any) -> Term:
    x, y = lift(a), lift(b)
    if not (x.ndim and y.ndim):
        return operate("multiply", x, y) if x.is_sparse else call_ufunc(np.multiply, x, y)
    return matmul(x, y) if y.ndim <= 2 else tensordot(x, y, (-1, -2))


def tensordot(a: Any, b: Any, axes: Any = 2) -> Term:
    x, y = operands = lift(a), lift(b)
    pair: Any = axes if np.iterable(axes) else ([*range(-axes, 0)], [*range(axes)])
    ours, theirs = axes_of(pair[0], x.ndim), axes_of(pair[1], y.ndim)
    if [x.shape[axis] for axis in ours] != [y.shape[axis] for axis in theirs]:
        raise _mismatch(operands)
    left = list(range(x.ndim))
    right = [ours[theirs.index(n)] if n in theirs else x.ndim + n for n in range(y.ndim)]
    output = [label for label in left + right if label not in ours]
    sample = np.tensordot(x.dense_sample(), y.dense_sample(), (ours, theirs))
    return _contract(operands, [left, right], output, sample)


def inner(a: Any, b: Any) -> Term:
    x, y = lift(a), lift(b)
    result = tensordot(x, y, (-1, -1) if x.ndim and y.ndim else 0)
    return result if result.ndim else Term(result.node, (), np.generic)


def einsum(subscripts: Any, *values: Any, optimize: Any = False, dtype: Any = None) -> Term:
    """The order of the products is the planner's, whatever `optimize` says."""
    if not isinstance(subscripts, str):
        subscripts, values = _from_sublists([subscripts, *values])
    operands = list(map(lift, values))
    sample = np.einsum(subscripts, *(operand.dense_sample() for operand in operands), dtype=dtype)
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    inputs = [_labels(text, x.ndim) for text, x in zip(left.split(","), operands, strict=True)]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    return _contract(operands, inputs, _labels(right, np.ndim(sample)), sample)


def _labels(text: str, ndim: int) -> list[Hashable]:
    """The axes of an ellipsis count back from its end."""
    before, _, after = text.partition("...")
    return [*before, *range(len(before) + len(after) - ndim, 0), *after]


def _from_sublists(arguments: Sequence[Any]) -> tuple[str, tuple[Any, ...]]:
    def spelled(sublist: Sequence[Any]) -> str:
        return "".join("..." if n is ... else chr(65 + n + 6 * (n >= 26)) for n in sublist)

    paired = len(arguments) // 2 * 2
    output = "".join(f"->{spelled(last)}" for last in arguments[paired:])
    return ",".join(map(spelled, arguments[1:paired:2])) + output, tuple(arguments[:paired:2])
