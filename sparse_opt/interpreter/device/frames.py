"""Runs device code. What may wait for other threads is a generator, and all else as on the host.

The threads take turns in one frame for each function, and each keeps its slots while it waits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NoReturn, TypeVar

from sparse_opt.dialects import func, gpu, memref
from sparse_opt.interpreter.device.threads import Run, Thread
from sparse_opt.interpreter.faults import Fault, OverLimit, Unsupported
from sparse_opt.interpreter.machine import (
    FAILURES,
    Frame,
    Function,
    Machine,
    Row,
    Step,
    Values,
    as_fault,
    runs,
)
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.ops.memref import allocate
from sparse_opt.ir import Block, IntegerAttr, MemRefType, Op, Region, UnrankedMemRefType, Value
from sparse_opt.ir.dominance import definitions_first, loop_headers
from sparse_opt.ir.effects import is_effect_free

_HandlerT = TypeVar("_HandlerT", bound=Callable[..., Callable[..., Run]])

_SHARED_ADDRESS_SPACE = 3
_RESUMABLE: dict[type[Op], Row] = {}
_COLLECTIVE: list[type[Op]] = []


def resumes(*kinds: type[Op]) -> Callable[[_HandlerT], _HandlerT]:
    """Registers the handler for an op inside which threads wait. Its `Run` lists the results."""

    def register(handler: _HandlerT) -> _HandlerT:
        _RESUMABLE.update(dict.fromkeys(kinds, Row(handler, listed=True)))
        return handler

    return register


def meets(*kinds: type[Op]) -> Callable[[_HandlerT], _HandlerT]:
    """As `resumes`, for an op at which threads wait."""
    _COLLECTIVE.extend(kinds)
    runs(*kinds)(_on_host)
    return resumes(*kinds)


def _on_host(*_: object) -> NoReturn:
    raise Fault("runs on the host, but has a meaning only in a kernel")


def on_device(frame: Frame) -> ThreadFrame:
    return frame if isinstance(frame, ThreadFrame) else _on_host()


class KernelCode:
    """A kernel and the functions that it calls, and where the thread that runs them stands."""

    thread: Thread
    op: Op
    """The last one with a memref among its operands, and so the one that touches memory."""
    grid: tuple[int, ...]
    block: tuple[int, ...]
    cluster: tuple[int, ...]

    def __init__(self, machine: Machine, kernel: Op) -> None:
        self.machine = machine
        self.waiting = self._find_waiting(kernel)
        """The ops at which a thread may have to wait, or inside them, or in what they call."""
        self._frames: dict[Op, ThreadFrame] = {}

    def frame_of(self, function: Op) -> ThreadFrame:
        if function not in self._frames:
            self._frames[function] = ThreadFrame(self, function)
        return self._frames[function]

    def callee(self, call: func.CallOp) -> Op:
        callee = self.machine.symbols.lookup(call, call.callee)
        assert callee is not None
        return callee

    def _find_waiting(self, kernel: Op) -> set[Op]:
        functions, collective = [kernel], tuple(_COLLECTIVE)
        calls: dict[Op, list[Op]] = {kernel: []}
        found: list[Op] = []
        for function in functions:
            for op in function.walk():
                if isinstance(op, collective):
                    found.append(op)
                elif isinstance(op, func.CallOp):
                    callee = self.callee(op)
                    functions += [callee] * (callee not in calls)
                    calls.setdefault(callee, []).append(op)
        waiting: set[Op] = set()
        for op in found:
            if op not in waiting:
                waiting.add(op)
                found += calls[op] if op in calls else filter(None, [op.parent_op])
        return waiting


def _call(op: Op, frame: Frame) -> Function:
    code = on_device(frame).code

    def run(callee: Op, *arguments: Any) -> Values:
        if not callee.regions[0].blocks:
            return frame.machine.call(callee, arguments)
        return code.frame_of(callee).call(arguments)

    return partial(run, code.callee(op)) if isinstance(op, func.CallOp) else run


def is_shared(type: MemRefType) -> bool:
    space = type.memory_space
    is_numbered = isinstance(space, IntegerAttr) and space.value == _SHARED_ADDRESS_SPACE
    return is_numbered or space is gpu.WORKGROUP


def _shared_alloca(op: memref.AllocaOp, frame: Frame) -> Function:
    code, type = on_device(frame).code, op.memref.typed(MemRefType)
    sizes = frame.sizes(op.memref, op.dynamic_sizes)

    def run(*_: Any) -> View:
        known = code.thread.block.allocas
        if op not in known:
            known[op] = allocate(frame.memory, type, sizes(), "workgroup")
        return known[op]

    return run


@resumes(func.CallOp)
def _resumable_call(op: func.CallOp, frame: ThreadFrame) -> Callable[..., Run]:
    code, callee = frame.code, frame.code.callee(op)
    return lambda *arguments: code.frame_of(callee).start(arguments)


class ThreadFrame(Frame):
    def __init__(self, code: KernelCode, function: Op) -> None:
        super().__init__(code.machine, function)
        self.code = code
        self._waiting: set[Step] = set()
        self._places = {op: place for place, op in enumerate(definitions_first(function))}
        self._hoisted: set[Op] = set()
        self._resumable = self.resumable(function.regions[0])

    def hoist(self, uniform: Iterable[Value]) -> Callable[[], None]:
        """Takes out of the entry block what is the same for all threads, for a launch to run once.

        That leaves little to do for a thread that finds no work.
        """
        known, ops = set(uniform), []
        for op in self._function.regions[0].entry:
            is_plain = op.dialect in ("arith", "index", "memref") and not op.regions
            is_size = isinstance(op, gpu.BlockDimOp | gpu.GridDimOp)
            is_pure = is_effect_free(op) and op.is_speculatable()
            if (is_plain or is_size) and is_pure and known.issuperset(op.operands):
                known.update(op.results)
                ops.append(op)
        steps: dict[Step, Op] = {}
        self._compile(ops, steps)
        self._hoisted.update(ops)

        def run() -> None:
            for step, op in steps.items():
                try:
                    step()
                except FAILURES as failure:
                    raise as_fault(failure).at(op) from None

        return run

    def enter(self, arguments: Values) -> None:
        """Runs a kernel in which no thread waits."""
        self.scoped(self._function, self._body, arguments)

    def start(self, arguments: Values) -> Run:
        """As `call`, for a function in which threads wait."""
        slots, outer_slots, outer_stack = self._slots, self._slots[:], self.stack
        stack = self.stack = []
        run, taken = self._resumable(arguments), None
        while True:
            try:
                arrival = run.send(taken)
            except StopIteration as end:
                for view in stack:
                    view.buffer.freed_by = self._function
                slots[: len(outer_slots)], self.stack = outer_slots, outer_stack
                return end.value
            own = slots[:]
            taken = yield arrival
            slots[: len(own)], self.stack = own, stack

    def resumable(self, region: Region) -> Callable[[Values], Run]:
        """As `body`."""
        blocks = {block: self._resumable_block(block) for block in region.blocks}
        code, headers = self.code, loop_headers(region)

        def run_block(values: Values) -> Run:
            code.thread.progress[-1] += 1
            return blocks[region.entry](values)

        def run(values: Values) -> Run:
            block, progress, rounds = region.entry, code.thread.progress, dict[Block, int]()
            progress[-1] += 1
            depth = len(progress)
            while block.successors:
                block, values = yield from blocks[block](values)
                rounds = {h: rounds.get(h, 0) + (h is block) for h in headers[block]}
                progress[depth:] = [n for h in rounds for n in (self._place_of(h), rounds[h])]
            return (yield from blocks[block](values))

        return run if region.entry.successors else run_block

    def _place_of(self, block: Block) -> int:
        return self._places[next(iter(block))]

    def _resumable_block(self, block: Block) -> Callable[[Values], Run]:
        memory, enter, waiting = self.memory, self.writer(block.arguments), self._waiting
        steps: dict[Step, Op] = {}
        leave: Callable[[], Values] | None = None

        def run(arguments: Values) -> Run:
            nonlocal leave
            if leave is None:
                leave = self._compile(block, steps)
            enter(arguments)
            try:
                memory.spend(len(steps) + 1)
            except OverLimit as limit:
                raise limit.at(block.parent_op or self._function) from None
            try:
                for step in steps:
                    if step in waiting:
                        yield from step()
                    else:
                        step()
            except FAILURES as failure:
                raise as_fault(failure).at(steps[step]) from None
            return leave()

        return run

    def _compile(self, ops: Iterable[Op], steps: dict[Step, Op]) -> Callable[[], Values]:
        return super()._compile((op for op in ops if op not in self._hoisted), steps)

    def _row(self, op: Op) -> Row | None:
        if isinstance(op, memref.AllocaOp) and is_shared(op.memref.typed(MemRefType)):
            return Row(_shared_alloca, listed=False)
        if op not in self.code.waiting:
            is_call = isinstance(op, func.CallOp | func.CallIndirectOp)
            return Row(_call, listed=True) if is_call else super()._row(op)
        if type(op) not in _RESUMABLE:
            raise Unsupported("cannot be interpreted with a barrier or a shuffle inside it").at(op)
        return _RESUMABLE[type(op)]

    def _step(self, op: Op, function: Function, *, listed: bool) -> Step:
        code = self.code
        if op in code.waiting:
            operands, write = self.reader(op.operands), self.writer(op.results)
            start = self._places[op], 0

            def resumable() -> Run:
                progress = code.thread.progress
                progress += start
                write((yield from function(*operands())))
                del progress[-2:]

            self._waiting.add(resumable)
            return resumable
        step = super()._step(op, function, listed=listed)
        if not any(isinstance(type, MemRefType | UnrankedMemRefType) for type in op.operand_types):
            return step

        def located() -> Any:
            code.op = op
            step()

        return located
