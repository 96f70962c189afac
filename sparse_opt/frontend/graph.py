"""What a traced function computes, in index notation.

Axes of size one are left to the terms that wrap these nodes, so broadcasting is only a choice of
subscripts. Such axes occur in an `Input` or a `Slice` alone, until `squeezed` takes them out.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from sparse_opt.formats import COMPRESSED, DENSE, Encoding
from sparse_opt.formats.long_dimensions import SHORT_DIMENSION
from sparse_opt.frontend.errors import users_place
from sparse_opt.ir import AffineMap
from sparse_opt.runtime.data.elements import DType

Shape = tuple[int, ...]
BOOL, INT = np.dtype(bool), np.dtype(np.int64)

_PRODUCTS = ("multiply", "bitwise_and")
_KEEP_ABSENCE = ("copy", "cast")
_CHOICES = ("where", "maximum", "minimum", "fmax", "fmin")
_serials = itertools.count()


MOST_MADE_DENSE = 2**25
"""The elements of the largest sparse array or axis that turns dense without being asked to."""


class Scope:
    """The condition or the body of a loop."""

    def __init__(self) -> None:
        self.serial = next(_serials)
        self.variables: list[Node] = []
        self.results: list[Node] = []


class Node:
    cancels = False
    """Whether it may store zeros that SciPy would drop."""
    is_backed = True
    """Whether a dense array of its size exists anyway."""
    densifies: Node | None = None
    """The step at which a sparse operand turned into this dense value."""

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        operands: Iterable[Node] = (),
        encoding: Encoding | None = None,
    ) -> None:
        self.shape, self.dtype, self.encoding = shape, dtype, encoding
        self.operands = tuple(operands)
        self.serial = next(_serials)
        self.place = users_place()
        self.scopes: frozenset[Scope] = frozenset().union(*(o.scopes for o in self.operands))
        """Those whose variables it depends on."""
        self.origins = tuple((self, dim) for dim in range(len(shape)))
        """For each axis, one of a stored tensor that is as long."""
        self.room: int = max((o.room for o in self.operands), default=SHORT_DIMENSION)
        """An array of this length costs no more than the inputs that it comes from."""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def whole(self) -> Use:
        return Use(self, tuple(range(self.rank)))

    @property
    def home(self) -> Scope | None:
        return max(self.scopes, key=lambda scope: scope.serial, default=None)


class Use(NamedTuple):
    node: Node
    dims: tuple[int, ...]
    """For each axis of the node, the user's loop that is its subscript."""

    def through(self, loops: Sequence[int]) -> Use:
        return Use(self.node, tuple(loops[dim] for dim in self.dims))

    def spans(self, rank: int) -> bool:
        return len(set(self.dims)) == rank


class Input(Node):
    """An argument, or an array that the function closes over or makes for itself."""

    def __init__(self, shape: Shape, dtype: DType, encoding: Encoding | None, room: int) -> None:
        super().__init__(shape, dtype, (), encoding)
        self.room = room


class Variable(Node):
    def __init__(self, scope: Scope, like: Node) -> None:
        super().__init__(like.shape, like.dtype, (), like.encoding)
        self.scopes, self.room = frozenset([scope]), like.room
        scope.variables.append(self)


class Number(Node):
    """One that `varies` becomes a parameter, so that another value needs no other code."""

    def __init__(self, value: Any, dtype: DType, *, varies: bool = False) -> None:
        super().__init__((), dtype)
        self.value = np.asarray(value).astype(dtype)
        self.varies = varies and dtype != BOOL and bool(value != 0 and np.isfinite(value))


class Size(Node):
    def __init__(self, of: Node, dim: int) -> None:
        source, self.dim = of.origins[dim]
        super().__init__((), INT, [source])


class EntryCount(Node):
    def __init__(self, of: Node) -> None:
        super().__init__((), INT, [of])


class Iota(Node):
    """The coordinates along an axis."""

    is_backed = False

    def __init__(self, of: Node, dim: int) -> None:
        super().__init__((of.shape[dim],), INT, [of.origins[dim][0]])
        self.origins = (of.origins[dim],)


class Apply(Node):
    """A scalar function at each point. Its `name` is NumPy's, and a row of `scalars`."""

    def __init__(self, name: str, uses: Sequence[Use], dtype: DType, *checks: Node) -> None:
        self.name, self.uses = name, tuple(uses)
        axes = {loop: (node, dim) for node, dims in uses[::-1] for dim, loop in enumerate(dims)}
        sources = [axes[loop] for loop in range(len(axes))]
        shape = tuple(node.shape[dim] for node, dim in sources)
        sparse = [use for use in uses if use.node.encoding]
        nodes = [use.node for use in uses]
        is_sparse = sparse and (isinstance(self, OnEntries) or _keeps_zero(name, nodes))
        encoding = layout_after(sparse, shape) if is_sparse else None
        super().__init__(shape, dtype, [*nodes, *checks], encoding)
        self.origins = tuple(node.origins[dim] for node, dim in sources)
        self.cancels = (
            len(sparse) > 1
            or name in _CHOICES
            or (dtype == BOOL and name not in _KEEP_ABSENCE)
            or any(use.node.cancels for use in sparse)
        )
        spanning = [use.node for use in uses if use.spans(self.rank) and not use.node.encoding]
        self.is_backed = any(node.is_backed for node in spanning)
        self.is_outer = not encoding and all(is_outer(node) for node in spanning)
        """Whether it is larger than all that it is made of."""
        if not (encoding or self.is_backed):
            earlier = (use.node.densifies for use in uses if use.node.densifies)
            self.densifies = next(earlier, self if sparse else None)


