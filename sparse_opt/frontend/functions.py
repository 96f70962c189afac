"""What stands for each of NumPy's and SciPy's functions and methods in a trace."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.frontend import elementwise, graph, indexing, reductions
from sparse_opt.frontend.elementwise import call_ufunc, operate
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.terms import Term, active_trace, as_sparse, lift, scipy_class

Operation = Callable[..., Any]

_REDUCTIONS = ("sum", "mean", "prod", "max", "min", "any", "all")
_SCIPY_UFUNCS = (
    "arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin sinh sqrt"
    " tan tanh trunc"
)


def _filled_like(a: Term, fill_value: Any, dtype: Any = None) -> Term:
    if isinstance(fill_value, Term):
        return operate("multiply", _filled_like(a, 1, dtype), elementwise.cast(fill_value, a.dtype))
    if a.is_sparse:
        raise refusal("this would be a dense array of a sparse one's shape; write 0 * a for zeros")
    active_trace().numbers_vary = True
    return lift(np.full(a.shape, fill_value, dtype or a.dtype))


def _entrywise(ufunc: Any, a: Term) -> Term:
    """For one that keeps zeros. The node of a single element does not tell that it is sparse."""
    result = call_ufunc(ufunc, a)
    return result if result.is_sparse or not a.is_sparse else as_sparse(result, [a])


def _plain(a: Term, dtype: Any = None, copy: bool | None = None) -> Term:
    if a.is_sparse:
        raise refusal("NumPy makes no array of a sparse one; write a.toarray() if dense is meant")
    return Term(graph.cast(a.node, np.dtype(dtype or a.dtype)), a.shape, np.ndarray)


def _same(a: Term, order: str = "K") -> Term:
    return a


def _round(a: Term, decimals: int = 0) -> Term:
    if a.dtype.kind in "iu" and decimals >= 0:
        return a
    if not decimals:
        return _entrywise(np.rint, a)
    whole = _entrywise(np.rint, operate("multiply", a, 10.0**decimals))
    return elementwise.cast(operate("divide", whole, 10.0**decimals), a.dtype)


def _outer(a: Any, b: Any) -> Term:
    return reductions.tensordot(_flat(a), _flat(b), 0)


def _vdot(a: Any, b: Any) -> Term:
    return reductions.matmul(_conjugate(_flat(a)), _flat(b))


def _flat(a: Any) -> Term:
    return indexing.ravel(_plain(lift(a)))


def _conjugate(a: Term, copy: bool = True) -> Term:
    return _entrywise(np.conjugate, a) if a.dtype.kind == "c" else a


def _diag(v: Term, k: int = 0) -> Term:
    return indexing.diagonal(v, k) if v.ndim != 1 else elementwise.toarray(_diags(v, offsets=k))


def _diags(
    diagonals: Term, offsets: int = 0, *, format: str | None = None, is_matrix: bool = False
) -> Term:
    if not isinstance(diagonals, Term) or diagonals.ndim != 1 or offsets != 0:
        raise refusal("only a main diagonal is traced; scale sparse.eye_array(n, k=k) by a vector")
    ones = scipy.sparse.eye_array(diagonals.shape[0], dtype=diagonals.dtype, format="csr")
    node = operate("multiply", ones, diagonals).node
    return Term(node, ones.shape, scipy_class(format or "csr", is_matrix=is_matrix))


def _sparse_triangle(a: Term, k: int = 0, format: str | None = None, *, is_lower: bool) -> Term:
    kept = elementwise.triangle(a, k, is_lower=is_lower)
    if not kept.is_sparse:
        kept = Term(graph.sparsified(kept.node), kept.shape, scipy.sparse.coo_matrix)
    return elementwise.asformat(kept, format)


def _construct(kind: Any, source: Term, *, dtype: Any = None, copy: bool = False) -> Term:
    sample = kind(source.sample())
    node = graph.cast(source.node, np.dtype(dtype or source.dtype))
    shape = (1,) * (sample.ndim - source.ndim) + source.shape
    return Term(graph.sparsified(node), shape, kind)


def _power(a: Term, n: Any, dtype: Any = None) -> Term:
    return operate("power", a if dtype is None else elementwise.astype(a, dtype), n)


def _reshape(a: Term, *shape: Any, order: str = "C", copy: bool | None = None) -> Term:
    return indexing.reshape(a, shape[0] if len(shape) == 1 else shape, order)


def _transpose(a: Term, *order: Any, axes: Any = None, copy: bool = False) -> Term:
    return indexing.transpose(a, order[0] if len(order) == 1 else order or axes)


def _sparse_diagonal(a: Term, k: int = 0) -> Term:
    return indexing.diagonal(a, k)


def _shape(a: Term) -> graph.Shape:
    active_trace().numbers_vary = True
    return a.shape


_SHARED: dict[str, Operation] = {
    **{name: partial(reductions.reduction, name) for name in _REDUCTIONS},
    "astype": elementwise.astype,
    "clip": elementwise.clip,
    "copy": _same,
    "diagonal": indexing.diagonal,
    "dot": reductions.dot,
    "ravel": indexing.ravel,
    "round": _round,
    "squeeze": indexing.squeeze,
    "std": reductions.std,
    "swapaxes": indexing.swapaxes,
    "trace": indexing.trace,
    "var": reductions.var,
}
"""Both functions of NumPy and methods."""

METHODS: dict[str, Operation] = {
    **_SHARED,
    "conj": _conjugate,
    "conjugate": _conjugate,
    "flatten": indexing.ravel,
    "reshape": _reshape,
    "transpose": _transpose,
}
SPARSE_METHODS: dict[str, Operation] = {
    **METHODS,
    **{name: partial(_entrywise, getattr(np, name)) for name in _SCIPY_UFUNCS.split()},
    **{f"to{name}": partial(elementwise.asformat, format=name) for name in ("csr", "csc", "coo")},
    "asformat": elementwise.asformat,
    "count_nonzero": reductions.count_nonzero,
    "diagonal": _sparse_diagonal,
    "maximum": partial(elementwise.extremum, "maximum"),
    "minimum": partial(elementwise.extremum, "minimum"),
    "multiply": partial(operate, "multiply"),
    "power": _power,
    "tensordot": reductions.tensordot,
    "toarray": elementwise.toarray,
    "todense": elementwise.todense,
}
PROPERTIES: dict[str, Operation] = {
    "A": _plain,
    "A1": _flat,
    "T": indexing.transpose,
    "dtype": lambda a: a.dtype,
    "imag": partial(_entrywise, np.imag),
    "mT": lambda a: indexing.swapaxes(a, -1, -2),
    "ndim": lambda a: a.ndim,
    "nnz": reductions.entry_count,
    "real": partial(_entrywise, np.real),
    "shape": _shape,
    "size": lambda a: reductions.entry_count(a) if a.is_scipy else prod(_shape(a)),
}
FUNCTIONS: dict[Any, Operation] = {
    **{getattr(np, name): operation for name, operation in _SHARED.items() if hasattr(np, name)},
    **{getattr(np, name): PROPERTIES[name] for name in ("imag", "ndim", "real", "shape", "size")},
    np.amax: _SHARED["max"],
    np.amin: _SHARED["min"],
    np.around: _round,
    np.count_nonzero: reductions.count_nonzero,
    np.diag: _diag,
    np.einsum: reductions.einsum,
    np.expand_dims: indexing.expand_dims,
    np.full_like: _filled_like,
    np.inner: reductions.inner,
    np.linalg.norm: reductions.norm,
    np.ones_like: lambda a, dtype=None: _filled_like(a, 1, dtype),
    np.outer: _outer,
    np.ravel: lambda a: _flat(a) if a.kind is np.matrix else indexing.ravel(a),
    np.reshape: indexing.reshape,
    np.tensordot: reductions.tensordot,
    np.transpose: indexing.transpose,
    np.tril: partial(elementwise.triangle, is_lower=True),
    np.triu: partial(elementwise.triangle, is_lower=False),
    np.vdot: _vdot,
    np.where: elementwise.where,
    np.zeros_like: lambda a, dtype=None: _filled_like(a, 0, dtype),
}
"""Those that reach a tracer through `__array_function__`."""

UNDISPATCHED: dict[tuple[str, str], Operation] = {
    ("numpy", "array"): _plain,
    ("numpy", "asarray"): _plain,
    ("scipy", "diags"): partial(_diags, is_matrix=True),
    ("scipy", "diags_array"): _diags,
    **{
        ("scipy", name): partial(_construct, getattr(scipy.sparse, name))
        for format in ("csr", "csc", "coo")
        for name in (f"{format}_array", f"{format}_matrix")
    },
    ("scipy", "norm"): reductions.norm,
    ("scipy", "tril"): partial(_sparse_triangle, is_lower=True),
    ("scipy", "triu"): partial(_sparse_triangle, is_lower=False),
}
"""Functions without a protocol, by package and name. The traced function's globals get these."""

ADVICE = {
    name: advice
    for names, advice in {
        "data indices indptr row col coords nonzero flatnonzero argwhere": (
            "work on the whole array, as in np.where(a != 0, f(a), 0)"
        ),
        "setdiag fill_diagonal": "add sparse.diags_array(d - a.diagonal())",
        "eliminate_zeros sum_duplicates sort_indices prune": "leave it out: results are tidy",
        "item tolist": "return the value, and convert it outside",
        "argmax argmin": "return the values, or compare them with their max or min",
        "concatenate stack hstack vstack": "keep the parts in a tuple",
        "solve inv pinv lstsq": "return the matrix and solve outside, or iterate with while_loop",
    }.items()
    for name in names.split()
}
