"""What a function needs of the indices of its sparse arguments, beyond their range."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sparse_opt.algebra.completion import plan_kernel
from sparse_opt.algebra.parallel import Strategy
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Merge
from sparse_opt.dialects import func, linalg, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import has_sparse_level, is_sparse, levels_of
from sparse_opt.ir import Attribute, Op, SymbolTables, Value, i1, index_attr
from sparse_opt.pipelines import Sparsifier
from sparse_opt.sparsifier.emit.appending import CHECKS_ASCENT
from sparse_opt.sparsifier.pins import read_pins
from sparse_opt.sparsifier.reader import KernelReader

_SUMS = ("arith.addf", "arith.addi", "complex.add")
_DIFFERENCES = ("arith.subf", "arith.subi", "complex.sub")
_LINEAR_IN_ANY = ("arith.mulf", "arith.muli", "complex.mul")
_NEGATIONS = ("arith.negf", "complex.neg")
_WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui", "arith.sitofp", "arith.uitofp")
_LINEAR_IN_FIRST = (*_NEGATIONS, *_WIDENINGS, "arith.divf", "complex.div", "complex.conj")


class Needs(NamedTuple):
    order: bool = True
    """Whether the entries must ascend, without repeats."""
    is_streamed: bool = False
    """Whether its only use is one run of one kernel, which goes through it once."""
    sum: Attribute | None = None
    """The mark of that kernel, if it only adds up matrices that are stored by rows."""


def needs_of(argument: Value, pipeline: Sparsifier) -> Needs:
    """For a function whose kernels are about to be sparsified. A sum is asked to check its rows."""
    uses = list(_uses(argument))
    order = not all(_takes_any_order(user, position, pipeline) for user, position in uses)
    user, position = uses[0] if len(uses) == 1 else (None, 0)
    if not isinstance(user, linalg.GenericOp) or user.block is not argument.block:
        return Needs(order)
    loops = user.indexing_maps[position].positions or ()
    is_streamed = position < len(user.inputs) and loops[:1] == (0,)
    if not (is_streamed and _is_sum_of_rows(user)):
        return Needs(order, is_streamed)
    return Needs(order, True, user.attributes.setdefault(CHECKS_ASCENT, index_attr(argument.index)))


def needs_on_grid(argument: Value, pipeline: Sparsifier) -> Needs:
    """Threads count on distinct coordinates, but for those that they only sum over.

    A check within a kernel is kept for those that have no loops but the argument's own.
    """
    uses = list(_uses(argument))
    order = not all(_takes_any_order_on_grid(user, position, pipeline) for user, position in uses)
    user, position = uses[0] if len(uses) == 1 else (None, 0)
    if order or not isinstance(user, linalg.GenericOp) or user.block is not argument.block:
        return Needs(order)
    return Needs(False, user.indexing_maps[position].is_identity)


def _takes_any_order_on_grid(user: Op, position: int, pipeline: Sparsifier) -> bool:
    types = levels_of(user.operands[position]).lvl_types
    if isinstance(user, st.ConvertOp):
        target = levels_of(user.dest)
        is_loose = not any(type.ordered or type.unique for type in types if type.is_sparse)
        return is_loose and target.is_all_ordered and target.lvl_types[-1].unique
    if not (isinstance(user, linalg.GenericOp) and _takes_any_order(user, position, pipeline)):
        return False
    loops = zip(user.indexing_maps[position].positions or (), types, strict=True)
    kinds = [user.iterator_types[loop] for loop, type in loops if type.is_sparse]
    is_dense = not has_sparse_level(user.operands[-1].type)
    return is_dense and types[0].is_dense and kinds == [linalg.REDUCTION]


def _uses(argument: Value) -> Iterator[tuple[Op, int]]:
    """Those that see its entries, under any name."""
    symbols, names = SymbolTables(), {argument: None}
    pending = [argument]
    while pending:
        for user, position in pending.pop().uses():
            name: Value | None = None
            if isinstance(user, st.ReinterpretMapOp | tensor.CastOp):
                name = user.result
            elif isinstance(user, func.CallOp):
                callee = symbols.lookup(user, user.callee)
                if isinstance(callee, func.FuncOp) and not callee.is_declaration:
                    name = callee.arguments[position]
            if name is None and not isinstance(user, tensor.DimOp | st.LvlOp):
                yield user, position
            elif name is not None and name not in names:
                names[name] = None
                pending.append(name)


def _is_sum_of_rows(kernel: linalg.GenericOp) -> bool:
    for operand, map in zip(kernel.operands, kernel.indexing_maps, strict=True):
        listed = [n for n, type in enumerate(levels_of(operand).lvl_types) if type.is_sparse]
        if not (listed == [1] and levels_of(operand).lvl_types[1].unique and map.is_identity):
            return False
    *ops, _ = kernel.body
    terms = [*kernel.input_arguments, *(result for op in ops for result in op.results)]
    return (
        len(kernel.results) == 1 < len(kernel.inputs)
        and all(op.name in (*_SUMS, *_DIFFERENCES, *_NEGATIONS, *_WIDENINGS) for op in ops)
        and all(value in terms for op in kernel.body for value in op.operands)
        and all(value.users for value in terms)
    )


def _takes_any_order(user: Op, position: int, pipeline: Sparsifier) -> bool:
    """Repeats included."""
    if isinstance(user, st.ConvertOp):
        source, target = levels_of(user.source), levels_of(user.dest)
        is_loose_list = source.is_coo(unique=False) and not source.is_all_ordered
        is_summed = target.is_all_ordered and target.lvl_types[-1].unique
        return is_loose_list and is_summed
    return (
        isinstance(user, linalg.GenericOp)
        and len(user.results) == 1
        and position < len(user.inputs)
        and _is_linear(user, position)
        and _only_iterates(user, position, pipeline)
    )


def _is_linear(kernel: linalg.GenericOp, position: int) -> bool:
    """Whether it adds to its output a multiple of that operand."""
    (old,), total = kernel.output_arguments, kernel.yielded[0].op
    if total is None or list(old.users) != [total] or not old.has_one_use:
        return False
    if not (total.name in _SUMS or (total.name in _DIFFERENCES and total.operands[0] is old)):
        return False
    value: Value = kernel.input_arguments[position]
    while value.has_one_use and value.type is not i1:
        ((user, place),) = value.uses()
        if user is total:
            return True
        if not (user.name in _LINEAR_IN_ANY or (user.name in _LINEAR_IN_FIRST and not place)):
            break
        value = user.result
    return False


def _only_iterates(kernel: linalg.GenericOp, position: int, pipeline: Sparsifier) -> bool:
    """Whether its coordinates are merged with no others, and decide no order of insertion."""
    loops: list[list[int]] = []
    for operand, map in zip(kernel.operands, kernel.indexing_maps, strict=True):
        if not is_sparse(operand.type):
            loops.append([])
            continue
        positions = map.positions
        if positions is None or list(positions) != sorted({*positions}):
            return False
        types = levels_of(operand).lvl_types
        loops.append([loop for loop, type in zip(positions, types, strict=True) if type.is_sparse])
    own, kinds = loops[position], kernel.iterator_types
    merged = (loop for n, others in enumerate(loops[:-1]) if n != position for loop in others)
    if any(loop in own and not _leads_lookup(kernel, position, loop) for loop in merged):
        return False
    # Within a reduction, a sparse output is gathered in a workspace.
    if has_sparse_level(kernel.operands[-1].type) and linalg.REDUCTION not in kinds[: own[0] + 1]:
        return False
    # Threads and vector lanes count on distinct coordinates for distinct elements of the output.
    last, strategy = own[-1], pipeline.parallelization_strategy
    has_threads = strategy.takes_inner if last else strategy is not Strategy.NONE
    if (parallel := read_pins(kernel).parallel) is not None:
        has_threads = last in parallel
    return kinds[last] == linalg.REDUCTION or not (has_threads or pipeline.vl)


def _leads_lookup(kernel: linalg.GenericOp, position: int, loop: int) -> bool:
    """Whether the loop only ever steps through that operand, and looks the others up."""
    pins = read_pins(kernel)
    if not pins.merges or pins.merges[loop] is not Merge.LOOKUP:
        return False
    plan = plan_kernel(KernelReader(kernel).kernel, pins)
    return isinstance(plan, Plan) and all(
        (others := plan.looked_up(stage)) and position not in others and not plan.seekers(stage)
        for stage in plan.stages()
        if stage.loop == loop
    )
