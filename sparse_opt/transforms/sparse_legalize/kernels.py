"""Takes one step to bring a kernel closer to what sparsification takes.

The kernels that a step builds or changes come back here, until nothing is in their way.
"""

from __future__ import annotations

from sparse_opt.dialects import linalg
from sparse_opt.sparsifier.body import check_body, check_stays_sparse, read_body
from sparse_opt.sparsifier.declined import Declined, DeclineError, Reason
from sparse_opt.sparsifier.output import Mode
from sparse_opt.sparsifier.plan import LEGALIZED, is_sparse_kernel
from sparse_opt.transforms.sparse_legalize import (
    bodies,
    dense,
    folds,
    high_ranks,
    orders,
    outputs,
    reductions,
    renumbering,
    repeats,
    splitting,
)
from sparse_opt.transforms.sparse_legalize.at_absence import is_pure
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.parts import Parts, empty_like
from sparse_opt.transforms.sparse_legalize.presence import without_semiring_ops
from sparse_opt.transforms.sparse_legalize.tensor_ops import refuse_symbols
from sparse_opt.transforms.sparse_legalize.trial import Forecast, forecast

_MOST_GUARDED = 8
"""Sparse inputs times loops."""
_OUT_OF_ORDER = Declined(Reason.LOOP_ORDER, "its reduction depends on the order of the loops")
_COSTLY_COPY = Declined(Reason.LOOP_ORDER, "a transposed copy needs other levels")
_REPEATS_IN_PLACE = Declined(Reason.OUTPUT_NOT_EMPTY, "it may store a coordinate twice")


def legalize_kernel(op: linalg.StructuredOp, b: Legalizer) -> None:
    if not (is_sparse_kernel(op) or bodies.uses_semirings(op)):
        return
    refuse_symbols(op)
    if not isinstance(op, linalg.GenericOp):
        _generalize(op, b)
        return
    outputs.start_from_identity(Parts(op, b))
    if is_sparse_kernel(op):
        _legalize_generic(op, b)
    else:
        without_semiring_ops(op, b)


def _legalize_generic(op: linalg.GenericOp, b: Legalizer) -> None:
    parts = Parts(op, b)
    if len(op.results) != 1:
        if not (op.results and splitting.split_results(parts)):
            dense.run_kernel_densely(op, b, "its results cannot be computed one by one")
        return
    if reductions.undo_zero_filling(parts):
        return
    if b.goals.follow_entries and _shorten_dense_sum(parts):
        return
    outlook = _outlook(parts)
    if isinstance(outlook, Forecast):
        _refine(parts, outlook)
        return
    try:
        _rewrite(parts, outlook)
    except DeclineError as refusal:
        too_large = refusal.declined.reason is Reason.TOO_LARGE
        if not (too_large and splitting.split_expression(parts)):
            dense.run_kernel_densely(op, b, refusal.declined.reason.value)


def _shorten_dense_sum(parts: Parts) -> bool:
    """Rewrites a sum such as that of `(a - mean)²`, which compiles into dense loops as it is."""
    kernel = parts.kernel
    if LEGALIZED in kernel.attributes or kernel in parts.b.arranged or not parts.reduction_loops:
        return False
    try:
        is_dense = _has_ordinary_body(kernel) and bodies.visits_absent_entries(parts)
    except DeclineError:  # Too large a lattice, which is split first.
        return False
    return is_dense and reductions.count_absent_entries(parts)


def _outlook(parts: Parts) -> Forecast | Declined:
    """Sparsification takes some kernels for which its loops would be wrong."""
    found = forecast(parts.kernel, parts.b.fears_long_dimensions)
    if isinstance(found, Declined):
        return found
    if parts.kernel not in parts.b.arranged and folds.depends_on_order(parts):
        return _OUT_OF_ORDER
    if found.mode is Mode.IN_PLACE and repeats.changes_repeats_in_place(parts):
        return _REPEATS_IN_PLACE
    if found.makes_costly_copy and parts.b.goals.follow_entries:
        return _COSTLY_COPY
    return found


