"""An object that builds code, and whose state the loops and branches around that code carry."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sparse_opt.dialects import scf
from sparse_opt.ir import Builder, Value
from sparse_opt.storage.control import choose


class Stateful:
    b: Builder

    def changing(self) -> Sequence[list[Value]]:
        """The lists that hold the state."""
        return ()

    @property
    def state(self) -> list[Value]:
        return [value for group in self.changing() for value in group]

    @state.setter
    def state(self, values: Sequence[Value]) -> None:
        remaining = iter(values)
        for group in self.changing():
            group[:] = [next(remaining) for _ in group]

    @contextmanager
    def loop(self, first: Value, end: Value, step: Value | None = None) -> Iterator[Value]:
        with scf.for_(self.b, first, end, step, carry=self.state) as loop:
            self.state = loop.carried
            yield loop.index
            loop.yield_(*self.state)
        self.state = loop.results

    def when(self, test: Value | None, build: Callable[[], object]) -> None:
        """Builds something in a branch, if there is a test."""
        if test is None:
            build()
            return
        unchanged = self.state

        def changed() -> Sequence[Value]:
            build()
            return self.state

        self.state = choose(self.b, test, [value.type for value in unchanged], changed, unchanged)
