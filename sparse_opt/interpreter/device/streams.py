"""Keeps the host and the device to their own memory, and to the order that tokens give.

Work is done as soon as it is queued. What it touched stays pending until the host waits for it, and
any access that conflicts with it and is not ordered after it is a fault.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from sparse_opt.dialects.func import FuncOp
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.machine import Machine, Values
from sparse_opt.interpreter.memory import (
    CONFLICTING,
    Buffer,
    Places,
    Touch,
    View,
    Watcher,
    addresses_of,
)
from sparse_opt.ir import Diagnostic, MemRefType, Op, note

Token: TypeAlias = int
"""A bit for each piece of work that is done when the token is."""


def device_of(machine: Machine) -> Device:
    machine.device = machine.device or Device(machine)
    return machine.device


def in_whole(buffer: Buffer, places: Places) -> tuple[Buffer, Sequence[int]]:
    """The addresses in the allocation itself, whose elements are bytes if it is viewed."""
    addresses = addresses_of(places)
    if buffer.part_of is None:
        return buffer, addresses
    (whole, start), size = buffer.part_of, buffer.data.itemsize
    return whole, [start + address * size + byte for address in addresses for byte in range(size)]


class Use(NamedTuple):
    """Of a buffer, by work that the host has not waited for."""

    work: Token
    op: Op
    access: Touch
    addresses: Collection[int]

    def note(self) -> Diagnostic:
        return note(self.op.loc, f"'{self.op.name}' is queued here")


def _first_conflict(
    uses: Sequence[Use], access: Touch, addresses: Sequence[int]
) -> tuple[Use, int] | None:
    for use in uses:
        if use.access in CONFLICTING[access]:
            for address in addresses:
                if address in use.addresses:
                    return use, address
    return None


class Work:
    """One op that runs on the device. It reaches the host's memory only if it is a copy."""

    def __init__(self, device: Device, op: Op, after: Token, own: Token) -> None:
        self.device, self.op = device, op
        self.after, self.own = after, own
        self.is_copy = False

    def record(self, access: Touch, buffer: Buffer, places: Places) -> None:
        buffer, addresses = in_whole(buffer, places)
        if addresses:
            if not self.is_copy:
                self.device.check_reachable(access, buffer)
            self.check_order(self.rivals(buffer), access, addresses)
            self.use(access, buffer, addresses if isinstance(addresses, range) else set(addresses))

    def rivals(self, buffer: Buffer) -> list[Use]:
        """The uses by other work that may run at the same time."""
        ordered = self.after | self.own
        return [use for use in self.device.pending.get(buffer, ()) if not use.work & ordered]

    def check_order(self, rivals: Sequence[Use], access: Touch, addresses: Sequence[int]) -> None:
        if found := _first_conflict(rivals, access, addresses):
            use, address = found
            raise Fault(
                f"{access} element {address} of a buffer, and '{use.op.name}' {use.access} it on "
                "another stream: no token orders the two, so they race",
                use.note(),
            )

    def use(self, access: Touch, buffer: Buffer, addresses: Collection[int]) -> None:
        def is_repeated(use: Use) -> bool:
            is_alike = use.op is self.op and use.access == access and use.work & self.after
            return bool(is_alike) and use.addresses == addresses

        earlier = [use for use in self.device.pending.get(buffer, ()) if not is_repeated(use)]
        self.device.pending[buffer] = [*earlier, Use(self.own, self.op, access, addresses)]


