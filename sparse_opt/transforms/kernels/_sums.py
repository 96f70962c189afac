"""A sum of narrow floats, as all the values that hold it on its way, and how to keep it in f64."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from sparse_opt.dialects import arith, linalg, scf, sparse_tensor
from sparse_opt.dialects.scf.flow import channels
from sparse_opt.ir import UNIT, Builder, Op, Type, Value, before
from sparse_opt.sparsifier.emit.scalars import WIDENED
from sparse_opt.storage.filling import WIDER

_ADDS_TO = {
    **dict.fromkeys(("arith.addf", "complex.add"), (0, 1)),
    **dict.fromkeys(("arith.subf", "complex.sub"), (0,)),
    "math.fma": (2,),
}
"""The operands that may be the sum so far."""
_SEMIRING_OPS = sparse_tensor.UnaryOp | sparse_tensor.BinaryOp | sparse_tensor.ReduceOp

Use = tuple[Op, int]


class Sum:
    """Within `root`, which is a kernel or a loop. Nothing there looks at a partial sum."""

    def __init__(self, root: Op, type: Type) -> None:
        self.root = root
        self.type = type
        self.values: dict[Value, None] = {}
        self._inlets: dict[Use, None] = {}
        """The operands that must have the type of those values."""
        self._pending: list[Use] = []
        self._adds = False

    @staticmethod
    def carried_by(loop: Op, position: int) -> Sum | None:
        """The one that starts as that operand."""
        found = Sum(loop, loop.operands[position].type)
        found._pending.append((loop, position))
        return found if found._trace() else None

    @staticmethod
    def in_output(kernel: linalg.GenericOp, number: int) -> Sum | None:
        old = kernel.output_arguments[number]
        found = Sum(kernel, old.type)
        found._join([old], [(kernel.body.terminator, number)])
        return found if found._trace() and kernel.yielded[number] in found.values else None

    def widen(self, cast: Callable[[Builder, Value, Type], Value] = arith.cast) -> None:
        """Terms are computed as before. The uses of the root's results are left to the caller."""
        wide = WIDER[self.type]
        for op, position in self._inlets:
            if (term := op.operands[position]) not in self.values:
                widened = cast(Builder(before(op), op.loc), term, wide)
                op.set_operand(position, widened)
                if isinstance(widened.op, arith.ExtFOp):
                    widened.op.attributes[WIDENED] = UNIT
        for value in self.values:
            value.type = wide

    def _trace(self) -> bool:
        if self.type not in WIDER:
            return False
        while self._pending:
            if not self._follow(*self._pending.pop()):
                return False
        return self._adds

    def _join(self, values: Iterable[Value], inlets: Iterable[Use]) -> None:
        self._inlets.update(dict.fromkeys(inlets))
        for value in values:
            if value not in self.values:
                self.values[value] = None
                self._pending += [] if value.op is self.root else value.uses()

    def _follow(self, user: Op, position: int) -> bool:
        """False if a sum has no such use."""
        is_step = position in _ADDS_TO.get(user.name, ())
        owner = user.parent_op if user is user.block.last else user
        if is_step or isinstance(user, arith.SelectOp):
            self._adds |= is_step
            self._join(user.results, self._operands(user))
        elif isinstance(owner, scf.ForOp | scf.WhileOp | scf.IfOp):
            self._pass_on(owner, user, position)
        elif isinstance(user, scf.ParallelOp):
            self._reduce(user, position - len(user.operands) + len(user.results))
        elif isinstance(owner, _SEMIRING_OPS) and owner.result.type is self.type:
            blocks = [block for region in owner.regions for block in region.blocks]
            self._join(owner.results, [(block.terminator, 0) for block in blocks])
            if owner is user:
                arguments = (a for block in blocks for a in block.arguments if a.type is self.type)
                self._join(arguments, self._operands(user))
            return owner is user or not isinstance(owner, sparse_tensor.BinaryOp)
        else:
            return (user, position) in self._inlets
        return True

    def _operands(self, op: Op) -> list[Use]:
        return [(op, n) for n, operand in enumerate(op.operands) if operand.type is self.type]

    def _pass_on(self, owner: Op, user: Op, position: int) -> None:
        for senders, receivers in channels(owner):
            for number in (position - offset for sender, offset in senders if sender is user):
                inlets = [(sender, offset + number) for sender, offset in senders]
                self._join([group[number] for group in receivers], inlets)

    def _reduce(self, loop: scf.ParallelOp, number: int) -> None:
        combiner = loop.reduce_op.regions[number].entry
        initial = len(loop.operands) - len(loop.results) + number
        inlets = [(loop, initial), (loop.reduce_op, number), (combiner.terminator, 0)]
        self._join([loop.results[number], *combiner.arguments], inlets)
