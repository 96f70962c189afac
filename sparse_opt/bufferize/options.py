"""What bufferization may do, and to which ops."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from sparse_opt.ir import Op, Type, UnrankedTensorType
from sparse_opt.ir.types import TensorType

TENSOR_TYPES = (TensorType, UnrankedTensorType)


def is_tensor(type: Type) -> bool:
    return isinstance(type, TENSOR_TYPES)


class Layout(Enum):
    INFER = "infer-layout-map"
    IDENTITY = "identity-layout-map"
    FULLY_DYNAMIC = "fully-dynamic-layout-map"


class Order(Enum):
    """The order in which writes ask to be in place; the first to ask wins."""

    BOTTOM_UP = "bottom-up"
    TOP_DOWN = "top-down"
    FROM_TERMINATORS = "bottom-up-from-terminators"
    """First those whose tensors are yielded, so that regions give what they were given."""
    SHUFFLED = "fuzzer"


class Spaces(Enum):
    """The memory space of a buffer that takes none from an operand."""

    DEFAULT = auto()
    ENCODING = auto()
    """The encoding of its tensor."""
    NONE = auto()
    """Such a buffer is an error."""


class Writers(Enum):
    """The ops that work in place. To the others, a tensor is still a value."""

    ALL = auto()
    KERNELS = auto()
    """Sparse kernels, which are about to become loops."""
    LOOPS = auto()
    """The loops that they became, which write through `to_buffer`."""


class Options(NamedTuple):
    function_boundaries: bool = False
    boundary_layout: Layout = Layout.INFER
    unknown_layout: Layout = Layout.FULLY_DYNAMIC
    """For the buffer of a tensor whose op is not bufferized."""
    copy_before_write: bool = False
    allow_allocs_from_loops: bool = False
    allow_unknown_ops: bool = False
    leave_sparse_ops: bool = False
    alignment: int = 64
    dialects: tuple[str, ...] = ()
    """If any, the only ones to bufferize."""
    order: Order = Order.BOTTOM_UP
    seed: int = 0
    """For `Order.SHUFFLED`."""
    unanalyzed: tuple[str, ...] = ()
    """The functions that copy before each write."""
    minds_parallel_loops: bool = True
    spaces: Spaces = Spaces.DEFAULT
    follows_buffers: bool = False
    """Whether `to_buffer` does what its buffer's users do. To mlir-opt it always writes."""
    writers: Writers = Writers.ALL

    def analyzes(self, scope: Op) -> bool:
        name = getattr(scope.attributes.get("sym_name"), "value", None)
        return not (self.copy_before_write or name in self.unanalyzed)

    def covers(self, op: Op) -> bool:
        if op.dialect == "func" and not self.function_boundaries:
            return False
        return not self.dialects or op.dialect in self.dialects


AROUND_SPARSIFICATION = Options(
    function_boundaries=True,
    boundary_layout=Layout.IDENTITY,
    unknown_layout=Layout.IDENTITY,
    allow_allocs_from_loops=True,
    allow_unknown_ops=True,
    leave_sparse_ops=True,
    follows_buffers=True,
)
"""For both halves, when sparse tensors are lowered between them."""
BEFORE_KERNELS = AROUND_SPARSIFICATION._replace(writers=Writers.KERNELS)
AFTER_KERNELS = AROUND_SPARSIFICATION._replace(writers=Writers.LOOPS)
