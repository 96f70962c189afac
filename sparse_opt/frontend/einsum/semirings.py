"""`semiring=`: from a name or a pair of functions to the scalar ops that they come to."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.frontend import fusion, graph, scalars
from sparse_opt.frontend.closures import Environment
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.terms import Trace, current, input_for, lift
from sparse_opt.frontend.tracer import Tracer, term_of
from sparse_opt.ir import Builder, Value, suggest
from sparse_opt.notation.einsum import TensorKind
from sparse_opt.runtime.data.elements import DType, dtype_of
from sparse_opt.runtime.errors import operand_error

Function = Callable[[Any, Any], Any]

_NAMED: dict[str, tuple[Function, Function]] = {
    "plus-times": (np.add, np.multiply),
    "min-plus": (np.minimum, np.add),
    "max-plus": (np.maximum, np.add),
    "max-times": (np.maximum, np.multiply),
    "max-min": (np.maximum, np.minimum),
    "min-max": (np.minimum, np.maximum),
    "or-and": (np.logical_or, np.logical_and),
}
_UFUNCS: dict[Any, Function] = {
    min: np.minimum,
    max: np.maximum,
    operator.add: np.add,
    operator.mul: np.multiply,
}
_PROBES = (0, 1, 2, 5, -1, -6, 100, -100)


class Operations(NamedTuple):
    """A semiring as the user gives it."""

    add: Function
    multiply: Function
    identity: Any = None

    @classmethod
    def read(cls, semiring: Any) -> Operations:
        if isinstance(semiring, str):
            name = semiring.replace("_", "-")
            if name not in _NAMED:
                hint = suggest(name, _NAMED) or f"; use one of {', '.join(_NAMED)}"
                raise operand_error(f"there is no semiring '{semiring}'{hint}")
            return cls(*_NAMED[name])
        is_sized = isinstance(semiring, tuple) and len(semiring) in (2, 3)
        if not (is_sized and all(map(callable, semiring[:2]))):
            raise operand_error(
                "a semiring is a name such as 'min-plus', (add, multiply) or"
                f" (add, multiply, identity); not {semiring!r}"
            )
        add, multiply = (_UFUNCS.get(function, function) for function in semiring[:2])
        return cls(add, multiply, *semiring[2:])

    @property
    def is_logical(self) -> bool:
        """Whether it computes with truth values, whatever the operands hold."""
        return self.add in (np.logical_or, np.logical_and, np.logical_xor)

    def environment(self) -> Environment | None:
        """What the user's own functions close over."""
        own = [each for each in (self.add, self.multiply) if not isinstance(each, np.ufunc)]
        return Environment(own) if own else None

    def traced_for(self, result: TensorKind) -> Semiring | None:
        """None if it is what einsum does anyway."""
        dtype = dtype_of(result.element)
        if self.identity is None and self[:2] in (_NAMED["plus-times"], _NAMED["or-and"]):
            return None
        semiring = Semiring.traced(self, dtype)
        last = result.encoding.lvl_types[-1] if result.encoding else None
        if last and (last.is_dense or last.is_padded) and semiring.absent.number:
            raise operand_error(
                f"the format fills its gaps with zeros, but this semiring's are"
                f" {semiring.absent.number}; use one such as 'csr'"
            )
        return semiring


class _Step(NamedTuple):
    name: str
    """A row of `scalars`, or `cast`, or `number`."""
    dtype: DType
    operands: tuple[int, ...] = ()
    """Earlier steps. The two arguments count as the first two."""
    bits: bytes = b""

    @property
    def number(self) -> Any:
        return np.frombuffer(self.bits, self.dtype).item()