class OnEntries(Apply):
    """Of a sparse operand and single numbers, and applied to the stored entries alone."""


class Assumption(Node):
    """That a single number is zero, as `0 > t` must be for `a > t` to be sparse.

    If it is not, the call fails with `message`, and the function is traced without the assumption.
    """

    PREFIX = "this fills in the absent entries, against assumption "

    def __init__(self, zero: Node, number: int) -> None:
        super().__init__((), BOOL, [zero])
        self.message = f"{self.PREFIX}{number}"


class Convert(Apply):
    """A copy in another format."""

    def __init__(self, source: Node, encoding: Encoding | None) -> None:
        super().__init__("copy", [source.whole], source.dtype)
        self.encoding, self.is_backed, self.is_outer, self.densifies = encoding, True, False, None


class Reduce(Node):
    """Combines `term` along all but its first `kept` axes."""

    is_backed = False

    def __init__(self, name: str, term: Node, kept: int, *, is_sparse: bool = False) -> None:
        self.name, self.term = name, term
        encoding = layout_after([term.whole], term.shape[:kept]) if is_sparse and kept else None
        super().__init__(term.shape[:kept], term.dtype, [term], encoding)
        self.origins, self.cancels = term.origins[:kept], True


class Slice(Node):
    """`bounds` has the offset, the size and the stride of each axis."""

    def __init__(self, source: Node, shape: Shape, bounds: Sequence[Sequence[Node]]) -> None:
        self.source, self.bounds = source, bounds
        encoding = source.encoding and layout_after([source.whole], shape)
        super().__init__(shape, source.dtype, [source, *itertools.chain(*bounds)], encoding)
        self.cancels = source.cancels


class Gather(Node):
    """The elements of a dense tensor at `subscripts`."""

    def __init__(self, source: Node, subscripts: Sequence[Use]) -> None:
        self.source, self.uses = source, tuple(subscripts)
        axes = {loop: (node, dim) for node, dims in subscripts for dim, loop in enumerate(dims)}
        sources = [axes[loop] for loop in range(len(axes))]
        shape = tuple(node.shape[dim] for node, dim in sources)
        super().__init__(shape, source.dtype, [source, *(use.node for use in subscripts)])
        self.origins = tuple(node.origins[dim] for node, dim in sources)


class Reshape(Node):
    def __init__(self, source: Node, shape: Shape) -> None:
        self.source = source
        self.sizes = [Number(size, INT, varies=True) for size in shape if len(shape) > 1]
        # The flat coordinates of a matrix may need more bits than its own.
        encoding = source.encoding and _row_major(shape, source.room)
        super().__init__(shape, source.dtype, [source, *self.sizes], encoding)
        self.cancels = source.cancels


class Squeeze(Node):
    """A dense tensor without its axes of size one."""

    def __init__(self, source: Node) -> None:
        super().__init__(without_ones(source.shape), source.dtype, [source])


class Loop(Node):
    """With `bounds`, the first variable of its body counts. Else it has a `condition`."""

    def __init__(
        self,
        initial: Sequence[Node],
        body: Scope,
        condition: Scope | None = None,
        bounds: Sequence[Node] = (),
    ) -> None:
        self.initial, self.body, self.condition, self.bounds = initial, body, condition, bounds
        tests = condition.results if condition else []
        super().__init__((), BOOL, [*initial, *bounds, *body.results, *tests])
        self.scopes -= {body, condition}


class LoopResult(Node):
    def __init__(self, loop: Loop, number: int) -> None:
        self.loop, self.number, like = loop, number, loop.initial[number]
        super().__init__(like.shape, like.dtype, [loop], like.encoding)
        self.cancels = loop.body.results[number].cancels


def without_ones(shape: Iterable[int]) -> Shape:
    return tuple(size for size in shape if size != 1)


