"""Spares the host the wait for a number that it knows already, or that only launches need."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Block, Builder, MemRefType, Op, Value, before, index, start_of
from sparse_opt.ir.traits import NO_EFFECTS, TERMINATOR
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets.gpu.passes.sparse_offload.loops import static_count
from sparse_opt.targets.gpu.passes.sparse_offload.needs import Need
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program
from sparse_opt.targets.gpu.passes.sparse_offload.runs import can_store

_MOST_REMEMBERED = 32


def forward_stores(block: Block, program: Program) -> None:
    """Replaces each load of an element that the block has stored, and nothing has changed since."""
    stores: dict[tuple[object, ...], memref.StoreOp] = {}
    for op in block:
        if isinstance(op, memref.LoadOp):
            if store := stores.get(_element(op)):
                op.result.replace_uses(store.value)
                op.erase()
        elif stores and (written := program.origins.footprint(op).written):
            stores = {
                element: store
                for element, store in stores.items()
                if written.isdisjoint(program.origins.of(store.memref)) or _are_apart(op, store)
            }
        if isinstance(op, memref.StoreOp):
            if len(stores) == _MOST_REMEMBERED:
                del stores[next(iter(stores))]
            stores[_element(op)] = op


def _element(op: memref.LoadOp | memref.StoreOp) -> tuple[object, ...]:
    return op.memref, *(subscript.constant or subscript for subscript in op.indices)


def _are_apart(op: Op, store: memref.StoreOp) -> bool:
    if not isinstance(op, memref.StoreOp) or op.memref is not store.memref:
        return False
    pairs = ((i.constant, j.constant) for i, j in zip(op.indices, store.indices, strict=True))
    return op.memref.typed(MemRefType).layout is None and any(
        i and j and i is not j for i, j in pairs
    )


def defer_loads(block: Block, launches: Collection[Op], program: Program) -> None:
    """Moves each load, and what is computed from it, into the launches that alone use it."""
    takers: dict[Op, list[scf.ParallelOp]] = {}
    for op in reversed(block):
        is_load = isinstance(op, memref.LoadOp) and program.is_on_device(op.memref)
        found = _takers(op, takers, launches, program) if is_load or _only_computes(op) else None
        if found is not None and all(not is_load or _stays(op, each, program) for each in found):
            takers[op] = found
    deferred: dict[Op, None] = {}
    for op in reversed(takers):
        if isinstance(op, memref.LoadOp) or any(value.op in deferred for value in op.operands):
            deferred[op] = None
    for launch in dict.fromkeys(launch for op in deferred for launch in takers[op]):
        if any(bound.op in deferred for bound in launch.operands):
            _test_bounds_inside(launch)
        _recompute([op for op in deferred if launch in takers[op]], launch)
    for op in reversed(deferred):
        op.erase()


def _only_computes(op: Op) -> bool:
    is_plain = NO_EFFECTS in op.traits and TERMINATOR not in op.traits and not op.regions
    return is_plain and all(map(can_store, op.result_types))


def _takers(
    op: Op, known: dict[Op, list[scf.ParallelOp]], launches: Collection[Op], program: Program
) -> list[scf.ParallelOp] | None:
    """The launches that use its results, if nothing else does."""
    found: list[scf.ParallelOp] = []
    for user in (user for result in op.results for user in result.users):
        launch = next((holder for holder in (user, *user.ancestors()) if holder in launches), None)
        if user in known:
            found += known[user]
            continue
        if not isinstance(launch, scf.ParallelOp) or not op.block.ancestor_of(launch):
            return None
        if user is launch and not _can_test_bounds(launch, program):
            return None
        found.append(launch)
    return [*dict.fromkeys(found)]


def _stays(load: Op, launch: scf.ParallelOp, program: Program) -> bool:
    """Whether the element is unchanged until each thread of the launch has read it."""
    memory, last = program.origins.of(load.operands[0]), load.block.ancestor_of(launch)
    assert last is not None
    end = last if last is launch and static_count(launch) == 1 else last.next
    op = load.next
    while op is not end and op is not None:
        if not memory.isdisjoint(program.origins.footprint(op).written):
            return False
        op = op.next
    return True


def _can_test_bounds(launch: scf.ParallelOp, program: Program) -> bool:
    is_plain = [step.constant_int for step in launch.step] == [1] and is_kernel_loop(launch)
    return is_plain and Need.ASSERTION not in program.needs.of(launch) and bool(_vector_of(launch))


def _vector_of(launch: scf.ParallelOp) -> Value | None:
    """One that has an element for each iteration, as the coordinates of a level do."""
    loads = (op for op in launch.body if isinstance(op, memref.LoadOp))
    vectors = (op.memref for op in loads if [*op.indices] == launch.induction_vars)
    return next((vector for vector in vectors if not launch.defines(vector)), None)


def _test_bounds_inside(launch: scf.ParallelOp) -> None:
    """The loop then runs over the whole vector, whose size the host knows."""
    vector, (variable,) = _vector_of(launch), launch.induction_vars
    assert vector is not None
    (lower,), (upper,), work = launch.lower_bound, launch.upper_bound, [*launch.body][:-1]
    b = Builder(before(launch), launch.loc)
    launch.lower_bound, launch.upper_bound = [arith.zero(b, index)], [memref.dim(b, vector, 0)]
    b.point = before(launch.body.terminator)
    tests = arith.cmpi(b, "sle", lower, variable), arith.cmpi(b, "slt", variable, upper)
    with scf.if_(b, arith.andi(b, *tests)):
        for op in work:
            b.insert(op.detach())


def _recompute(ops: Sequence[Op], launch: scf.ParallelOp) -> None:
    b, inside = Builder(start_of(launch.body)), {*launch.walk()}
    copies: dict[Value, Value] = {}
    for op in ops:
        b.clone(op, copies)
    for old, new in copies.items():
        old.replace_uses(new, [user for user in old.users if user in inside])
