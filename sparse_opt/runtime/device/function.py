"""Calls code that was compiled for a GPU: operands to words, and words to results."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, starmap, zip_longest
from typing import Any

import numpy as np

from sparse_opt.formats import Encoding, FieldKind, encoding_of, storage_fields
from sparse_opt.ir import MemRefType, ShapedType, SparseOptError, Type, element_type
from sparse_opt.runtime.compiled import Compiled
from sparse_opt.runtime.cuda.calls import ending_calls
from sparse_opt.runtime.cuda.modules import Modules
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType, address_of, dtype_of
from sparse_opt.runtime.data.on_device import (
    DEVICE_CLASSES,
    DeviceArray,
    DeviceTensor,
    Home,
    device_arrays,
)
from sparse_opt.runtime.data.tensor import SparseTensor
from sparse_opt.runtime.device.session import Session
from sparse_opt.runtime.device.transfers import Transfers
from sparse_opt.runtime.native.function import NativeFunction, field_rank
from sparse_opt.runtime.native.protocol import NUMBER_WORDS
from sparse_opt.runtime.placement import Placement
from sparse_opt.runtime.signature import Checked

_SPARSE = (SparseTensor, DeviceTensor)
_BORROWED = Home(None, None, None, is_lent=True)


class DeviceFunction(NativeFunction):
    def __init__(
        self, compiled: Compiled, placement: Placement, libraries: Sequence[ctypes.CDLL] = ()
    ) -> None:
        super().__init__(compiled, 1, libraries)
        self.placement = placement
        self._modules = Modules()
        parameters = self.signature.parameters
        self._shaped = [n for n, p in enumerate(parameters) if isinstance(p.type, ShapedType)]
        self._checks_late = any(p.checked is Checked.WHILE_RUNNING for p in parameters)
        self._result_readers = [*map(_reader, self.signature.results)]
        self._returned = [
            number
            for number in ([] if self.signature.results else self.written)
            if isinstance(parameters[number].type, MemRefType)
        ]

    def _within_calls(self, entry: Callable[..., int]) -> Callable[..., int]:
        return entry  # Each is within a session.

    @ending_calls
    def run(self, operands: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
        """The results are on the device if an operand or a target is. No operand changes but a
        target, and a result shares memory with nothing but its own target.
        """
        resident = device_arrays([*operands, *targets])
        ordinal, strategy = self.placement
        with Session(resident, ordinal, self._modules) as session:
            transfers = Transfers(session, strategy)
            placed, updated = self._place(session, transfers, operands, targets)
            if updated and self._checks_late:
                words = self._update(session, placed, updated)
            else:
                words = self._enter(placed)
            taker = _Taker(session)
            results = []
            for read in self._result_readers:  # A comprehension would cost one more call.
                results.append(read(words, taker))
            for number in self._returned:
                results.append(taker.whole(placed[number]))
            if not resident:
                return _downloaded(transfers, results, targets)
            return [*starmap(taker.kept, zip_longest(results, targets))]

    def _place(
        self,
        session: Session,
        transfers: Transfers,
        operands: Sequence[Any],
        targets: Sequence[Any],
    ) -> tuple[list[Any], list[DeviceArray]]:
        """The operands on the device, and those of them that the code will change in place."""
        placed, updated, unread = [*operands], [], self.signature.unread
        on_host = [n for n in self._shaped if not isinstance(operands[n], DEVICE_CLASSES)]
        if on_host:
            needed = [operands[number] for number in on_host if number not in unread]
            transfers.expect([array for operand in needed for array in _arrays(operand)])
        for number in {*on_host, *self.written}:
            operand, written = operands[number], self.written.get(number, ())
            if written and _can_update(operand, targets, operands):
                updated.append(operand)
                continue
            arrays = []
            for field, array in enumerate(_arrays(operand)):
                if number in unread:
                    array = session.empty(array.shape, array.dtype)
                elif type(array) is not DeviceArray:
                    array = (transfers.to_write if field in written else transfers.to_read)(array)
                elif field in written:
                    array = session.copy_of(array)
                arrays.append(array)
            if isinstance(operand, _SPARSE):
                placed[number] = DeviceTensor(
                    operand.shape, operand.encoding, arrays, is_sealed=False
                )
            else:
                placed[number] = arrays[0]
        return placed, updated

    def _update(
        self, session: Session, operands: Sequence[Any], updated: Sequence[DeviceArray]
    ) -> Iterator[int]:
        """An index that the code refuses halfway must leave the caller's arrays as they were."""
        copies = [*map(session.copy_of, updated)]
        try:
            return self._enter(operands)
        except SparseOptError:
            for array, copy in zip(updated, copies, strict=True):
                session.stream.copy(array.address, copy.address, array.nbytes)
            raise

    def _enter(self, operands: Sequence[Any]) -> Iterator[int]:
        words: list[int] = []
        for operand in operands:
            if type(operand) is DeviceArray:
                words += operand.address, *operand.shape
            elif type(operand) is DeviceTensor:
                words += operand.words()
            else:
                words.append(address_of(operand))
        results = self._result_words()
        if self._prints:
            status = self._run_printing(self._pack(*words), results)
        else:
            status = self._entry(self._pack(*words), results, 1)
        if status:
            raise self._failure(status)
        return iter(results[:])