def with_ones(shape: Shape, like: Iterable[int]) -> Shape:
    """Puts axes of size one back, where `like` has them."""
    sizes = iter(shape)
    return tuple(1 if size == 1 else next(sizes) for size in like)


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    """NumPy's function refuses a shape whose elements no integer can count."""
    axes = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    sizes = [without_ones(dict.fromkeys(axis)) or (1,) for axis in axes]
    if any(len(choices) > 1 for choices in sizes):
        listed = " and ".join(str(shape) for shape in shapes if shape)
        raise ValueError(f"the shapes {listed} cannot be broadcast together")
    return tuple(size for (size,) in reversed(sizes))


def is_outer(node: Node) -> bool:
    return isinstance(node, Iota) or (isinstance(node, Apply) and node.is_outer)


def is_number(node: Node, value: Any) -> bool:
    return isinstance(node, Number) and not node.varies and bool(node.value == value)


def apply(name: str, *operands: Node, dtype: DType | None = None) -> Node:
    """For operands of one shape, and single numbers."""
    dtype = operands[-1].dtype if dtype is None else dtype
    return Apply(name, [operand.whole for operand in operands], dtype)


def cast(node: Node, dtype: DType) -> Node:
    if node.dtype == dtype:
        return node
    if isinstance(node, Number) and (dtype.kind == "c" or node.dtype.kind != "c"):
        return Number(node.value, dtype, varies=node.varies)
    return apply("cast", node, dtype=dtype)


def viewed(use: Use) -> Node:
    """A transpose, or a diagonal."""
    return use.node if use == use.node.whole else Apply("copy", [use], use.node.dtype)


def converted(node: Node, encoding: Encoding | None) -> Node:
    return node if node.encoding is encoding else Convert(node, encoding)


def sparsified(node: Node) -> Node:
    if node.encoding or not node.rank:
        return node
    return Convert(node, _row_major(node.shape, node.room))


def reduced(name: str, node: Node, dims: Sequence[int], *, is_sparse: bool = False) -> Node:
    if not dims:
        return node
    order = [*(dim for dim in range(node.rank) if dim not in dims), *dims]
    term = viewed(Use(node, tuple(map(order.index, range(node.rank)))))
    return Reduce(name, term, node.rank - len(dims), is_sparse=is_sparse)


def squeezed(node: Node) -> Node:
    ones = [dim for dim, size in enumerate(node.shape) if size == 1]
    if node.encoding:
        return reduced("add", node, ones, is_sparse=True)
    return Squeeze(node) if ones else node


def identity_of(name: str, dtype: DType) -> Any:
    if name in ("add", "multiply"):
        return int(name == "multiply")
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if name == "maximum" else np.iinfo(dtype).max
    if dtype.kind == "b":
        return name == "minimum"
    return -np.inf if name == "maximum" else np.inf


def layout_after(sparse: Sequence[Use], shape: Shape) -> Encoding:
    """A format for the first loops, of these sizes, that keeps the order of the leading operand."""
    node, dims = max(sparse, key=lambda use: len(set(use.dims)))
    encoding, rank, room = node.encoding, len(shape), max(use.node.room for use in sparse)
    if encoding is None:
        return _row_major(shape, room)
    if encoding.is_permutation:
        dims = tuple(dims[min(level.dims)] for level in encoding.dim_to_lvl.results)
    order = [loop for loop in dict.fromkeys([*dims, *range(rank)]) if loop < rank]
    first = encoding.lvl_types[0]
    is_hypersparse = node.rank == 2 and first.is_sparse and first.unique
    width = 32 if (encoding.pos_width, encoding.crd_width) == (32, 32) else 0
    return _layout(order, width, has_all_rows=not is_hypersparse and shape[order[0]] <= room)


def _row_major(shape: Shape, room: int) -> Encoding:
    return _layout(range(len(shape)), 0, has_all_rows=shape[0] <= room)


def _layout(order: Sequence[int], width: int, *, has_all_rows: bool) -> Encoding:
    levels = [DENSE, COMPRESSED] if len(order) == 2 and has_all_rows else [COMPRESSED] * len(order)
    encoding = Encoding.of(levels, AffineMap.projection(len(order), tuple(order)))
    return encoding.replace(pos_width=width, crd_width=width)


def _keeps_zero(name: str, nodes: Sequence[Node]) -> bool:
    """Whether the result is plainly zero where the sparse operands store nothing."""
    if name in _PRODUCTS or name in _KEEP_ABSENCE:
        return True
    if name == "where":
        needed = nodes[2:] if nodes[0].encoding else nodes[1:]
        return all(node.encoding or is_number(node, 0) for node in needed)
    is_known = all(
        node.encoding or (isinstance(node, Number) and not node.varies) for node in nodes
    )
    return is_known and is_zero_at_zero(name, nodes)


def is_zero_at_zero(name: str, nodes: Sequence[Node]) -> bool:
    """For sparse operands and `Number`s."""
    known = [n.value if isinstance(n, Number) else np.zeros((), n.dtype) for n in nodes]
    function = getattr(np, name, None) or getattr(scipy.special, name)
    with np.errstate(all="ignore"):
        return bool(function(*known) == 0)
