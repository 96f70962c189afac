"""A node as Python sees it: with a class, and with its axes of size one.

The class and the dtype of a result are never worked out here. NumPy or SciPy is asked, by running
the operation on samples, which are two long wherever their operands are not one long.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.formats.long_dimensions import SHORT_DIMENSION, is_long
from sparse_opt.frontend import graph
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.graph import Node, Number, Shape, Use
from sparse_opt.runtime.data.elements import DType, element_of
from sparse_opt.runtime.data.foreign import is_on_a_gpu, unwrapped
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, DeviceArray, DeviceTensor
from sparse_opt.runtime.data.scipy_arrays import SCIPY_ELEMENTS, encoding_for, twin_of
from sparse_opt.runtime.data.tensor import SparseTensor, as_array
from sparse_opt.runtime.errors import UnfitError

SCIPY: tuple[Any, ...] = (scipy.sparse.sparray, scipy.sparse.spmatrix)
ARRAYS: tuple[Any, ...] = (np.ndarray, SparseTensor, *SCIPY, *DEVICE_CLASSES)
PYTHON_NUMBERS = (bool, int, float, complex)


class Trace:
    """One run of a function on tracers."""

    def __init__(self, *, numbers_vary: bool, refuted: frozenset[int]) -> None:
        self.numbers_vary = numbers_vary
        """Whether the numbers met from here on may come from sizes or from integer arguments."""
        self.assumptions = itertools.count()
        self.refuted = refuted
        """The numbers of those that have failed for these arguments."""
        self.constants: dict[Node, Any] = {}
        self.scope: graph.Scope | None = None


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def active_trace() -> Trace:
    trace = current.get()
    if trace is None:
        raise refusal("this traced value has outlived its function; return it from there")
    return trace


@dataclass(frozen=True, eq=False)
class Term:
    node: Node
    shape: Shape
    kind: Any
    """Its class. `np.generic` stands for all of NumPy's scalars."""

    @property
    def dtype(self) -> DType:
        return self.node.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_scipy(self) -> bool:
        return issubclass(self.kind, SCIPY)

    @property
    def is_sparse(self) -> bool:
        return self.is_scipy or self.kind is SparseTensor

    @property
    def is_matrix(self) -> bool:
        """Whether `*` is a matrix product."""
        return issubclass(self.kind, np.matrix | scipy.sparse.spmatrix)

    @property
    def format(self) -> str:
        return str(self.kind.__name__[:3])

    @property
    def axes(self) -> list[int]:
        """Those that the node has."""
        return [axis for axis, size in enumerate(self.shape) if size != 1]

    def use(self, loops: Sequence[int] | dict[int, int]) -> Use:
        """`loops` has one for each axis."""
        return Use(self.node, tuple(loops[axis] for axis in self.axes))

    def with_node(self, node: Node) -> Term:
        return Term(node, self.shape, self.kind)

    def dense_sample(self) -> Any:
        number = self.node.value if isinstance(self.node, Number) else np.ones((), self.dtype)
        if self.kind in PYTHON_NUMBERS:
            return number.item()
        if self.kind is np.generic:
            return number[()]
        ones = np.ones([1 if size == 1 else 2 for size in self.shape], self.dtype)
        return ones.view(np.matrix) if self.kind is np.matrix else ones

    def sample(self) -> Any:
        return self.kind(self.dense_sample()) if self.is_scipy else self.dense_sample()


def scipy_class(format: str, *, is_matrix: bool) -> Any:
    format = format if format in ("csc", "coo") else "csr"
    return getattr(scipy.sparse, f"{format}_{'matrix' if is_matrix else 'array'}")


def class_of(value: Any) -> Any:
    if isinstance(value, SCIPY):
        return scipy_class(value.format, is_matrix=isinstance(value, scipy.sparse.spmatrix))
    if isinstance(value, DeviceTensor):
        twin = twin_of(value.encoding) if value.dtype.char in SCIPY_ELEMENTS else None
        return scipy_class(twin.format, is_matrix=value.is_matrix) if twin else SparseTensor
    if type(value) in (*PYTHON_NUMBERS, SparseTensor, np.matrix):
        return type(value)
    return np.generic if isinstance(value, np.generic) else np.ndarray


def dtype_of_sample(sample: Any) -> DType:
    dtype: DType = sample.dtype if hasattr(sample, "dtype") else np.result_type(type(sample))
    return dtype


