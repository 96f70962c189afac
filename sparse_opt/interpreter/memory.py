"""Buffers, and the checked views of them that stand for memrefs and plain tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sparse_opt.interpreter.elements import Array, Shape, dtype_of, number_of
from sparse_opt.interpreter.faults import Fault, OverLimit
from sparse_opt.ir import Op, Type, note

Touch = Literal["reads", "writes", "updates"]
"""An update is atomic."""
Origin = Literal["heap", "stack", "global", "constant", "device", "host-shared", "workgroup"]
Places: TypeAlias = "Sequence[int] | View"
"""Addresses in a buffer. A view stands for its own, which are seldom needed."""

CONFLICTING: dict[Touch, tuple[Touch, ...]] = {
    "reads": ("writes", "updates"),
    "writes": ("reads", "writes", "updates"),
    "updates": ("reads", "writes"),
}

_ELEMENTS_PER_STEP = 256


def spell_shape(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape)) or "()"


def addresses_of(places: Places) -> Sequence[int]:
    return places.addresses() if isinstance(places, View) else places


class Watcher(Protocol):
    """Sees each access, and raises a fault at one that must not happen."""

    def record(self, access: Touch, buffer: Buffer, places: Places) -> None: ...


class ParallelLoop:
    """Remembers which iteration of a running scf.parallel touched each element, and how."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.iteration: Shape = ()
        self._first: dict[Touch, dict[tuple[Buffer, int], Shape]] = {
            "reads": {},
            "writes": {},
            "updates": {},
        }

    def record(self, access: Touch, buffer: Buffer, places: Places) -> None:
        now, first = self.iteration, self._first
        for address in addresses_of(places):
            place = buffer, address
            for earlier in CONFLICTING[access]:
                if place in first[earlier] and (other := first[earlier][place]) != now:
                    raise Fault(
                        f"{access} element {address} of a buffer in iteration {list(now)} of a "
                        f"parallel loop, and iteration {list(other)} {earlier} it too: "
                        "the iterations conflict",
                        note(self.op.loc, "the iterations of this loop may run at the same time"),
                    )
            first[access].setdefault(place, now)


class Buffer:
    __slots__ = ("_parts", "data", "freed_by", "origin", "part_of", "watchers")

    def __init__(self, data: Array, origin: Origin, watchers: list[Watcher]) -> None:
        self.data = data
        self.origin = origin
        self.watchers = watchers
        self.freed_by: Op | None = None
        self.part_of: tuple[Buffer, int] | None = None
        self._parts: list[Buffer] = []

    def retyped(self, data: Array, start: int) -> Buffer:
        """A buffer for `data`, this one's bytes from `start` on, that lives as long as this one."""
        self.check_alive()
        whole, shift = self.part_of or (self, 0)
        part = Buffer(data, self.origin, self.watchers)
        part.part_of = whole, shift + start
        whole._parts.append(part)
        return part

    def check_alive(self) -> None:
        if self.freed_by is not None:
            raise Fault("uses memory after it was freed", note(self.freed_by.loc, "freed here"))

    def touch(self, access: Touch, places: Places) -> None:
        """Every access comes here, unless it plainly cannot fault."""
        self.check_alive()
        if access != "reads" and self.origin == "constant":
            raise Fault("writes to a constant; copy it first")
        if self.watchers:
            for watcher in self.watchers:
                watcher.record(access, self, places)

    def free(self, op: Op) -> None:
        if self.freed_by is None:
            if self.origin != "heap":
                raise Fault(f"frees {self.origin} memory, which was never allocated on the heap")
            self.touch("writes", range(len(self.data)))
        self.release(op)

    def release(self, op: Op) -> None:
        if self.freed_by is not None:
            first = note(self.freed_by.loc, "first freed here")
            raise Fault("frees memory that was already freed: a double free", first)
        for buffer in (self, *self._parts):
            buffer.freed_by = op


