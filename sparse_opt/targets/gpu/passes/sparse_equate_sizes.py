"""The sparse-equate-sizes pass."""

from __future__ import annotations

from sparse_opt.dialects import arith, cf
from sparse_opt.ir import Op, Value, index
from sparse_opt.passes import Pass


class SparseEquateSizes(Pass, anchor="func.func"):
    """After an assertion that two indices are equal, use one for both, so that loops look alike."""

    def run(self, op: Op) -> None:
        for check in op.find_all(cf.AssertOp):
            test = check.arg.defined_by(arith.CmpIOp)
            if test and test.predicate == "eq" and test.operands[0].type is index:
                kept, dropped = sorted(test.operands, key=lambda size: size.constant is None)
                dropped.replace_uses(kept, _users_after(dropped, check))


def _users_after(value: Value, op: Op) -> list[Op]:
    holders = ((user, op.block.ancestor_of(user)) for user in value.users)
    return [user for user, holder in holders if holder and op.is_before(holder)]