def room_of(value: Any) -> int:
    """The longest axis of an array that is not far longer than what the array stores."""
    longest: int = max(value.shape) if value.shape else 0
    if longest <= SHORT_DIMENSION:
        return SHORT_DIMENSION
    if isinstance(value, SparseTensor | DeviceTensor):
        stored = max(array.size for array in value.arrays)
    elif isinstance(value, SCIPY) and hasattr(value, "indptr"):
        stored = max(value.data.size, value.indptr.size)
    else:
        stored = value.size
    if not is_long(longest, stored):
        return longest
    return max([SHORT_DIMENSION, *(size for size in value.shape if not is_long(size, stored))])


def input_for(value: Any) -> tuple[Node, Term]:
    """The parameter that takes such a value, and the term for it."""
    kind, encoding = class_of(value), None
    try:
        if isinstance(value, SparseTensor | DeviceTensor):
            encoding = value.encoding
        elif isinstance(value, SCIPY):
            encoding = encoding_for(value)
        elif not isinstance(value, DeviceArray):
            value = as_array(value)
        element_of(value.dtype)
    except UnfitError as problem:
        raise refusal(f"an operand {problem}") from None
    node = graph.Input(value.shape, value.dtype.newbyteorder("="), encoding, room_of(value))
    return node, _affordable(Term(graph.squeezed(node), value.shape, kind))


def lift(value: Any) -> Term:
    """A value that the function has made without its arguments is the same in each call."""
    if isinstance(value, Term):
        return value
    trace = active_trace()
    if isinstance(value, (*PYTHON_NUMBERS, np.number, np.bool_)):
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            value = float(value)
        array = np.asarray(value)
        kind = next(k for k in (np.generic, *PYTHON_NUMBERS) if isinstance(value, k))
        return Term(Number(array, array.dtype, varies=trace.numbers_vary), (), kind)
    if is_on_a_gpu(value):
        value = unwrapped(value, "an operand")
    node, term = input_for(value)
    trace.constants[node] = value.copy() if isinstance(value, np.ndarray | list) else value
    return term


def like_sample(node: Node, sample: Any, operands: Sequence[Term]) -> Term:
    """The result of an operation that gave `sample` for the samples of the operands."""
    outline = getattr(sample, "shape", ())
    if len(graph.without_ones(outline)) != node.rank:  # As when `a != b` is plainly `True`.
        shapes = " and ".join(str(operand.shape) for operand in operands)
        raise refusal(f"SciPy does not broadcast {shapes} here; use NumPy's function, which does")
    shape = graph.with_ones(node.shape, outline)
    term = Term(graph.cast(node, dtype_of_sample(sample)), shape, class_of(sample))
    if not term.is_scipy:
        return _affordable(as_sparse(term, operands)) if node.encoding else term
    # SciPy passes through COO for some products, but its users want what they started with.
    if term.format == "coo" and node.rank == 2 and all(t.format != "coo" for t in operands):
        term = Term(term.node, shape, _compressed_class(node, is_matrix=term.is_matrix))
    return _affordable(term)


def _affordable(term: Term) -> Term:
    """In COO, if the positions of its rows or columns would dwarf its entries."""
    if not term.is_scipy or term.ndim != 2:
        return term
    if term.shape[term.format == "csc"] <= max(term.node.room, graph.MOST_MADE_DENSE):
        return term
    return Term(term.node, term.shape, scipy_class("coo", is_matrix=term.is_matrix))


def as_sparse(term: Term, operands: Sequence[Term]) -> Term:
    """For an operation that NumPy has for dense arrays alone."""
    sparse = [operand for operand in operands if operand.is_sparse]
    if not sparse:
        return term
    leader = sparse[0]
    if any(operand.kind is SparseTensor for operand in sparse):
        return Term(term.node, term.shape, SparseTensor)
    if leader.ndim == term.ndim:
        kind = leader.kind
    else:
        kind = scipy_class("csr" if term.ndim == 2 else "coo", is_matrix=False)
    node = graph.cast(term.node, np.dtype(np.float32)) if term.dtype == np.float16 else term.node
    return Term(node, term.shape, kind)


def _compressed_class(node: Node, *, is_matrix: bool) -> Any:
    by_columns = node.encoding and node.encoding.is_permutation and not node.encoding.is_identity
    return scipy_class("csc" if by_columns else "csr", is_matrix=is_matrix)
