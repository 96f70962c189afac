"""The ways in which a sparse result can be put together: when each works, and which is fastest."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sparse_opt.algebra import at_zero
from sparse_opt.algebra.access import AccessPath, Move
from sparse_opt.algebra.expression import (
    Element,
    Expr,
    LoopIndex,
    always_yields,
    applications,
    has_semiring_ops,
    nodes,
)
from sparse_opt.algebra.schedule import Assembly, Workspace
from sparse_opt.formats.long_dimensions import SHORT_DIMENSION
from sparse_opt.formats.tiers import Tier, tiers_of
from sparse_opt.ir.types import DYNAMIC

if TYPE_CHECKING:
    from sparse_opt.algebra.plan import Plan


class Bound(NamedTuple):
    """At most what the smallest input of each group has in a level, added up over the groups."""

    level: int
    groups: tuple[tuple[int, ...], ...]


def output_tiers(plan: Plan) -> tuple[Tier, ...]:
    return tiers_of(plan.accesses[plan.output.tensor].levels.lvl_types)


def gathers(plan: Plan) -> bool:
    """Whether the coordinates of the last sparse level come in no order."""
    loop = plan.output.workspace_loop
    return loop is not None and loop < output_tiers(plan)[-1].listed.stop


def fills_whole_blocks(plan: Plan) -> bool:
    """Whether the loops write all of a block once they have come to it."""
    written, last = plan.accesses[plan.output.tensor], output_tiers(plan)[-1].listed[-1]
    inside = [stage for stage in plan.stages() if stage.loop > written.subscripts[last].dims[0]]
    return (
        last < written.levels.lvl_rank - 1
        and not has_semiring_ops(plan.expression)
        and any(access.has_encoding for access in plan.accesses[:-1])
        and all(plan.sizes[s.loop] > 0 and not s.cases[0].point.stored for s in inside)
    )


def follows_output(access: AccessPath, depth: int) -> bool:
    """Whether the first levels of an input are packed, and have the first loops."""
    steps = access.steps[:depth]
    is_stored = access.has_encoding and access.is_plain and len(steps) == depth
    return is_stored and all(s.loop == n and s.type.is_packed for n, s in enumerate(steps))


def bounds(plan: Plan) -> tuple[Bound, ...] | None:
    """For each tier of the result, if its inputs tell how large it can get, as in a sum."""
    levels, found = plan.accesses[plan.output.tensor].levels, list[Bound | None]()
    tiers = output_tiers(plan)
    if gathers(plan) or DYNAMIC in levels.lvl_shape[tiers[-1].listed.stop :]:
        return None
    for n, tier in reversed([*enumerate(tiers)]):
        if n and tier.located:
            return None  # Each entry too many would cost a whole row of positions.
        found.insert(0, _bound(plan, tier.listed[-1]) or next(iter(found), None))
    return None if None in found else tuple(filter(None, found))


def _bound(plan: Plan, loop: int) -> Bound | None:
    points = (point for stage in plan.stages() if stage.loop == loop for point in stage.lattice)
    groups = dict.fromkeys(
        tuple(n for n in point.tensors if follows_output(plan.accesses[n], loop + 1))
        for point in points
    )
    least = tuple(group for group in groups if not any({*other} < {*group} for other in groups))
    return Bound(loop, least) if all(least) else None


def pattern_source(plan: Plan) -> int | None:
    """The input that has an entry exactly where the result has one."""
    types = [t.replace(soa=False) for t in plan.accesses[plan.output.tensor].levels.lvl_types]
    if plan.output.workspace_loop is not None or not types[-1].unique:
        return None
    stages = [*plan.stages()]
    if any(len(s.cases) > 1 for s in stages) or not always_yields(plan.expression):
        return None
    for access in plan.accesses[:-1]:
        own = [type.replace(soa=False) for type in access.levels.lvl_types]
        wanted = [type.is_sparse << access.tensor for type in types] + [0] * len(plan.sizes)
        is_followed = follows_output(access, len(types))
        is_alike = own == types and (is_followed if output_tiers(plan) else _can_copy(plan, access))
        if is_alike and all(s.cases[0].point.stored == wanted[s.loop] for s in stages):
            return access.tensor
    return None


def _can_copy(plan: Plan, input: AccessPath) -> bool:
    """Whether a copy of an input can take the values of a result that cannot be appended to.

    A sum without terms then stores a zero, so it must be an ordinary one.
    """
    old, new = input.levels, plan.accesses[plan.output.tensor].levels
    if old.encoding is not new.encoding or old.dim_shape != new.dim_shape:
        return False
    steps = [(step.move, step.loop, step.stride, step.offset) for step in input.steps]
    last = old.lvl_types[-1]
    return (
        steps == [(Move.VISIT, loop, 1, 0) for loop in range(old.lvl_rank)]
        and not (input.operand.is_padded or last.is_padded)
        and (last.is_sparse or all(type.unique for type in old.lvl_types))
        and all(node.op.name != at_zero.REDUCE for node in applications(plan.expression))
    )


def assembly_fault(plan: Plan, assembly: Assembly) -> str | None:
    output, rank = plan.output, plan.accesses[plan.output.tensor].levels.lvl_rank
    if (assembly is Assembly.STORE) is output.inserts:
        return f"it {output.mode.value}"
    if assembly is Assembly.STORE:
        return None
    if plan.schedule.split and (fault := _fault_on_grid(plan, assembly)):
        return fault
    if assembly is Assembly.INSERT:
        in_order = output.workspace_loop is None or output.workspace_loop == rank - 1
        return None if in_order else "the elements of its blocks come in no order"
    if not output_tiers(plan):
        is_on_grid = assembly is Assembly.SHARE_PATTERN and plan.schedule.split
        if is_on_grid and pattern_source(plan) is not None:
            return None
        return "only dense, compressed and singleton levels can be appended to"
    if assembly is Assembly.SHARE_PATTERN and pattern_source(plan) is None:
        return "no input has the levels of the result, and an entry exactly where it has one"
    is_quiet = all(node.op.is_quiet for node in applications(plan.expression))
    if assembly is Assembly.COUNT_THEN_FILL and not is_quiet:
        return "its body has side effects, which must not happen twice"
    has_identity = any(node.op.name == at_zero.REDUCE for node in applications(plan.expression))
    has_blocks = output_tiers(plan)[-1].listed.stop < rank
    if has_identity and has_blocks and output.workspace_loop is not None:
        return "a block cannot tell which of its elements a reduction has started"
    return None


def _fault_on_grid(plan: Plan, assembly: Assembly) -> str | None:
    can_count = not assembly_fault(
        plan.under(plan.schedule._replace(split=None)), Assembly.COUNT_THEN_FILL
    )
    if assembly is Assembly.APPEND or (assembly is Assembly.INSERT and can_count):
        return "the threads of a grid have to count their entries before they can store them"
    if assembly is Assembly.COUNT_THEN_FILL and gathers(plan) and not _has_one_start(plan):
        return "on a grid, all entries of a row have to start from the same identity"
    return None


def _has_one_start(plan: Plan) -> bool:
    """Whether the reductions into a workspace start from a number that is known outside it."""
    outside, starts = plan.output.workspace_loop or 0, set[Expr | None]()
    for body in (case.point.expression for s in plan.stages() for case in s.cases):
        reductions = (node for node in applications(body) if node.op.name == at_zero.REDUCE)
        starts.add(next((n.operands[2] for n in reductions if n.reads(plan.output.tensor)), None))

    def varies(node: Expr) -> bool:
        if isinstance(node, Element):
            return plan.accesses[node.tensor].depth > outside
        return isinstance(node, LoopIndex) and node.loop >= outside

    return len(starts) == 1 and not any(varies(n) for s in starts if s for n in nodes(s))


def workspaces(plan: Plan, assembly: Assembly, *, fears_long: bool) -> list[Workspace | None]:
    """Those that work with an assembly, the best first."""
    if plan.output.workspace_loop is None:
        return [None]
    if assembly is Assembly.INSERT:
        return [Workspace.DENSE]
    if not gathers(plan):
        return [None]
    size = plan.accesses[plan.output.tensor].levels.lvl_shape[output_tiers(plan)[-1].listed[-1]]
    kinds = [Workspace.BITMAP, Workspace.BY_SIZE, Workspace.HASHED]
    may_be_long = fears_long and not 0 <= size <= SHORT_DIMENSION
    return [*kinds[may_be_long:], *kinds[:may_be_long]]


def fastest_first(plan: Plan, *, has_threads: bool = False) -> list[Assembly]:
    """The assemblies that work."""
    ranked = [Assembly.SHARE_PATTERN, Assembly.APPEND, Assembly.COUNT_THEN_FILL, Assembly.INSERT]
    legal = [a for a in (Assembly.STORE, *ranked) if not assembly_fault(plan, a)]
    if Assembly.APPEND not in legal:
        return legal
    types = plan.accesses[plan.output.tensor].levels.lvl_types
    has_blocks = not types[-1].is_sparse  # They are quicker to count than to copy.
    if Assembly.INSERT in legal and gathers(plan) and not types[-1].ordered:
        legal.insert(0, Assembly.INSERT)  # It alone leaves the entries as they came.
    elif has_threads and Assembly.COUNT_THEN_FILL in legal and (has_blocks or not bounds(plan)):
        legal.insert(legal.index(Assembly.APPEND), Assembly.COUNT_THEN_FILL)
    return [*dict.fromkeys(legal)]


def fastest_on_grid(plan: Plan) -> list[Assembly]:
    """The assemblies that work, for the threads of a GPU."""
    ranked = Assembly.STORE, Assembly.SHARE_PATTERN, Assembly.COUNT_THEN_FILL, Assembly.INSERT
    return [kind for kind in ranked if not assembly_fault(plan, kind)]
