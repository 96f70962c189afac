"""How a kernel writes its result."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from sparse_opt.dialects import bufferization, linalg, tensor
from sparse_opt.dialects.scalar_table import Number
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, AffineDim, AffineExpr, DenseElementsAttr, Value
from sparse_opt.sparsifier.declined import DeclineError, Reason
from sparse_opt.sparsifier.expression import Expr, constant_number, has_semiring_ops
from sparse_opt.sparsifier.lattice import build_lattice, is_total
from sparse_opt.sparsifier.subscripts import linear


class Mode(Enum):
    DENSE = "stores into a dense buffer"
    IN_PLACE = "updates the stored values in place"
    INSERT = "inserts entries in order"
    EXPAND = "gathers each row in a dense workspace"


class Output(NamedTuple):
    tensor: int
    """The number of the operand."""
    mode: Mode
    distinct_loops: frozenset[int]
    """The loops of which no two iterations write the same element."""
    cleared: bool = False
    """Whether the buffer is filled with zeros first."""
    zeros_from: int | None = None
    """From this loop on an absent result is stored as zero, since it replaces something else."""
    workspace_loop: int | None = None
    """The loop around which the workspace lives."""

    @property
    def inserts(self) -> bool:
        return self.mode in (Mode.INSERT, Mode.EXPAND)


def is_fresh(value: Value) -> bool:
    """Whether a tensor was just made, and holds nothing."""
    op = value.op
    return isinstance(op, tensor.EmptyOp) or (
        isinstance(op, bufferization.AllocTensorOp) and op.copy is None
    )


def _only_number(value: Value) -> Number | None:
    """The constant that all elements of a tensor are, if that is known."""
    if fill := value.defined_by(linalg.FillOp):
        return constant_number(fill.inputs[0].constant)
    constant = value.constant
    if not isinstance(constant, DenseElementsAttr) or not constant.is_splat:
        return None
    return constant_number(constant.element(0))


def is_all_zero(value: Value) -> bool:
    return _only_number(value) == 0


def holds_only(value: Value, element: Value) -> bool:
    """Whether nothing is lost by taking each element of a tensor to be `element`."""
    number, fill = _only_number(value), value.defined_by(linalg.FillOp)
    read = element.defined_by(tensor.ExtractOp)
    return (
        is_fresh(value)
        or (fill is not None and fill.inputs[0] is element)
        or (read is not None and read.tensor is value and not read.indices)
        or (number is not None and number == constant_number(element.constant))
    )


def plan_output(
    kernel: linalg.GenericOp, root: Expr, sizes: Sequence[int], *, any_body: bool
) -> Output:
    """`sizes` are those of the loops. Without `any_body`, an update in place reads no input."""
    number, value = len(kernel.inputs), kernel.operands[-1]
    subscripts = kernel.indexing_maps[-1].results
    distinct = _distinct_loops(subscripts, sizes)
    first_repeating = next((n for n in range(kernel.loop_count) if n not in distinct), None)
    # What a semiring op does not give is not a zero: the output stays as it is.
    skips = has_semiring_ops(root) and (root.reads(number) or first_repeating is not None)
    zeros_from = None if skips else first_repeating
    if levels_of(value).is_all_dense:
        cleared = _can_clear(kernel, sizes)
        if not (skips or cleared or is_fresh(value) or is_all_zero(value)):
            zeros_from = 0
        return Output(number, Mode.DENSE, distinct, cleared, zeros_from)
    if _keeps_pattern(kernel, root, any_body):
        return Output(number, Mode.IN_PLACE, distinct)
    if not is_fresh(value):
        raise DeclineError(Reason.OUTPUT_NOT_EMPTY, tensor=number)
    workspace_loop = _workspace_loop(kernel)
    mode = Mode.INSERT if workspace_loop is None else Mode.EXPAND
    return Output(number, mode, distinct, False, zeros_from, workspace_loop)


def _distinct_loops(subscripts: Sequence[AffineExpr], sizes: Sequence[int]) -> frozenset[int]:
    forms = [form for form in map(linear, subscripts) if form and form.gaps(sizes) is not None]
    return frozenset(term.loop for form in forms for term in form.terms)


def _can_clear(kernel: linalg.GenericOp, sizes: Sequence[int]) -> bool:
    """Whether nothing that the output holds is read or kept."""
    value = kernel.operands[-1]
    if is_sparse(value.type) or kernel.reads_operand(len(kernel.inputs)):
        return False
    if is_fresh(value) or is_all_zero(value):
        return True
    subscripts = kernel.indexing_maps[-1].results
    loops = [loop for subscript in subscripts for loop in subscript.dims]
    return (
        value not in kernel.inputs
        and len(loops) == len(set(loops))
        and all(size > 0 for loop, size in enumerate(sizes) if loop not in loops)
        and all(
            _reaches_all(subscript, size, sizes)
            for subscript, size in zip(subscripts, levels_of(value).lvl_shape, strict=True)
        )
    )


def _reaches_all(subscript: AffineExpr, size: int, sizes: Sequence[int]) -> bool:
    if isinstance(subscript, AffineDim):
        return True
    form = linear(subscript)
    if form is None or form.offset or not form.ascends:
        return False
    gaps = form.gaps(sizes)
    # The blocks of a block map tile a dimension, even if its size is not known.
    is_tiling = len(form.terms) > 1 and DYNAMIC in (size, form.extent(sizes))
    return gaps is not None and not any(gaps) and (is_tiling or form.extent(sizes) == size)


def _keeps_pattern(kernel: linalg.GenericOp, root: Expr, reads_inputs: bool) -> bool:
    """Whether the result has an entry exactly where the output has one."""
    number = len(kernel.inputs)
    if not levels_of(kernel.operands[-1]).lvl_types[-1].unique:
        return False  # An element may have several places.
    others = [value for n, value in enumerate(kernel.inputs) if root.reads(n)]
    if not root.reads(number) or is_total(build_lattice(root, 1 << number)):
        return False
    if others and (not reads_inputs or is_fresh(kernel.operands[-1])):
        return False
    return not any(type.is_sparse for value in others for type in levels_of(value).lvl_types)


def _workspace_loop(kernel: linalg.GenericOp) -> int | None:
    """Entries come in order if the outer loops are the output's levels; but for the last level,
    which a workspace can sort."""
    loops = kernel.indexing_maps[-1].positions
    if loops is None or len(set(loops)) < len(loops):
        detail = "a subscript is not a loop of its own"
        raise DeclineError(Reason.OUTPUT_ORDER, detail, tensor=len(kernel.inputs))
    kinds = kernel.iterator_types
    in_order = next(
        (n for n, loop in enumerate(loops) if loop != n or kinds[n] == linalg.REDUCTION), None
    )
    if in_order is not None and in_order < len(loops) - 1:
        raise DeclineError(Reason.OUTPUT_ORDER, tensor=len(kernel.inputs), level=in_order)
    return in_order
