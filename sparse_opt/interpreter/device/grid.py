"""Runs a kernel for each thread of a grid, block by block."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparse_opt.dialects import gpu, memref
from sparse_opt.interpreter.device.frames import KernelCode, is_shared
from sparse_opt.interpreter.device.races import History
from sparse_opt.interpreter.device.streams import Work, in_whole
from sparse_opt.interpreter.device.threads import Exit, Scheduler, Thread, ThreadBlock
from sparse_opt.interpreter.elements import Shape, number_of
from sparse_opt.interpreter.faults import Fault, ProgramError, Unsupported
from sparse_opt.interpreter.machine import Machine, Values
from sparse_opt.interpreter.memory import Buffer, Origin, Places, Touch, View, spell_shape
from sparse_opt.interpreter.ops.memref import allocate
from sparse_opt.ir import DYNAMIC, MemRefType, Value, i8, note

# CUDA's limits, and for shared memory those of sm_90.
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
_LARGEST_BLOCK = (1024, 1024, 64)
_MOST_THREADS = 1024
_MOST_STATIC_BYTES = 48 << 10
_MOST_SHARED_BYTES = 227 << 10


class Sizes(NamedTuple):
    grid: Shape
    block: Shape
    cluster: Shape
    """Empty without clusters."""
    shared_bytes: int

    def check(self) -> None:
        for what, sizes, limits in (
            ("grid", self.grid, _LARGEST_GRID),
            ("block", self.block, _LARGEST_BLOCK),
        ):
            if not all(0 <= size <= limit for size, limit in zip(sizes, limits, strict=True)):
                allowed = f"from 0 to {spell_shape(limits)}"
                raise Fault(f"has a {what} of {spell_shape(sizes)}, but its sizes go {allowed}")
        if (threads := math.prod(self.block)) > _MOST_THREADS:
            raise Fault(f"has {threads} threads in a block, but at most {_MOST_THREADS} fit")
        if any(
            part < 1 or size % part for size, part in zip(self.grid, self.cluster, strict=False)
        ):
            cluster, grid = spell_shape(self.cluster), spell_shape(self.grid)
            raise Fault(f"has clusters of {cluster}, which do not divide its grid of {grid}")
        if self.shared_bytes < 0:
            raise Fault(f"asks for {self.shared_bytes} bytes of shared memory")


def _points(sizes: Shape, *, backwards: bool) -> Iterator[Shape]:
    """With x fastest."""
    x, y, z = sizes
    for number in range(x * y * z)[:: -1 if backwards else 1]:
        yield number % x, number // x % y, number // (x * y)


class Kernel:
    """A gpu.func, or the body of a gpu.launch with the values that it takes from around it."""

    def __init__(self, machine: Machine, op: gpu.AttributingOp, inputs: Sequence[Value]) -> None:
        self.op, self.code = op, KernelCode(machine, op)
        self.frame = self.code.frame_of(op)
        self.waits = op in self.code.waiting
        self.take = self.frame.writer(inputs)
        sizes = [*op.grid_dims, *op.block_dims] if isinstance(op, gpu.LaunchOp) else []
        self.take_sizes = self.frame.writer(sizes)
        self.prologue = self.frame.hoist([*inputs, *sizes])
        self.shared = [value.typed(MemRefType) for value in op.workgroup_attributions]
        self.private = [value.typed(MemRefType) for value in op.private_attributions]
        if any(DYNAMIC in type.shape for type in self.shared + self.private):
            raise Unsupported("has an attribution without a static shape")


class Launch:
    """One run of a kernel. It sees each access of its threads."""

    def __init__(self, work: Work, kernel: Kernel, sizes: Sizes, inputs: Values) -> None:
        self._work, self._kernel, self._sizes, self._inputs = work, kernel, sizes, inputs
        self._code, self._machine = kernel.code, kernel.code.machine
        self._passed = {in_whole(v.buffer, ())[0] for v in inputs if isinstance(v, View)}
        self._histories: dict[Buffer, History] = {}

    def run(self) -> None:
        code, kernel, sizes = self._code, self._kernel, self._sizes
        sizes.check()
        if 0 in sizes.grid + sizes.block:
            return
        code.grid, code.block, code.cluster = sizes.grid, sizes.block, sizes.cluster or (1, 1, 1)
        self._work.device.running = self
        kernel.take(self._inputs)
        kernel.take_sizes(sizes.grid + sizes.block if isinstance(kernel.op, gpu.LaunchOp) else ())
        kernel.prologue()
        points = list(enumerate(_points(sizes.block, backwards=False)))
        if self._machine.contrary:
            points.reverse()
        for ids in _points(sizes.grid, backwards=self._machine.contrary):
            self._run_block(ids, points)
        for buffer, history in self._histories.items():
            for access, elements in history.touched.items():
                self._work.use(access, buffer, set(elements))

    def _run_block(self, ids: Shape, points: Sequence[tuple[int, Shape]]) -> None:
        code, frame = self._code, self._kernel.frame
        *shared, dynamic = self._shared_memory()
        block = ThreadBlock(ids, dynamic)
        threads = [Thread(block, *point) for point in points]
        try:
            if self._kernel.waits:
                runs = {thread: frame.start(self._arguments(thread, shared)) for thread in threads}
                Scheduler(runs, backwards=self._machine.contrary).run(self._switch_to)
            else:
                for code.thread in threads:
                    with contextlib.suppress(Exit):
                        frame.enter(self._arguments(code.thread, shared))
        except ProgramError as error:
            first, *rest = error.diagnostics
            where = note(self._work.op.loc, f"in {code.thread} of this launch")
            raise ProgramError(first._replace(notes=(*first.notes, where)), *rest) from None
        for view in (*shared, dynamic, *block.allocas.values()):
            view.buffer.release(self._work.op)
            self._histories.pop(view.buffer, None)
        self._renew_shared_globals()

    def _switch_to(self, thread: Thread) -> None:
        self._code.thread = thread

    def _allocate(self, types: Sequence[MemRefType], origin: Origin) -> list[View]:
        return [allocate(self._machine.memory, type, type.shape, origin) for type in types]

    def _shared_memory(self) -> list[View]:
        static = self._allocate(self._kernel.shared, "workgroup")
        size = sum(view.buffer.data.nbytes for view in static)
        for asked, most in (
            (size, _MOST_STATIC_BYTES),
            (size + self._sizes.shared_bytes, _MOST_SHARED_BYTES),
        ):
            if asked > most:
                raise Fault(f"needs {asked} bytes of shared memory, but a block has at most {most}")
        dynamic = self._machine.memory.allocate((self._sizes.shared_bytes,), i8, "workgroup")
        return [*static, dynamic]

    def _renew_shared_globals(self) -> None:
        for symbol, view in self._machine.globals.items():
            if isinstance(symbol, memref.GlobalOp) and is_shared(symbol.type):
                view.array()[...] = number_of(self._machine.memory.junk, symbol.type.element)
                self._histories.pop(view.buffer, None)

    def _arguments(self, thread: Thread, shared: Values) -> Values:
        kernel, sizes = self._kernel, self._sizes
        given = self._inputs
        if isinstance(kernel.op, gpu.LaunchOp):
            given = thread.block.ids + thread.ids + sizes.grid + sizes.block
            if sizes.cluster:
                pairs = zip(thread.block.ids, sizes.cluster, strict=True)
                given = (*given, *(id // size for id, size in pairs), *sizes.cluster)
        if not (shared or kernel.private):
            return given
        return (*given, *shared, *self._allocate(kernel.private, "stack"))

    def record(self, access: Touch, buffer: Buffer, places: Places) -> None:
        buffer, addresses = in_whole(buffer, places)
        history = self._histories.get(buffer)
        if history is None:
            if buffer not in self._passed:
                if buffer.origin in ("stack", "heap", "constant"):
                    return  # The thread's own, or never written.
            elif addresses:
                self._work.device.check_reachable(access, buffer)
            else:
                return
            history = self._histories[buffer] = History(self._work.rivals(buffer))
        if history.rivals:
            self._work.check_order(history.rivals, access, addresses)
        history.record(self._code.thread, self._code.op, access, addresses)
