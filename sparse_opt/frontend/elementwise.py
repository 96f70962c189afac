"""Operators and ufuncs, with broadcasting."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparse_opt.frontend import graph
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.graph import BOOL, Node, Number
from sparse_opt.frontend.scalars import rule_for
from sparse_opt.frontend.terms import (
    Term,
    active_trace,
    dtype_of_sample,
    lift,
    like_sample,
    scipy_class,
)
from sparse_opt.runtime.data.elements import DType

COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
OPERATORS: dict[str, Callable[..., Any]] = {
    **COMPARISONS,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": operator.abs,
    "invert": operator.invert,
}
_LOGICAL = {
    "logical_and": "bitwise_and",
    "logical_or": "bitwise_or",
    "logical_xor": "bitwise_xor",
    "logical_not": "invert",
}
_OF_OWN_TYPE = ("absolute", "real", "imag", "isnan", "isinf", "isfinite")
_SIMPLE_POWERS = {1: "copy", 2: "square", 0.5: "sqrt"}


def broadcast(name: str, operands: Sequence[Term], dtype: DType) -> Node:
    """For operands that have the dtypes which `name` takes."""
    if rule_for(name, operands[-1].dtype) is None:
        raise refusal(
            f"{name} is not traced for {operands[-1].dtype}; write it with other operations,"
            " or apply it outside the function"
        )
    shape = graph.broadcast_shape([operand.shape for operand in operands])
    loops = [len(graph.without_ones(shape[:axis])) for axis in range(len(shape))]
    uses = [operand.use(loops[len(shape) - operand.ndim :]) for operand in operands]
    plain = graph.Apply(name, uses, dtype)
    arrays = [use.node for use in uses if use.node.rank]
    if len(arrays) > 1 or len(uses) != 2 or not arrays or not arrays[0].encoding:
        return plain
    if name == "power" and operands[0].is_scipy and operands[0].node.rank:
        return graph.OnEntries(name, uses, dtype)  # As in SciPy, even for a negative exponent.
    return plain if plain.encoding else _sparse_if_zero(plain)


def _sparse_if_zero(plain: graph.Apply) -> Node:
    """For a sparse operand and a number that the code gets only at run time."""
    name, uses, nodes = plain.name, plain.uses, plain.operands
    if any(isinstance(node, Number) for node in nodes):
        is_sparse = graph.is_zero_at_zero(name, nodes)
        return graph.OnEntries(name, uses, plain.dtype) if is_sparse else plain
    trace = active_trace()
    number = next(trace.assumptions)
    if name in ("add", "subtract") or number in trace.refuted:
        return plain
    zeros = [Number(0, node.dtype) if node.rank else node for node in nodes]
    check = graph.Assumption(graph.apply(name, *zeros, dtype=plain.dtype), number)
    return graph.OnEntries(name, uses, plain.dtype, check)


def cast(term: Term, dtype: DType) -> Term:
    return term.with_node(graph.cast(term.node, dtype))


def _result(name: str, operands: Sequence[Term], sample: Any) -> Term:
    dtype = given = dtype_of_sample(sample)
    if name in COMPARISONS:
        given = _compared_as(operands)
    elif name in _OF_OWN_TYPE:
        given = operands[0].dtype
        dtype = given if name == "absolute" and given.kind != "c" else dtype
    arguments = [cast(operand, given) for operand in operands]
    if name == "power":
        name, arguments = _power(*arguments)
    elif name == "divide" and operands[0].is_sparse and not operands[1].is_sparse:
        # As in SciPy, the absent entries are not divided, not even by zero.
        inverse = broadcast("reciprocal", arguments[1:], dtype)
        name, arguments = "multiply", [arguments[0], arguments[1].with_node(inverse)]
    return like_sample(broadcast(_LOGICAL.get(name, name), arguments, dtype), sample, operands)


def _compared_as(operands: Sequence[Term]) -> DType:
    """A Python integer is compared by its value, whatever the other's range."""
    dtype: DType = np.result_type(*(operand.dense_sample() for operand in operands))
    if dtype.kind in "iu" and dtype.itemsize < 8 and any(o.kind is int for o in operands):
        return graph.INT
    return dtype


def _power(base: Term, exponent: Term) -> tuple[str, list[Term]]:
    known = exponent.node.value.item() if isinstance(exponent.node, Number) else None
    if known in _SIMPLE_POWERS and not exponent.ndim:
        return _SIMPLE_POWERS[known], [base]
    if base.is_scipy and base.node.rank and not exponent.ndim:
        return "power", [base.with_node(graph.sparsified(base.node)), exponent]
    return "power", [base, exponent]


def _samples(operands: Sequence[Term], *, dense: bool = False) -> list[Any]:
    graph.broadcast_shape([operand.shape for operand in operands])
    return [operand.dense_sample() if dense else operand.sample() for operand in operands]


def _as_zero(sample: Any) -> Any:
    """SciPy warns of what most numbers would do to the absent entries."""
    if getattr(sample, "shape", ()):
        return sample
    return sample.dtype.type(0) if isinstance(sample, np.ndarray) else type(sample)(0)


