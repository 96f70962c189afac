"""Turns each op into a closure when it is first reached, and runs those.

A handler gets an op and gives the function from its operands' values to its result. Handlers are
in `ops/`, a module for each dialect, and register themselves with `@runs(SomeOp)`.
"""

from __future__ import annotations

import importlib
import importlib.util
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from sparse_opt.dialects.scalar_table import TABLE, Undefined
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import Fault, OverLimit, Unsupported
from sparse_opt.interpreter.memory import Memory, View
from sparse_opt.ir import DYNAMIC, Block, Op, Region, ShapedType, SymbolTables, Type, Value
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.library.writer import FileWriter, save_as_frostt

if TYPE_CHECKING:
    from sparse_opt.interpreter.device.streams import Device

Function: TypeAlias = Callable[..., Any]
Values: TypeAlias = Sequence[Any]
Body: TypeAlias = Callable[[Values], Values]
"""Runs a region: from its arguments to the operands of the terminator that leaves it."""
FileReader: TypeAlias = Callable[[str, Sequence[int | None], Type], Entries]
"""Reads a tensor from a path, given the sizes that it must have and the type of its elements."""
Step: TypeAlias = Callable[[], Any]
_HandlerT = TypeVar("_HandlerT", bound=Callable[..., Function])


class Row(NamedTuple):
    handler: Callable[[Any, Frame], Function]
    listed: bool = False


_ROWS: dict[type[Op] | str, Row] = {}


def runs(*kinds: type[Op] | str, listed: bool = False) -> Callable[[_HandlerT], _HandlerT]:
    """Registers a handler for op names, or classes and their subclasses.

    Its function gives several results as a sequence; if `listed`, any number of them.
    """

    def register(handler: _HandlerT) -> _HandlerT:
        _ROWS.update(dict.fromkeys(kinds, Row(handler, listed)))
        return handler

    return register


@cache
def _load_handlers(dialect: str) -> None:
    module = f"{__package__}.ops.{dialect}"
    if dialect.isidentifier() and importlib.util.find_spec(module):
        importlib.import_module(module)


def _row_for(kind: type[Op], name: str) -> Row | None:
    _load_handlers("arith" if name in TABLE else name.partition(".")[0])
    keys: list[type[Op] | str] = [name, *kind.__mro__]
    return next((_ROWS[key] for key in keys if key in _ROWS), None)


def can_run(kind: type[Op]) -> bool:
    return TERMINATOR in kind.traits or _row_for(kind, kind.name) is not None


def is_on_device(op: Op) -> bool:
    """Whether its module takes and gives device memory, and queues the ops without tokens."""
    return any("sparse_opt.on_device" in outer.attributes for outer in op.ancestors())


class Machine:
    """The state of one run."""

    def __init__(
        self,
        write: Callable[[str], object],
        read: FileReader | None = None,
        save: FileWriter = save_as_frostt,
        *,
        steps: float = math.inf,
        contrary: bool = False,
    ) -> None:
        self.write = write
        self.read = read
        self.save = save
        self.contrary = contrary
        """Chooses otherwise wherever the meaning of a program leaves a choice."""
        self.memory = Memory(steps, junk=77 * contrary)
        self.symbols = SymbolTables()
        self.globals: dict[Op, View] = {}
        self.variables: dict[Op, Any] = {}
        """The values of the globals of ml_program."""
        self.device: Device | None = None
        """Made for the first gpu op."""
        self.is_trial = steps < math.inf
        """A trial prints the files that it would write, and does not see the clock."""
        self._frames: dict[Op, Frame] = {}

    def call(self, function: Op, arguments: Values) -> Values:
        if not function.regions[0].blocks:
            from sparse_opt.interpreter import library  # noqa: PLC0415 - it imports this module

            return library.call(self, function, arguments)
        if function not in self._frames:
            self._frames[function] = Frame(self, function)
        return self._frames[function].call(arguments)