def _arrays(operand: Any) -> Sequence[Any]:
    return operand.arrays if isinstance(operand, _SPARSE) else (operand,)


def _can_update(operand: object, targets: Sequence[Any], operands: Sequence[Any]) -> bool:
    """Whether the caller lets it change, and it is no part of what else the code sees."""
    if not isinstance(operand, DeviceArray) or not any(map(operand.is_same, targets)):
        return False
    return sum(map(operand.overlaps, device_arrays(operands))) == 1


class _Taker:
    """Takes the buffers of results from a session. What is not its to give is copied."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._blocks: dict[int, int] = {}
        """Where the buffer of each array starts, by the identity of that."""

    def at(
        self, block: int, offset: int, shape: Sequence[int], strides: Sequence[int], dtype: DType
    ) -> DeviceArray:
        """`offset` and `strides` count elements."""
        size = dtype.itemsize
        home = None if block in self._blocks.values() else self._session.home_of(block)
        steps = [*map(size.__mul__, strides)]
        array = DeviceArray(block + offset * size, tuple(shape), dtype, home or _BORROWED, steps)
        if home:
            self._blocks[id(array)] = block
        return array

    def whole(self, array: DeviceArray) -> DeviceArray:
        return self.at(array.address, 0, array.shape, (), array.dtype)

    def kept(self, result: Any, target: object) -> Any:
        if type(result) is DeviceTensor:
            return result.with_arrays([self.kept(array, None) for array in result.arrays])
        if type(result) is not DeviceArray:
            return result
        if id(result) in self._blocks:
            self._session.take(self._blocks[id(result)])
            return result
        if result.is_same(target):
            return target
        start, end = result.span()
        whole = DeviceArray(start, (end - start,), np.dtype(np.uint8), _BORROWED)
        copy = self._session.keep(self._session.copy_of(whole))
        address = copy.address + result.address - start
        return DeviceArray(address, result.shape, result.dtype, copy.home, result.strides)


def _reader(type: Type) -> Callable[[Iterator[int], _Taker], Any]:
    dtype = dtype_of(element_type(type))
    if encoding := encoding_of(type):
        return partial(_read_sparse, encoding, dtype)
    if isinstance(type, ShapedType):
        return partial(_read_dense, type.rank, dtype)
    return partial(_read_number, dtype)


def _read_number(dtype: DType, words: Iterator[int], taker: _Taker) -> Array:
    return np.array([*islice(words, NUMBER_WORDS)], np.int64).view(dtype)[:1].reshape(())


def _read_dense(rank: int, dtype: DType, words: Iterator[int], taker: _Taker) -> DeviceArray:
    _, block, offset, *rest = islice(words, 3 + 2 * rank)
    return taker.at(block, offset, rest[:rank], rest[rank:], dtype)


def _read_sparse(
    encoding: Encoding, dtype: DType, words: Iterator[int], taker: _Taker
) -> DeviceTensor:
    dtypes = {
        FieldKind.POSITIONS: packing.index_dtype(encoding.pos_width),
        FieldKind.COORDINATES: packing.index_dtype(encoding.crd_width),
        FieldKind.VALUES: dtype,
    }
    fields, rank = storage_fields(encoding), field_rank(encoding)
    descriptors = [[*islice(words, 3 + 2 * rank)] for _ in fields]
    shape = packing.dimension_sizes(encoding, [*islice(words, encoding.lvl_rank)])
    arrays = [
        taker.at(block, offset, [*rest[: rank - 1], next(words)], rest[rank:], dtypes[field.kind])
        for field, (_, block, offset, *rest) in zip(fields, descriptors, strict=True)
    ]
    return DeviceTensor(shape, encoding, arrays, is_sealed=True)


def _downloaded(transfers: Transfers, results: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
    """A single result goes straight into its target, if that is laid out alike."""
    if len(targets) == 1 and _are_alike(results[0], targets[0]):
        transfers.download([(results[0], targets[0])])
        return [*targets]
    return download(transfers, results)


def _are_alike(result: object, target: object) -> bool:
    if not (isinstance(result, DeviceArray) and isinstance(target, np.ndarray)):
        return False
    return result.is_contiguous and target.flags.c_contiguous and result.shape == target.shape


def download(transfers: Transfers, operands: Sequence[Any]) -> list[Any]:
    """NumPy arrays and `SparseTensor`s in place of what is on the device."""
    pairs: list[tuple[DeviceArray, Array]] = []

    def landing(array: Any) -> Any:
        if type(array) is not DeviceArray:
            return array
        start, end = array.span()
        flat = np.empty((end - start) // array.itemsize, array.dtype)
        pairs.append((DeviceArray(start, flat.shape, flat.dtype, array.home), flat))
        return np.ndarray(array.shape, array.dtype, flat, array.address - start, array.strides)

    landed = [[*map(landing, _arrays(operand))] for operand in operands]
    transfers.download(pairs)
    return [
        SparseTensor.of_arrays(operand.shape, operand.encoding, [*map(np.ascontiguousarray, own)])
        if isinstance(operand, DeviceTensor)
        else own[0]
        for operand, own in zip(operands, landed, strict=True)
    ]
