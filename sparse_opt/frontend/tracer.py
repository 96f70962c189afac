"""What a traced function gets in place of each array: it records what is done to it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np

from sparse_opt.frontend import elementwise, functions, indexing, reductions, trees
from sparse_opt.frontend.elementwise import OPERATORS, operate
from sparse_opt.frontend.errors import (
    LIBRARIES,
    TraceError,
    UntracedAttributeError,
    package_of,
    refusal,
)
from sparse_opt.frontend.functions import Operation
from sparse_opt.frontend.terms import Term, active_trace, lift

_VIEWS = "T mT A A1 real imag transpose reshape ravel squeeze swapaxes diagonal expand_dims asarray"
_REDUCING_UFUNCS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_CLASS_TESTS = ("__instancecheck__", "issparse", "isspmatrix", "isscalar")
_ELSEWHERE = "compute it outside the function, and pass it in or apply it to the result"


class Tracer:
    __array_priority__ = 1000
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, term: Term, *, is_shared: bool = False) -> None:
        self._term = term
        self._trace = active_trace()
        self._scope = self._trace.scope
        self._is_shared = is_shared
        """Whether the plain function would see a change of it through another array."""

    def __repr__(self) -> str:
        term = self._term
        return f"<traced {term.kind.__name__} of {term.dtype}, shape {term.shape}>"

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """The user's `isinstance` and `issparse` take the usual branch; libraries' do not."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_name.startswith(_CLASS_TESTS):
            frame = frame.f_back
        if package_of(frame) in LIBRARIES:
            return Tracer
        return self._term.dtype.type if self._term.kind is np.generic else self._term.kind

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in functions.PROPERTIES:
            return record(name, functions.PROPERTIES[name], self)
        methods = functions.SPARSE_METHODS if self._term.is_sparse else functions.METHODS
        if name not in methods:
            raise refusal(_untraced(f".{name}", name), kind=UntracedAttributeError)
        return partial(record, name, methods[name], self)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise refusal(f"jit cannot trace a change of .{name}; compute a new array")
        super().__setattr__(name, value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method == "reduce" and name in _REDUCING_UFUNCS:
            reduction = functions.METHODS[_REDUCING_UFUNCS[name]]
            return record(name, reduction, *inputs, **{"axis": 0, **options})
        if method != "__call__":
            raise refusal(_untraced(f"np.{name}.{method}", method))
        # An operator with an array on its left arrives here too.
        is_operator = isinstance(inputs[0], np.ndarray | np.generic) and not options
        if name == "matmul":
            return record(name, reductions.matmul, *inputs, **options)
        if is_operator and name in OPERATORS and self._term.is_sparse:
            return record(name, partial(_operate, name), *inputs)
        return record(name, partial(elementwise.call_ufunc, ufunc), *inputs, **options)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        name = function.__name__
        if function not in functions.FUNCTIONS:
            raise refusal(_untraced(f"{function.__module__}.{name}", name))
        return record(name, functions.FUNCTIONS[function], *arguments, **options)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """SciPy's operators yield to an operand that NumPy takes for a single object."""
        frame, called = sys._getframe(1), ""
        while frame.f_back and package_of(frame) in ("numpy", "scipy"):
            frame, called = frame.f_back, frame.f_code.co_name
        if called.startswith("__") and called.strip("_") in _YIELDING:
            return np.empty((), object)
        what = "this call" if called.startswith("_") or not called else called
        raise refusal(f"{what} needs the values of a traced array; use operators, or {_ELSEWHERE}")

    def __getitem__(self, key: Any) -> Any:
        self._is_shared = self._is_shared or self._term.ndim > 0
        result = record("a subscript", indexing.subscript, self, key)
        result._is_shared = True
        return result

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise refusal("jit cannot trace x[...] = y; write x = np.where(mask, y, x)")

    def __len__(self) -> int:
        if not self._term.ndim or self._term.is_sparse:
            raise refusal("this has no len; use shape[0] of an array")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[n] for n in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise refusal(
            "a condition on a traced value is not known while tracing; write"
            " np.where(condition, x, y) for an if, sparse_opt.while_loop for a while,"
            " & and | for 'and' and 'or', and np.maximum or np.minimum for max and min"
        )

    def __float__(self) -> NoReturn:
        raise refusal(
            "a traced value is no Python number yet; use NumPy's functions in place of math's,"
            " astype in place of float or int, or return it and convert it outside"
        )

    __int__ = __complex__ = __float__

    def __index__(self) -> NoReturn:
        raise refusal(
            "a size, an axis or the bound of a slice or a range cannot be a traced value;"
            " pass a Python int, or loop with sparse_opt.fori_loop"
        )

    def __round__(self, ndigits: int = 0) -> Any:
        if not self._term.is_sparse:
            self.__float__()
        return self.round(ndigits)

    def __matmul__(self, other: Any) -> Any:
        return record("@", reductions.matmul, self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return record("@", reductions.matmul, other, self)

    def _update(self, other: Any, *, name: str) -> Any:
        term = self._term
        if not term.ndim or (term.is_sparse and name not in ("multiply", "divide")):
            return NotImplemented
        if self._is_shared or self._scope is not self._trace.scope:
            raise refusal(
                "this would change an argument, a loop's state or an array with views in place;"
                " write x = x + y for x += y"
            )
        new = term_of(record(name, partial(_operate, name), self, other))
        if new.shape != term.shape or not np.can_cast(new.dtype, term.dtype, "same_kind"):
            raise refusal(f"{new.dtype} of shape {new.shape} does not fit in place; write x = ...")
        self._term = elementwise.cast(new, term.dtype)
        return self


def term_of(value: Any) -> Any:
    if not isinstance(value, Tracer):
        return value
    if value._trace is not active_trace():
        raise refusal("this value was traced in another call; return it from there")
    return value._term


def record(name: str, operation: Operation, /, *arguments: Any, **options: Any) -> Any:
    """Carries out an operation on the terms of tracers."""
    if options.pop("out", None) is not None:
        raise refusal("jit cannot trace a write into an array; write x = x + y, without out=")
    terms, keywords = trees.map_leaves(term_of, (arguments, options))
    try:
        result = operation(*terms, **keywords)
    except (TraceError, IndexError):
        raise
    except (TypeError, ValueError, NotImplementedError) as problem:
        raise refusal(f"in {name}: {problem}") from None
    if not isinstance(result, Term):
        return result
    is_view = name in _VIEWS.split()
    if is_view and isinstance(arguments[0], Tracer):
        arguments[0]._is_shared = True
    return Tracer(result, is_shared=is_view)


def traced_version(function: Any, operation: Operation) -> Callable[..., Any]:
    """For a function or a class that no protocol dispatches."""

    def call(*arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], Tracer):
            return record(function.__name__, operation, *arguments, **options)
        return function(*arguments, **options)

    if not isinstance(function, type):
        return call

    class Constructor(type):
        __call__ = staticmethod(call)

        def __instancecheck__(cls, instance: Any) -> bool:
            kind = instance._term.kind if type(instance) is Tracer else type(instance)
            return issubclass(kind, function)

    return Constructor(function.__name__, (), {})


def _untraced(what: str, name: str) -> str:
    return f"jit cannot trace {what}; {functions.ADVICE.get(name, _ELSEWHERE)}"


def _operate(name: str, *values: Any) -> Term:
    operands = list(map(lift, values))
    # NumPy's operators yield to SciPy's, so the first sparse operand says what `*` means.
    deciding = [operand for operand in operands if operand.is_scipy][:1] or operands
    if any(operand.is_matrix for operand in deciding):
        if name == "multiply" and all(operand.ndim for operand in operands):
            return reductions.matmul(*operands)
        if name == "power":
            return reductions.matrix_power(*values)
    return operate(name, *operands)


_BINARY = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
_YIELDING = (*_BINARY, "matmul", "eq", "ne", "lt", "le", "gt", "ge")


def _define_operator(name: str, method: str) -> None:
    def forward(*operands: Any) -> Any:
        return record(name, partial(_operate, name), *operands)

    setattr(Tracer, f"__{method}__", forward)
    if method in _BINARY:
        setattr(Tracer, f"__r{method}__", lambda self, other: forward(other, self))
        setattr(Tracer, f"__i{method}__", lambda self, other: self._update(other, name=name))


for _name, _operator in OPERATORS.items():
    _define_operator(_name, _operator.__name__.rstrip("_"))
