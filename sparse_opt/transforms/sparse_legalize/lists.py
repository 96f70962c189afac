"""Builds a sparse tensor from entries that come in any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, scf, tensor
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Builder, Type, Value
from sparse_opt.rewrite import Rewriter
from sparse_opt.storage import filling, staging
from sparse_opt.transforms.sparse_legalize.search import Range, for_each_entry_in

Placer = Callable[[Sequence[Value], Value, Value], Value]
"""From an entry's coordinates, its value and the list so far, builds the list after it."""


def only_if(b: Builder, condition: Value | None, old: Value, build: Callable[[], Value]) -> Value:
    """What `build` gives if the condition holds or there is none; otherwise `old`."""
    if condition is None:
        return build()
    branch = scf.if_(b, condition, [old.type])
    with branch.then():
        branch.yield_(build())
    with branch.otherwise():
        branch.yield_(old)
    return branch.results[0]


class EntryList:
    def __init__(
        self, b: Rewriter, type: Type, sizes: Sequence[Mixed], *, in_order: bool = False
    ) -> None:
        """With `in_order` the entries will come as the result stores them, and need no sort."""
        self.b = b
        self.target = target = levels_of(type)
        self.is_direct = in_order and not target.lvl_types[-1].is_padded
        held_as = target.type if self.is_direct else staging.list_type(target)
        self.entries = filling.allocate_zeros(b, held_as, [as_value(b, size) for size in sizes])
        self.repeats = False
        """Whether coordinates may come twice, and have to be summed."""

    def add(
        self, source: Value, place: Placer, within: Sequence[Range | None] | None = None
    ) -> None:
        """Runs `place` on each stored entry of `source`; of a dense one, on each nonzero."""
        b = self.b

        def visit(at: Sequence[Value], value: Value, carried: Sequence[Value]) -> list[Value]:
            wanted = None if is_sparse(source.type) else arith.is_nonzero(b, value)
            return [only_if(b, wanted, carried[0], lambda: place(at, value, carried[0]))]

        self.repeats |= staging.may_repeat(source)
        (self.entries,) = for_each_entry_in(b, source, within, [self.entries], visit)

    def add_moved(self, source: Value, move: Callable[[Sequence[Value]], Sequence[Value]]) -> None:
        self.add(source, lambda at, value, list_: filling.insert(self.b, value, list_, move(at)))

    def finish(self) -> Value:
        filled = filling.finish_insertions(self.b, self.entries)
        if self.is_direct:
            return filled
        return staging.sort_into(self.b, filled, self.target, repeats=self.repeats)


def copy_by_entries(b: Rewriter, source: Value) -> Value:
    entries = EntryList(b, source.type, tensor.mixed_sizes(b, source), in_order=True)
    entries.add_moved(source, lambda at: at)
    return entries.finish()
