"""How a kernel writes its result."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from sparse_opt.algebra.declined import DeclineError, Reason
from sparse_opt.algebra.expression import has_semiring_ops
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.lattice import build_lattice, is_total
from sparse_opt.algebra.loop_nest import Contents, LoopNest
from sparse_opt.algebra.subscripts import linear
from sparse_opt.formats.tiers import tiers_of
from sparse_opt.ir.affine_expr import AffineDim, AffineExpr
from sparse_opt.ir.types import DYNAMIC


class Mode(Enum):
    DENSE = "stores into a dense buffer"
    IN_PLACE = "updates the stored values in place"
    INSERT = "inserts entries in order"
    EXPAND = "gathers each row in a workspace"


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


def plan_output(kernel: Kernel, sizes: Sequence[int]) -> Output:
    """`sizes` are those of the loops."""
    nest, root, number = kernel.nest, kernel.expression, kernel.output
    distinct = nest.distinct_loops
    first_repeating = next((loop for loop in nest.loops if loop not in distinct), None)
    # What a semiring op does not give is not a zero: the output stays as it is.
    skips = has_semiring_ops(root) and (root.reads(number) or first_repeating is not None)
    zeros_from = None if skips else first_repeating
    if nest.output.levels.is_all_dense:
        cleared = _can_clear(nest, sizes)
        if not (skips or cleared) and nest.output.contents is Contents.ANYTHING:
            zeros_from = 0
        return Output(number, Mode.DENSE, distinct, cleared, zeros_from)
    if _keeps_pattern(kernel):
        return Output(number, Mode.IN_PLACE, distinct)
    if not nest.output.is_fresh:
        raise DeclineError(Reason.OUTPUT_NOT_EMPTY, tensor=number)
    workspace_loop = _workspace_loop(nest)
    mode = Mode.INSERT if workspace_loop is None else Mode.EXPAND
    return Output(number, mode, distinct, False, zeros_from, workspace_loop)


def _can_clear(nest: LoopNest, sizes: Sequence[int]) -> bool:
    """Whether nothing that the output holds is read or kept."""
    output, subscripts = nest.output, nest.output.map.results
    if output.encoding or output.is_read:
        return False
    if output.contents is not Contents.ANYTHING:
        return True
    loops = [loop for subscript in subscripts for loop in subscript.dims]
    return (
        all(input.identity != output.identity for input in nest.inputs)
        and len(loops) == len(set(loops))
        and all(size > 0 for loop, size in enumerate(sizes) if loop not in loops)
        and all(
            _reaches_all(subscript, size, sizes)
            for subscript, size in zip(subscripts, output.levels.lvl_shape, strict=True)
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


def _keeps_pattern(kernel: Kernel) -> bool:
    """Whether the result has an entry exactly where the output has one."""
    root, output = kernel.expression, kernel.nest.output
    if not output.levels.lvl_types[-1].unique:
        return False  # An element may have several places.
    others = [input for n, input in enumerate(kernel.nest.inputs) if root.reads(n)]
    if not root.reads(kernel.output) or is_total(build_lattice(root, 1 << kernel.output)):
        return False
    if others and (not kernel.is_legalized or output.is_fresh):
        return False
    return not any(type.is_sparse for other in others for type in other.levels.lvl_types)


def _workspace_loop(nest: LoopNest) -> int | None:
    """Entries come in order if the outer loops are the output's levels; but for the last sparse
    level, which a workspace can sort, and the blocks under it."""
    loops = nest.output.map.positions
    if loops is None or len(set(loops)) < len(loops):
        detail = "a subscript is not a loop of its own"
        raise DeclineError(Reason.OUTPUT_ORDER, detail, tensor=len(nest.inputs))
    in_order = next((n for n, loop in enumerate(loops) if loop != n or nest.is_reduction[n]), None)
    tiers = tiers_of(nest.output.levels.lvl_types)
    if in_order is not None and in_order < (tiers[-1].listed[-1] if tiers else len(loops) - 1):
        raise DeclineError(Reason.OUTPUT_ORDER, tensor=len(nest.inputs), level=in_order)
    return in_order
