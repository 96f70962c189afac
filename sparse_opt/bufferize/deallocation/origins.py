"""Whether two memrefs are views of one allocation."""

from __future__ import annotations

from sparse_opt.bufferize.deallocation.liveness import memrefs_in
from sparse_opt.bufferize.flow import LOOPS, RUN_ONCE, WHILE, Use, receivers
from sparse_opt.dialects import func
from sparse_opt.ir import Op, Value
from sparse_opt.ir.effects import ALLOCATE, Effect

_VIEWS = tuple(
    f"memref.{name}"
    for name in (
        *("assume_alignment", "cast", "collapse_shape", "expand_shape", "extract_strided_metadata"),
        *("memory_space_cast", "reinterpret_cast", "reshape", "subview", "transpose", "view"),
    )
)
_CALLS = (func.CallOp, func.CallIndirectOp)


def _unviewed(value: Value) -> Value:
    while value.op is not None and value.op.name in _VIEWS:
        value = value.op.operands[0]
    return value


def _is_allocated(value: Value) -> bool:
    return value.op is not None and Effect(ALLOCATE, value) in (value.op.effects() or ())


def _is_call_result(value: Value) -> bool:
    """It may be any operand, or a buffer that nothing here knows."""
    return isinstance(value.op, _CALLS)


def _is_parameter(value: Value) -> bool:
    owner = value.block.parent_op
    return value.op is None and isinstance(owner, func.FuncOp) and value.block is owner.body.entry


def _is_made_after(fresh: Value, argument: Value) -> bool:
    """Whether one is allocated within the block that the other is an argument of."""
    if argument.op is not None or fresh.op is None or not _is_allocated(fresh):
        return False
    return argument.block.ancestor_of(fresh.op) is not None


class Origins:
    def __init__(self, root: Op) -> None:
        self._sources: dict[Value, list[Value]] = {}
        self._roots: dict[Value, set[Value]] = {}
        for op in root.walk():
            parent = op.parent_op
            names = (op.name, parent.name if parent and op is op.block.last else "")
            flows = op.successors or any(n in (*LOOPS, *RUN_ONCE, WHILE) for n in names)
            for value in memrefs_in(op.operands):
                targets: list[Value] = []
                if flows:
                    uses = (Use(op, n) for n, v in enumerate(op.operands) if v is value)
                    targets = [receiver for use in uses for receiver in receivers(use)]
                elif op.name == "arith.select" or isinstance(op, _CALLS):
                    targets = memrefs_in(op.results)
                for target in targets:
                    self._sources.setdefault(target, []).append(_unviewed(value))

    def _roots_of(self, value: Value) -> set[Value]:
        if value not in self._roots:
            pending, seen = [value], {value}
            while pending:
                fresh = [v for v in self._sources.get(pending.pop(), ()) if v not in seen]
                seen.update(fresh)
                pending += fresh
            self._roots[value] = {v for v in seen if v not in self._sources or _is_call_result(v)}
        return self._roots[value]

    def roots(self, value: Value) -> set[Value]:
        """The buffers that it may be a view of."""
        return self._roots_of(_unviewed(value))

    def are_same(self, first: Value, second: Value) -> bool | None:
        """None if that is known only at run time."""
        first, second = _unviewed(first), _unviewed(second)
        if first is second:
            return True
        ours, theirs = self._roots_of(first), self._roots_of(second)
        if ours & theirs:
            return True if len(ours | theirs) == 1 else None
        for new, other in ((ours, theirs), (theirs, ours)):
            if all(map(_is_allocated, new)) and all(
                _is_allocated(root) or _is_parameter(root) for root in other
            ):
                return False
        return None

    def may_overlap(self, value: Value, others: list[Value]) -> bool:
        base = _unviewed(value)
        return any(
            not (_is_made_after(base, other) or _is_made_after(other, base))
            and self.are_same(base, other) is not False
            for other in map(_unviewed, others)
        )