def row_major(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


def check_subscripts(subscripts: Sequence[int], shape: Sequence[int]) -> None:
    for subscript, size in zip(subscripts, shape, strict=True):
        if not 0 <= subscript < size:
            raise Fault(
                f"accesses {list(subscripts)}, which is out of bounds "
                f"for the shape {spell_shape(shape)}"
            )


def check_box(shape: Shape, offsets: Shape, sizes: Shape, strides: Shape) -> None:
    if any(size < 0 for size in sizes):
        raise Fault(f"takes a part of the negative size {spell_shape(sizes)}")
    if 0 not in sizes:
        check_subscripts(offsets, shape)
        rows = zip(offsets, sizes, strides, strict=True)
        check_subscripts([offset + (size - 1) * stride for offset, size, stride in rows], shape)


class View:
    """A strided part of a buffer."""

    __slots__ = ("buffer", "offset", "shape", "strides")

    def __init__(
        self, buffer: Buffer, shape: Shape, strides: Shape | None = None, offset: int = 0
    ) -> None:
        self.buffer = buffer
        self.shape = shape
        self.strides = row_major(shape) if strides is None else strides
        self.offset = offset

    def address(self, subscripts: Sequence[int]) -> int:
        address = self.offset
        for subscript, size, stride in zip(subscripts, self.shape, self.strides, strict=True):
            if not 0 <= subscript < size:
                check_subscripts(subscripts, self.shape)
            address += subscript * stride
        return address

    def load(self, *subscripts: int, access: Touch = "reads") -> Any:
        buffer, address = self.buffer, self.address(subscripts)
        if buffer.freed_by or buffer.watchers:
            buffer.touch(access, (address,))
        return buffer.data.item(address)

    def store(self, value: Any, *subscripts: int, access: Touch = "writes") -> None:
        address = self.address(subscripts)
        self.buffer.touch(access, (address,))
        self.buffer.data[address] = value

    @property
    def is_contiguous(self) -> bool:
        rows = zip(self.shape, self.strides, row_major(self.shape), strict=True)
        return 0 in self.shape or all(size == 1 or own == plain for size, own, plain in rows)

    def addresses(self) -> Sequence[int]:
        if self.is_contiguous:
            return range(self.offset, self.offset + math.prod(self.shape))
        return list(map(self.address, np.ndindex(*self.shape)))

    def array(self) -> Array:
        """The elements, without counting as an access to them."""
        data, size = self.buffer.data, math.prod(self.shape)
        if not size or self.strides == row_major(self.shape):
            return data[self.offset : self.offset + size].reshape(self.shape)
        strides = [stride * data.itemsize for stride in self.strides]
        return as_strided(data[self.offset :], self.shape, strides)

    def read(self) -> Array:
        """The elements, not a copy of them."""
        self.buffer.touch("reads", self)
        return self.array()

    def writable(self) -> Array:
        self.buffer.touch("writes", self)
        return self.array()

    def write(self, elements: Any) -> None:
        self.writable()[...] = elements

    def box(self, offsets: Shape, sizes: Shape, steps: Shape) -> View:
        check_box(self.shape, offsets, sizes, steps)
        start = sum(offset * stride for offset, stride in zip(offsets, self.strides, strict=True))
        strides = tuple(step * stride for step, stride in zip(steps, self.strides, strict=True))
        return View(self.buffer, sizes, strides, self.offset + start)

    def pick(self, dims: Sequence[int]) -> View:
        """Those dimensions in that order, at subscript 0 of the others."""
        shape, strides = (tuple(part[dim] for dim in dims) for part in (self.shape, self.strides))
        return View(self.buffer, shape, strides, self.offset)

    def prefix(self, length: int) -> View:
        """The start of the last dimension."""
        rank = len(self.shape)
        return self.box((0,) * rank, (*self.shape[:-1], length), (1,) * rank)

    def reshaped(self, shape: Shape) -> View:
        check_same_size(self.shape, shape)
        if 0 in shape or self.strides == row_major(self.shape):
            return View(self.buffer, shape, offset=self.offset)
        array = self.array().reshape(shape)
        if not np.may_share_memory(array, self.buffer.data):
            raise Fault("merges dimensions that are not contiguous")
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return View(self.buffer, shape, strides, self.offset)


def check_same_size(old: Shape, new: Shape) -> None:
    if math.prod(old) != math.prod(new) or any(size < 0 for size in new):
        raise Fault(f"cannot give the shape {spell_shape(new)} to {spell_shape(old)} elements")


class Memory:
    """Allocates, and keeps count of the work that a run may still do."""

    def __init__(self, steps: float, junk: int) -> None:
        self.steps_left = steps
        self.junk = junk
        """What memory holds before it is written."""
        self.unspecified: str | None = None
        """Why the results are only one of many that the program allows, if they are."""
        self.lent: set[Buffer] = set()
        """Workspaces and the memory of writable tensors, which passes may overwrite or free."""
        self.watchers: list[Watcher] = []
        self._pointed_to: list[Buffer] = []

    def leave_open(self, reason: str) -> None:
        self.unspecified = self.unspecified or reason

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OverLimit("takes too many steps to interpret")

    def reserve(self, shape: Sequence[int]) -> int:
        """Accounts for an array that is about to be made, and gives its size."""
        if any(size < 0 for size in shape):
            raise Fault(f"allocates the negative size {spell_shape(shape)}")
        size = math.prod(shape)
        self.spend(size // _ELEMENTS_PER_STEP)
        if size >> 48:
            raise MemoryError
        return size

    def allocate(self, shape: Shape, element: Type, origin: Origin = "heap") -> View:
        data = np.zeros(self.reserve(shape), dtype_of(element))
        if self.junk or data.dtype == object:
            data.fill(number_of(self.junk, element))
        return View(Buffer(data, origin, self.watchers), shape)

    def hold(self, array: Array) -> View:
        """A copy of `array`."""
        self.reserve(array.shape)
        return View(Buffer(array.flatten(), "heap", self.watchers), array.shape)

    def pointer_to(self, buffer: Buffer) -> int:
        if buffer not in self._pointed_to:
            self._pointed_to.append(buffer)
        return self._pointed_to.index(buffer) + 1 << 48

    def pointed_to(self, pointer: int) -> Buffer:
        number, rest = divmod(pointer, 1 << 48)
        if rest or not 0 < number <= len(self._pointed_to):
            raise Fault("follows a pointer that is not the start of a buffer")
        return self._pointed_to[number - 1]

    @contextmanager
    def parallel(self, op: Op) -> Iterator[ParallelLoop]:
        loop = ParallelLoop(op)
        self.watchers.append(loop)
        try:
            yield loop
        finally:
            self.watchers.remove(loop)