def operate(name: str, *values: Any) -> Term:
    """Python's operator, but `multiply` and `power` are elementwise for matrices too."""
    operands = list(map(lift, values))
    has_tensor = any(operand.is_sparse and not operand.is_scipy for operand in operands)
    samples = _samples(operands, dense=has_tensor)
    has_scipy = not has_tensor and any(operand.is_scipy for operand in operands)
    with np.errstate(all="ignore"):
        if has_scipy and name in COMPARISONS:
            sample = operator.ne(*map(_as_zero, samples))
        elif has_scipy and name == "multiply":
            first, second = samples if operands[0].is_scipy else samples[::-1]
            sample = first.multiply(second)
        elif operands[0].is_scipy and name == "power" and has_scipy:
            sample = samples[0].power(samples[1])
        elif has_scipy:
            sample = _with_scipy(name, samples)
        elif any(operand.kind is np.matrix for operand in operands):
            sample = getattr(np, name)(*samples)
        else:
            sample = OPERATORS[name](*samples)
    return _result(name, operands, sample)


def _with_scipy(name: str, samples: Sequence[Any]) -> Any:
    try:
        return OPERATORS[name](*samples)
    except (NotImplementedError, TypeError):
        raise refusal(
            f"SciPy has no {name} for these operands; for the stored entries alone write"
            f" np.where(a != 0, np.{name}(...), 0), and for all of them use a.toarray()"
        ) from None


def call_ufunc(ufunc: Any, *values: Any, dtype: Any = None) -> Term:
    """On a sparse operand it acts as on the dense one, and is sparse if zero stays zero."""
    operands = list(map(lift, values))
    with np.errstate(all="ignore"):
        samples = _samples(operands, dense=True)
        sample = ufunc(*samples) if dtype is None else ufunc(*samples, dtype=dtype)
    if isinstance(sample, tuple):
        raise refusal(f"{ufunc.__name__} is not traced; compute each of its results on its own")
    return _result(ufunc.__name__.replace("true_", ""), operands, sample)


def extremum(name: str, sparse: Term, other: Any) -> Term:
    """SciPy's methods `maximum` and `minimum`."""
    operands = [sparse, lift(other)]
    if not all(operand.is_scipy or not operand.is_sparse for operand in operands):
        return call_ufunc(getattr(np, name), *operands)
    first, second = _samples(operands)
    return _result(name, operands, getattr(first, name)(_as_zero(second)))


def where(condition: Any, x: Any = None, y: Any = None) -> Term:
    if x is None or y is None:
        raise refusal("the size of np.where(c) depends on the data; write np.where(c, x, y)")
    test, *choices = operands = [lift(condition), lift(x), lift(y)]
    sample = np.where(*_samples(operands, dense=True))
    arguments = [cast(test, BOOL), *(cast(choice, sample.dtype) for choice in choices)]
    return like_sample(broadcast("where", arguments, sample.dtype), sample, operands)


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Term:
    result = lift(a)
    for ufunc, bounds in ((np.maximum, (a_min, min)), (np.minimum, (a_max, max))):
        for bound in bounds:
            result = result if bound is None else call_ufunc(ufunc, result, bound)
    return result


def astype(x: Term, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Term:
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"cannot cast {x.dtype} to {np.dtype(dtype)} by the rule '{casting}'")
    lift(np.zeros(2, dtype))  # Refuses what kernels cannot compute with.
    return cast(x, np.dtype(dtype))


def triangle(m: Any, k: Any = 0, *, is_lower: bool) -> Term:
    matrix = lift(m)
    if matrix.ndim < 2:
        raise refusal("a triangle is traced only of a matrix; add an axis, as in x[None, :]")
    row, column = _coordinates(matrix, 2), _coordinates(matrix, 1)
    last = row if isinstance(k, int) and k == 0 else operate("add", row, k)
    keeps = operate("less_equal" if is_lower else "greater_equal", column, last)
    zero = Term(Number(0, matrix.dtype), (), np.generic)
    return matrix.with_node(broadcast("where", [keeps, matrix, zero], matrix.dtype))


def _coordinates(term: Term, from_end: int) -> Term:
    axis = term.ndim - from_end
    if term.shape[axis] == 1:
        return Term(Number(0, graph.INT), (), np.generic)
    shape = (term.shape[axis],) + (1,) * (from_end - 1)
    return Term(graph.Iota(term.node, term.axes.index(axis)), shape, np.ndarray)


def toarray(x: Term) -> Term:
    node = x.node.operands[0] if isinstance(x.node, graph.Convert) and x.node.encoding else x.node
    node = graph.Convert(node, None) if node.encoding or node.densifies else node
    return Term(node, x.shape, np.ndarray)


def todense(x: Term) -> Term:
    return Term(toarray(x).node, x.shape, np.matrix if x.is_matrix else np.ndarray)


def asformat(x: Term, format: str | None, copy: bool = False) -> Term:
    """The kernels that use it choose the formats that suit them."""
    if format is None:
        return x
    if format not in ("csr", "csc", "coo"):
        raise refusal(f"the format '{format}' is not traced; give jit a format= for its results")
    return Term(graph.sparsified(x.node), x.shape, scipy_class(format, is_matrix=x.is_matrix))