class Device:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.pending: dict[Buffer, list[Use]] = {}
        self.stream: Token = 0
        """The work on the caller's stream, in a module that lives on the device."""
        self.running: Watcher | None = None
        """What sees the accesses in place of the host, while the device works."""
        self._registered: Counter[Buffer] = Counter()
        self._queued = 0
        machine.memory.watchers.append(self)

    def record(self, access: Touch, buffer: Buffer, places: Places) -> None:
        if self.running:
            self.running.record(access, buffer, places)
        elif buffer.origin == "device":
            if addresses_of(places):
                raise Fault(f"{access} device memory on the host; copy it with gpu.memcpy")
        elif self.pending:
            self._check_waited(access, buffer, places)

    def _check_waited(self, access: Touch, buffer: Buffer, places: Places) -> None:
        buffer, addresses = in_whole(buffer, places)
        if found := _first_conflict(self.pending.get(buffer, ()), access, addresses):
            use, address = found
            raise Fault(
                f"touches element {address} of a buffer on the host before a wait for "
                f"'{use.op.name}', which {use.access} it",
                use.note(),
            )

    def reaches(self, buffer: Buffer) -> bool:
        return buffer.origin in ("device", "host-shared", "workgroup") or buffer in self._registered

    def check_reachable(self, access: Touch, buffer: Buffer) -> None:
        if not self.reaches(buffer):
            raise Fault(
                f"{access} host memory on the device; copy it with gpu.memcpy, "
                "or map it with gpu.host_register"
            )

    def register(self, view: View) -> None:
        buffer, _ = in_whole(view.buffer, ())
        buffer.check_alive()
        if buffer.origin in ("device", "host-shared"):
            raise Fault(f"registers {buffer.origin} memory, which the device reaches already")
        self._registered[buffer] += 1

    def unregister(self, view: View) -> None:
        buffer, addresses = in_whole(view.buffer, view)
        buffer.check_alive()
        if buffer not in self._registered:
            raise Fault("unregisters memory that is not registered")
        self._check_waited("writes", buffer, addresses)
        self._registered -= Counter([buffer])

    def free(self, op: Op, buffer: Buffer) -> None:
        """As cuMemFree does, it lets the work that is queued on any stream end first."""
        if buffer.origin not in ("device", "host-shared"):
            raise Fault(f"frees {buffer.origin} memory, which gpu.alloc did not allocate")
        buffer.release(op)
        self.pending.pop(buffer, None)

    @contextmanager
    def working(self, op: Op, after: Token) -> Iterator[Work]:
        if self.running:
            raise Fault("runs on the device, but only the host can queue work")
        work = self.running = Work(self, op, after, 1 << self._queued)
        self._queued += 1
        try:
            yield work
        finally:
            self.running = None

    def wait(self, token: Token) -> None:
        for buffer, uses in list(self.pending.items()):
            if buffer.freed_by:
                raise Fault(
                    f"comes too late: '{uses[0].op.name}' {uses[0].access} stack memory "
                    "whose scope has ended",
                    uses[0].note(),
                )
            self.pending[buffer] = [use for use in uses if not use.work & token]
            if not self.pending[buffer]:
                del self.pending[buffer]

    def check_return(self) -> None:
        """Whoever called from outside cannot wait, so the host's memory must be at rest."""
        for buffer, (use, *_) in self.pending.items():
            if buffer.origin not in ("device", "global", "constant"):
                message = f"returns before a wait for '{use.op.name}', which {use.access}"
                raise Fault(f"{message} memory of the host", use.note())

    def call(self, function: FuncOp, arguments: Values) -> Values:
        """Places the memrefs on the device, and fetches them when the caller's stream is done."""
        types = function.type
        if function.is_private and any(isinstance(type, MemRefType) for type in types.inputs):
            raise Unsupported("is private, so its callers choose where its memrefs are")
        for value, type in zip(arguments, types.inputs, strict=True):
            if isinstance(type, MemRefType):
                value.buffer.origin = "device"
        results = self.machine.call(function, arguments)
        self.check_return()
        self.wait(self.stream)
        for use, *_ in self.pending.values():
            raise Fault(f"returns before a wait for '{use.op.name}' on another stream", use.note())
        for number, (value, type) in enumerate(zip(results, types.results, strict=True)):
            is_promised = isinstance(type, MemRefType) and not function.is_private
            if is_promised and value.buffer.origin not in ("device", "host-shared"):
                raise Fault(f"gives host memory as result #{number}, but lives on the device")
        self.machine.memory.watchers.remove(self)
        return results
