"""Transposes, reshapes, subscripts and diagonals."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.frontend import graph
from sparse_opt.frontend.elementwise import cast, operate, where
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.graph import INT, Node, Number, Shape, Use
from sparse_opt.frontend.reductions import axes_of, reduction
from sparse_opt.frontend.terms import Term, class_of, lift, scipy_class


def transpose(a: Any, axes: Any = None, copy: bool = False) -> Term:
    x = lift(a)
    order = [*range(x.ndim)][::-1] if axes is None else axes_of(tuple(axes), x.ndim)
    if sorted(order) != [*range(x.ndim)]:
        raise ValueError(f"the axes {axes} are no permutation of {x.ndim} axes")
    kept = [axis for axis in order if x.shape[axis] != 1]
    node = graph.viewed(x.use({axis: loop for loop, axis in enumerate(kept)}))
    kind = class_of(x.sample().T) if x.is_scipy and order == [1, 0] else x.kind
    return Term(node, tuple(x.shape[axis] for axis in order), kind)


def swapaxes(a: Term, axis1: int, axis2: int) -> Term:
    order = [*range(a.ndim)]
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(a, order)


def reshape(a: Term, shape: Any, order: str = "C", *, copy: bool | None = None) -> Term:
    sizes: Shape = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    known = -prod(sizes)
    if sizes.count(-1) == 1 and known:
        sizes = tuple(prod(a.shape) // known if size == -1 else size for size in sizes)
    if prod(sizes) != prod(a.shape) or min(sizes, default=0) < 0:
        raise ValueError(f"cannot reshape an array of shape {a.shape} into {shape}")
    if order == "F":
        return transpose(reshape(transpose(a), sizes[::-1]))
    if order != "C":
        raise refusal(f"a traced array has no layout for order='{order}'; say 'C' or 'F'")
    if a.is_matrix and len(sizes) != 2:
        sizes = (1,) * (2 - len(sizes)) + sizes if len(sizes) < 2 else graph.without_ones(sizes)
    inner = graph.without_ones(sizes)
    if inner != a.node.shape and prod(inner) >= 2**63:
        raise ValueError(f"64 bits cannot number the elements of an array of shape {a.shape}")
    node = a.node if inner == a.node.shape else graph.Reshape(a.node, inner)
    if a.is_scipy and sizes != a.shape:
        return Term(node, sizes, scipy_class("coo", is_matrix=a.is_matrix))
    return Term(node, sizes, a.kind if a.ndim else np.ndarray)


def ravel(a: Any, order: str = "C") -> Term:
    return reshape(lift(a), -1, order)


def squeeze(a: Term, axis: Any = None) -> Term:
    return _with_axes_of(a, np.squeeze(np.asarray(a.dense_sample()), axis))


def expand_dims(a: Term, axis: Any) -> Term:
    return _with_axes_of(a, np.expand_dims(np.asarray(a.dense_sample()), axis))


def _with_axes_of(a: Term, sample: Any) -> Term:
    return reshape(a, graph.with_ones(a.node.shape, sample.shape))


def diagonal(a: Term, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Term:
    pair = axes_of((axis1, axis2), a.ndim)
    x = transpose(a, [*(axis for axis in range(a.ndim) if axis not in pair), *pair])
    row, column = max(-operator.index(offset), 0), max(operator.index(offset), 0)
    size = max(min(x.shape[-2] - row, x.shape[-1] - column), 0)
    ranges = [*map(range, x.shape[:-2]), range(row, row + size), range(column, column + size)]
    node = _sliced(x, ranges if size else [*ranges[:-2], range(0), range(0)])
    if size != 1:
        node = graph.viewed(Use(node, (*range(node.rank - 1), node.rank - 2)))
    result = Term(graph.converted(node, None), (*x.shape[:-2], size), np.ndarray)
    return Term(result.node, (1, size), np.matrix) if a.kind is np.matrix else result


def trace(a: Term, offset: int = 0) -> Term:
    return reduction("sum", diagonal(a, offset), -1)


def subscript(x: Term, key: Any) -> Term:
    parts = _spelled_out(key if isinstance(key, tuple) else (key,), x.ndim)
    own = [part for part in parts if part is not None]
    chosen = [_selection(part, size) for part, size in zip(own, x.shape, strict=True)]
    lists = [axis for axis, each in enumerate(chosen) if _is_list(each)]
    fancy = [n for n, part in enumerate(parts) if not (part is None or isinstance(part, slice))]
    if len(lists) > 1 or (lists and fancy[-1] - fancy[0] >= len(fancy)):
        raise refusal("only one axis at a time takes an array of indices; write x[i][:, j]")
    steps = [each if _is_sliced(x, each) else None for each in chosen]
    ranges = [
        range(size) if each is None else each for each, size in zip(steps, x.shape, strict=True)
    ]
    result = Term(_sliced(x, ranges), tuple(map(len, ranges)), x.kind)
    for axis in reversed(range(x.ndim)):
        if steps[axis] is None:
            result = _take(result, axis, chosen[axis])
    sizes = iter(
        (len(each),) * isinstance(part, slice) if isinstance(each, range) else np.shape(each)
        for part, each in zip(own, chosen, strict=True)
    )
    groups = [(1,) if part is None else next(sizes) for part in parts]
    return _as_indexed(x, result.node, parts, groups)


def _is_sliced(x: Term, selection: Any) -> bool:
    """To pick rows backwards takes no sort, as a slice does, but a list of them."""
    return isinstance(selection, range) and (selection.step > 0 or len(selection) > x.node.room)


def _is_list(selection: Any) -> bool:
    return not isinstance(selection, range) and bool(np.shape(selection))


def _as_indexed(x: Term, node: Node, parts: Sequence[Any], groups: Sequence[Shape]) -> Term:
    """`groups` has the axes that each part of the subscript gives."""
    shape = tuple(size for group in groups for size in group)
    if not shape:
        return Term(node, (), np.generic)
    if x.is_matrix:
        return Term(node, tuple(size for group in groups for size in group or (1,)), x.kind)
    if x.is_scipy and (len(shape) != x.ndim or any(part is None for part in parts)):
        return Term(node, shape, scipy.sparse.coo_array)
    return Term(node, shape, x.kind if x.ndim else np.ndarray)


def _spelled_out(key: tuple[Any, ...], ndim: int) -> list[Any]:
    """With a part for each axis, and no ellipsis."""
    missing = ndim - sum(part is not None and part is not ... for part in key)
    gaps = [n for n, part in enumerate(key) if part is ...]
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"too many indices for an array of {ndim} dimensions")
    at = gaps[0] if gaps else len(key)
    return [*key[:at], *[slice(None)] * missing, *key[at + 1 :]]


def _selection(part: Any, size: int) -> Any:
    """A range, an array of coordinates, or a term for them."""
    if isinstance(part, slice):
        return range(size)[part]
    if not isinstance(part, Term):
        part = np.asarray(part)
        if part.dtype.kind == "b" and part.shape == (size,):
            part = np.flatnonzero(part)
    if part.dtype.kind == "b":
        raise refusal("the size of x[mask] depends on the data; write np.where(mask, x, 0)")
    if part.dtype.kind not in "iu":
        raise IndexError(f"an index is an integer, not {part.dtype}")
    if isinstance(part, Term):
        return part
    if part.size and not -size <= part.min() <= part.max() < size:
        raise IndexError(f"the index {part} is out of bounds for an axis of size {size}")
    part = part.astype(INT) % max(size, 1)
    return part if part.ndim else range(part, part + 1)


def _sliced(x: Term, ranges: Sequence[range]) -> Node:
    if all(each == range(size) for each, size in zip(ranges, x.shape, strict=True)):
        return x.node
    if any(size == 1 and not each for each, size in zip(ranges, x.shape, strict=True)):
        nothing = lift(np.zeros(tuple(map(len, ranges)), x.dtype)).node
        return graph.sparsified(nothing) if x.node.encoding else nothing
    bounds = []
    for dim, axis in enumerate(x.axes):
        each = ranges[axis] or range(0)
        offset, stride = Number(each.start, INT, varies=True), Number(each.step, INT)
        size: Node = Number(len(each), INT, varies=len(each) != 1)
        if not each:  # Its type must not say so.
            size = graph.apply("copy", size)
        bounds.append(
            [offset, graph.Size(x.node, dim) if len(each) == x.shape[axis] else size, stride]
        )
    shape = tuple(len(ranges[axis]) for axis in x.axes)
    return graph.squeezed(graph.Slice(x.node, shape, bounds))


def _take(x: Term, axis: int, selection: Any) -> Term:
    """The axes of the selection take the place of `axis`."""
    size = x.shape[axis]
    picks = selection if isinstance(selection, Term) else np.asarray(selection, INT)
    shape = (*x.shape[:axis], *picks.shape, *x.shape[axis + 1 :])
    dim, added = len(graph.without_ones(x.shape[:axis])), len(graph.without_ones(picks.shape))
    others = [n if n < dim else n + added for n in range(x.node.rank - (size != 1))]
    new = tuple(range(dim, dim + added))
    if size == 1 and isinstance(picks, Term):
        raise refusal("an axis of size 1 takes no traced index; write 0")
    if x.node.encoding or size == 1:
        if isinstance(picks, Term) or picks.ndim != 1:
            raise refusal(
                "a sparse array takes slices and fixed lists as indices; to pick rows,"
                " multiply by a sparse matrix with a one for each"
            )
        ones = np.ones(len(picks), x.dtype), picks, np.arange(len(picks) + 1)
        selector = scipy.sparse.csr_array(ones, shape=(len(picks), size))
        summed = [len(others) + added] * (size != 1)
        factors = [
            Use(x.node, (*others[:dim], *summed, *others[dim:])),
            Use(lift(selector if x.node.encoding else selector.toarray()).node, (*new, *summed)),
        ]
        product = graph.Apply("multiply", factors, x.dtype)
        return Term(graph.reduced("add", product, summed, is_sparse=True), shape, x.kind)
    at = cast(lift(picks), INT)
    if isinstance(picks, Term):
        length = Term(graph.Size(x.node, dim), (), int)
        at = where(operate("less", at, 0), operate("add", at, length), at)
    kept = [n for n in range(x.node.rank) if n != dim]
    subscripts = [Use(graph.Iota(x.node, n), (loop,)) for n, loop in zip(kept, others, strict=True)]
    subscripts.insert(dim, Use(at.node, new))
    return Term(graph.Gather(x.node, subscripts), shape, x.kind)