class Semiring(NamedTuple):
    """Traced for one type of element. Unlike functions, it can be the key of compiled code."""

    sum: tuple[_Step, ...]
    product: tuple[_Step, ...]
    absent: _Step

    @classmethod
    def traced(cls, operations: Operations, dtype: DType) -> Semiring:
        add, multiply, given = operations
        sum = _trace(add, dtype)
        identity = _identity_of(add, dtype) if given is None else _fitted(given, dtype)
        overflows = dtype.kind in "iu" and multiply is np.add
        if identity and (overflows or multiply is np.multiply) and identity in _extremes(dtype):
            multiply = _absorbing(multiply, identity)
        return cls(sum, _trace(multiply, dtype), _Step("number", dtype, (), identity.tobytes()))

    def identity(self, b: Builder) -> Value:
        return scalars.number(b, self.absent.number, scalars.type_of(self.absent.dtype))

    def add(self, b: Builder, x: Value, y: Value) -> Value:
        return _emit(b, self.sum, [x, y], self.absent.dtype)

    def multiply(self, b: Builder, x: Value, y: Value) -> Value:
        return _emit(b, self.product, [x, y], self.absent.dtype)


def _absorbing(multiply: Function, identity: Any) -> Function:
    """A dense operand holds the identity for an absent entry, which arithmetic would not keep."""
    return lambda x, y: np.where((x == identity) | (y == identity), identity, multiply(x, y))


def _extremes(dtype: DType) -> list[Any]:
    if dtype.kind in "iu":
        return [dtype.type(np.iinfo(dtype).min), dtype.type(np.iinfo(dtype).max)]
    return [dtype.type(-np.inf), dtype.type(np.inf)]


def _identity_of(add: Function, dtype: DType) -> Any:
    """Tries the usual ones on a few numbers."""
    with np.errstate(all="ignore"):
        probes = [*np.array(_PROBES).astype(dtype)]
        for candidate in *np.array([0, 1, -1]).astype(dtype), *_extremes(dtype):
            if all(add(candidate, x) == x == add(x, candidate) for x in probes):
                return candidate
    raise operand_error(
        f"cannot tell the identity of the semiring's sum in {dtype}; pass (add, multiply, identity)"
    )


def _fitted(identity: Any, dtype: DType) -> Any:
    with np.errstate(all="ignore"):
        fitted = np.array(identity).astype(dtype)[()] if np.isscalar(identity) else None
    if fitted is None or (dtype.kind in "biu" and fitted.item() != identity):
        raise operand_error(f"the identity {identity!r} of the semiring does not fit {dtype}")
    return fitted


def _trace(function: Function, dtype: DType) -> tuple[_Step, ...]:
    token = current.set(Trace(numbers_vary=False, refuted=frozenset()))
    try:
        terms = [input_for(dtype.type(1))[1] for _ in range(2)]
        result = lift(term_of(function(*map(Tracer, terms)))).node
        if not np.can_cast(result.dtype, dtype, "same_kind"):
            raise refusal(f"the semiring makes {result.dtype} of {dtype}; pass that as dtype=")
        result = graph.apply("copy", graph.cast(result, dtype))
    finally:
        current.reset(token)
    numbers = {term.node: number for number, term in enumerate(terms)}
    steps = []
    for node in fusion.in_order([result]):
        if isinstance(node, graph.Number):
            steps.append(_Step("number", node.dtype, (), node.value.tobytes()))
        elif isinstance(node, graph.Apply) and not node.rank:
            operands = tuple(numbers[use.node] for use in node.uses)
            steps.append(_Step(node.name, node.dtype, operands))
        elif node not in numbers:
            message = "a semiring's functions may use only their two arguments and numbers"
            raise refusal(message, node.place)
        numbers.setdefault(node, len(numbers))
    return tuple(steps)


def _emit(b: Builder, steps: tuple[_Step, ...], values: list[Value], dtype: DType) -> Value:
    dtypes = [dtype, dtype, *(step.dtype for step in steps)]
    for step in steps:
        operands = [values[number] for number in step.operands]
        if step.name == "number":
            values.append(scalars.number(b, step.number, scalars.type_of(step.dtype)))
        elif step.name == "cast":
            values.append(scalars.cast(b, operands[0], dtypes[step.operands[0]], step.dtype))
        else:
            rule = scalars.rule_for(step.name, dtypes[step.operands[-1]])
            assert rule is not None
            values.append(rule(b, *operands))
    return values[-1]