def _refine(parts: Parts, found: Forecast) -> None:
    """For a kernel that compiles, but perhaps not for repeats, or at the cost of its entries."""
    kernel, b = parts.kernel, parts.b
    if b.goals.reorder_products and kernel not in b.arranged and orders.may_pair_all_rows(parts):
        orders.arrange(parts)
    elif not (b.goals.follow_entries or kernel in b.arranged):
        repeats.sum_repeats(parts, sought=())
    elif not repeats.sum_repeats(parts, found.sought):
        _follow_entries(parts, found)


def _follow_entries(parts: Parts, found: Forecast) -> None:
    kernel, b = parts.kernel, parts.b
    if found.mode in (Mode.INSERT, Mode.EXPAND) and high_ranks.is_deep(kernel.result.type):
        listed = empty_like(b, kernel.outputs[0], high_ranks.list_for(kernel.result.type))
        outputs.compute_into(kernel, b, len(kernel.inputs), listed)
    elif (found.sought or found.could_share_loops) and LEGALIZED not in kernel.attributes:
        bodies.accept(parts)
    elif found.mode is Mode.EXPAND:
        renumbering.shorten_workspace(parts)


def _generalize(op: linalg.StructuredOp, b: Legalizer) -> None:
    maps, kinds, region = op.indexing_maps, op.iterator_types, op.region.take()
    for output in op.outputs[len(region.entry.arguments) - len(op.inputs) :]:
        region.entry.add_argument(linalg.scalar_type(output), op.loc)
    b.replace(op, linalg.generic(b, op.inputs, op.outputs, maps, kinds, region=region))


def _rewrite(parts: Parts, declined: Declined) -> None:
    """Raises `DeclineError` if only splitting or dense copies can help."""
    kernel, b = parts.kernel, parts.b
    if _drop_unused_ops(kernel, b):
        return
    check_body(kernel, read_body(kernel))
    if folds.isolate_output(parts):
        return
    if declined.reason is Reason.TOO_LARGE or kernel in b.arranged:
        raise DeclineError(declined.reason)
    if LEGALIZED not in kernel.attributes and not _has_ordinary_body(kernel):
        _legalize_body(parts)
    elif not parts.output.is_sparse or outputs.is_fillable(parts.output):
        orders.arrange(parts)
    elif not (outputs.make_fillable(parts) or outputs.read_pattern_as_input(parts)):
        _update_dense_copy(kernel, b)


def _update_dense_copy(kernel: linalg.GenericOp, b: Legalizer) -> None:
    if bodies.uses_semirings(kernel):
        raise DeclineError(Reason.OUTPUT_NOT_EMPTY)  # The copy would not tell what is absent.
    reason = "updates a dense copy of its output, since it may change any element many times"
    b.record_dense(kernel, Kind.DENSE_COPY, reason)
    outputs.compute_densely(kernel, b, len(kernel.inputs))


def _drop_unused_ops(kernel: linalg.GenericOp, b: Legalizer) -> bool:
    """Sparsification cannot tell that a call has no side effects."""
    dropped = False
    for op in [*kernel.body][-2::-1]:
        if not any(result.users for result in op.results) and is_pure(op, b.symbols):
            b.erase(op)
            b.modified(kernel)
            dropped = True
    return dropped


def _has_ordinary_body(kernel: linalg.GenericOp) -> bool:
    try:
        check_stays_sparse(kernel, read_body(kernel))
    except DeclineError:
        return False
    return True


def _legalize_body(parts: Parts) -> None:
    if parts.output.is_sparse and parts.output.map.is_permutation and outputs.make_fillable(parts):
        return
    if not bodies.visits_absent_entries(parts):
        bodies.accept(parts)
        return
    # A guard hides the ops behind it, so what may need splitting is split first.
    sparse = parts.sparse_inputs(parts.kernel.yielded[0])
    if len(sparse) * parts.kernel.loop_count > _MOST_GUARDED and splitting.split_expression(parts):
        return
    cheap_ways = (
        bodies.skip_absent_entries,
        reductions.count_absent_entries,
        bodies.skip_if_zero_at_run_time,
        splitting.split_quotient,
    )
    if not any(way(parts) for way in cheap_ways):
        bodies.visit_absent_entries(parts)