class Frame:
    """A function, and a slot for the current value of each of its SSA values."""

    def __init__(self, machine: Machine, function: Op) -> None:
        self.machine = machine
        self.memory = machine.memory
        self.stack: list[View] = []
        """What memref.alloca has allocated, and is yet to be freed."""
        self._slots: list[Any] = []
        self._numbers: dict[Value | int, int] = {}
        self._function = function
        self._body = self.body(function.regions[0])
        self._depth = 0

    def call(self, arguments: Values) -> Values:
        outer = self._slots[:] if self._depth else []
        self._depth += 1
        results = self.scoped(self._function, self._body, arguments)
        self._depth -= 1
        self._slots[: len(outer)] = outer
        return results

    def scoped(self, owner: Op, body: Body, arguments: Values) -> Values:
        """Runs `body`, and frees what it put on the stack."""
        height = len(self.stack)
        results = body(arguments)
        while len(self.stack) > height:
            self.stack.pop().buffer.freed_by = owner
        return results

    def _slot(self, value: Value | int) -> int:
        if value not in self._numbers:
            self._numbers[value] = len(self._slots)
            self._slots.append(value if isinstance(value, int) else None)
        return self._numbers[value]

    def reader(self, values: Iterable[Value | int]) -> Callable[[], tuple[Any, ...]]:
        """The function that gives the current values. A number stands for itself."""
        slots, numbers = self._slots, list(map(self._slot, values))
        if len(numbers) > 1:
            pick = itemgetter(*numbers)
            return lambda: pick(slots)
        if numbers:
            (only,) = numbers
            return lambda: (slots[only],)
        return tuple

    def sizes(self, shaped: Value, dynamic: Iterable[Value]) -> Callable[[], tuple[int, ...]]:
        """A reader of the shape of `shaped`, given an operand for each `?`."""
        given, shape = iter(dynamic), shaped.typed(ShapedType).shape
        return self.reader(next(given) if size == DYNAMIC else size for size in shape)

    def writer(self, values: Iterable[Value]) -> Callable[[Values], None]:
        slots, numbers = self._slots, list(map(self._slot, values))

        def write(given: Values) -> None:
            for number, value in zip(numbers, given, strict=True):
                slots[number] = value

        return write

    def body(self, region: Region) -> Body:
        blocks = {block: self._block(block) for block in region.blocks}
        if len(blocks) == 1 and not region.entry.successors:
            return blocks[region.entry]

        def run(values: Values) -> Values:
            block = region.entry
            while block.successors:
                block, values = blocks[block](values)
            return blocks[block](values)

        return run

    def _block(self, block: Block) -> Body:
        """A block that branches gives its successor and that one's arguments."""
        memory, enter = self.memory, self.writer(block.arguments)
        steps: dict[Step, Op] = {}
        leave: Callable[[], Values] | None = None

        def run(arguments: Values) -> Values:
            nonlocal leave
            if leave is None:
                leave = self._compile(block, steps)
            enter(arguments)
            memory.steps_left -= len(steps) + 1
            if memory.steps_left < 0:
                raise OverLimit("takes too many steps to interpret").at(
                    block.parent_op or self._function
                )
            try:
                for step in steps:
                    step()
            except FAILURES as failure:
                raise as_fault(failure).at(steps[step]) from None
            return leave()

        return run

    def _row(self, op: Op) -> Row | None:
        return _row_for(type(op), op.name)

    def _compile(self, ops: Iterable[Op], steps: dict[Step, Op]) -> Callable[[], Values]:
        for op in ops:
            row = self._row(op)
            if row is None and TERMINATOR in op.traits and not op.successors:
                return self.reader(op.operands)
            try:
                if row is None:
                    raise Unsupported("is not known to the interpreter")
                function = row.handler(op, self)
            except Fault as fault:
                raise fault.at(op) from None
            if op.successors:
                return self._branch(op, function)
            steps[self._step(op, function, listed=row.listed)] = op
        return tuple

    def _branch(self, op: Op, choose: Function) -> Callable[[], Values]:
        """The function of an op that branches gives the number of a successor."""
        operands = self.reader(op.operands)
        passed = [self.reader(op.successor_operands(n) or ()) for n in range(len(op.successors))]

        def branch() -> Values:
            chosen = choose(*operands())
            return op.successors[chosen], passed[chosen]()

        return branch

    def _step(self, op: Op, function: Function, *, listed: bool) -> Step:
        slots, operands = self._slots, self.reader(op.operands)
        if not op.results:
            return lambda: function(*operands())
        if listed or len(op.results) > 1:
            write = self.writer(op.results)
            return lambda: write(function(*operands()))
        result = self._slot(op.result)

        def step() -> None:
            slots[result] = function(*operands())

        if len(op.operands) != 2:
            return step
        left, right = map(self._slot, op.operands)

        def binary_step() -> None:
            slots[result] = function(slots[left], slots[right])

        return binary_step


FAILURES = (Fault, Undefined, ZeroDivisionError, RecursionError, MemoryError)


def as_fault(failure: Exception) -> Fault:
    if isinstance(failure, RecursionError):
        return OverLimit("nests calls too deeply to interpret")
    if isinstance(failure, MemoryError):
        return OverLimit("needs more memory than there is")
    if isinstance(failure, ZeroDivisionError):
        return Fault("faults: division by zero")
    return failure if isinstance(failure, Fault) else Fault(f"faults: {failure}")
