"""The operators and reductions of `SparseTensor`. `jit` compiles each of them."""

from __future__ import annotations

import contextvars
import numbers
import operator
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numpy as np

import sparse_opt

_DENSE = (numbers.Number, np.generic, np.ndarray, list)


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    def operation(*operands: Any, **options: Any) -> Any:
        return function(*operands, **options)

    return sparse_opt.jit(operation)


def _compute(function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    from sparse_opt.runtime.data.scipy_arrays import as_tensor  # noqa: PLC0415 - a cycle

    # In a context of its own, since these are values even while some function is being traced.
    return as_tensor(contextvars.Context().run(_compiled(function), *operands, **options))


def _is_operand(value: Any) -> bool:
    is_scipy = type(value).__module__.startswith("scipy.sparse")
    return is_scipy or isinstance(value, (Arithmetic, *_DENSE))


def _operator(function: Callable[..., Any], *, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Arithmetic, *others: Any) -> Any:
        if not all(map(_is_operand, others)):
            return NotImplemented
        operands = (*others, self) if is_reflected else (self, *others)
        return _compute(function, *(np.array(x) if type(x) is list else x for x in operands))

    return method


def _both_ways(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, is_reflected=True)


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Arithmetic, axis: Any = None, **options: Any) -> Any:
        """As NumPy's, with `keepdims`. Absent entries count as zeros."""
        return _compute(function, self, axis, **options)

    return method


class Arithmetic:
    """Each operation gives what NumPy's would for the dense tensor, but does not make that."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __matmul__, __rmatmul__ = _both_ways(operator.matmul)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)
    __lt__, __gt__ = _both_ways(operator.lt)
    __le__, __ge__ = _both_ways(operator.le)
    __neg__, __pos__ = _operator(operator.neg), _operator(operator.pos)
    __abs__, __invert__ = _operator(operator.abs), _operator(operator.invert)

    sum, mean, prod = _reduction(np.sum), _reduction(np.mean), _reduction(np.prod)
    min, max = _reduction(np.min), _reduction(np.max)
    any, all = _reduction(np.any), _reduction(np.all)

    def __bool__(self) -> NoReturn:
        raise ValueError("a SparseTensor is neither true nor false; use any(), all() or nnz")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options or not all(map(_is_operand, inputs)):
            return NotImplemented
        return _compute(
            getattr(ufunc, method) if method != "__call__" else ufunc, *inputs, **options
        )

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, options: Any) -> Any:
        if not all(issubclass(kind, Arithmetic | np.ndarray) for kind in kinds):
            return NotImplemented
        return _compute(function, *arguments, **options)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        # SciPy's operators yield to an operand that NumPy takes for a single object.
        if str(sys._getframe(1).f_globals.get("__name__")).startswith("scipy.sparse."):
            return np.empty((), object)
        raise TypeError("a SparseTensor is not made dense unasked; call its toarray()")
