"""Where every case of a merge only computes a little and inserts, computes all and chooses one.

if both:    insert a + b                 x = both ? a + b : left ? a : b
elif left:  insert a               =>    if both or left or right:
elif right: insert b                       insert x
"""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Block, Builder, Op, Value, before
from sparse_opt.storage import filling

_MOST_OPS = 48
"""Beyond about this many ops, a mispredicted branch is the cheaper."""
_SLOW = (arith.DivFOp, arith.RemFOp)


def can_flatten(root: scf.IfOp) -> bool:
    if len(root.results) != 1 or not is_sparse(root.result.type):
        return False
    ends = list(_ends(root.result, root))
    insertions = [
        end.op for end in ends if isinstance(end.op, tensor.InsertOp) and root.defines(end)
    ]
    if len(insertions) < 2:
        return False
    dest, *coordinates = place = insertions[0].operands[1:]
    others = [op for op in root.walk() if op not in insertions and op.dialect != "scf"]
    return (
        not any(map(root.defines, (dest, *coordinates)))
        and all(end is dest or (end.op in insertions and end.has_one_use) for end in ends)
        and all(insert.operands[1:] == place for insert in insertions)
        and all(_is_case(op, root) for op in root.walk() if op.regions)
        and len(others) <= _MOST_OPS
        and all(_is_cheap_and_safe(op, root.block) for op in others)
    )


def _ends(value: Value, root: Op) -> Iterator[Value]:
    """What a result of nested branches can be."""
    branch = value.defined_by(scf.IfOp)
    if branch is None or not root.contains(branch):
        yield value
        return
    for region in branch.regions:
        yield from _ends(region.entry.terminator.operands[value.index], root)


def _is_case(op: Op, root: Op) -> bool:
    if not isinstance(op, scf.IfOp) or op.result_types != root.result_types:
        return False
    return op is root or list(op.result.users) == [op.block.terminator]


def _is_cheap_and_safe(op: Op, body: Block) -> bool:
    if not isinstance(op, memref.LoadOp):
        return op.dialect == "arith" and op.is_speculatable() and not isinstance(op, _SLOW)
    # An entry whose last coordinate the loop reads in any case has a value too.
    values = op.memref.defined_by(st.ToValuesOp)
    if values is None or len(op.indices) != 1:
        return False
    last = levels_of(values.tensor).lvl_rank - 1
    loads = (user for user in op.indices[0].users if isinstance(user, memref.LoadOp))
    views = (load.memref.defined_by(st.ToCoordinatesOp) for load in loads if load.block is body)
    return any(view and (view.tensor, view.level.value) == (values.tensor, last) for view in views)


def flatten(root: scf.IfOp) -> None:
    b, first = Builder(before(root), root.loc), root.find_all(tensor.InsertOp)[0]

    def hoist(branch: Op) -> tuple[Value, Value | None]:
        """Moves the computations out. Gives whether the branch inserts, and what."""
        (first_inserts, first_value), (inserts, value) = (arm(r.entry) for r in branch.regions)
        test = branch.operands[0]
        if first_value and value:
            value = arith.select(b, test, first_value, value)
        return arith.select(b, test, first_inserts, inserts), value or first_value

    def arm(block: Block) -> tuple[Value, Value | None]:
        outcome: tuple[Value, Value | None] = arith.bool_constant(b, False), None
        for op in list(block)[:-1]:
            if isinstance(op, tensor.InsertOp):
                outcome = arith.bool_constant(b, True), op.scalar
            elif op.regions:
                outcome = hoist(op)
            else:
                b.insert(op.detach())
        return outcome

    inserts, value = hoist(root)
    assert value is not None
    root.result.replace_uses(filling.insert_if(b, inserts, value, first.dest, first.indices))
    root.erase()
