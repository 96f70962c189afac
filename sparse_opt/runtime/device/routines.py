"""Small programs that copy and convert arrays on the device, compiled as they are needed."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.formats import Encoding
from sparse_opt.ir import DYNAMIC, TensorType, Type
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.cuda.calls import ending_calls
from sparse_opt.runtime.data.elements import Array, DType, element_of
from sparse_opt.runtime.data.on_device import (
    DEVICE_CLASSES,
    DeviceArray,
    DeviceTensor,
    device_arrays,
)
from sparse_opt.runtime.data.operands import presenter
from sparse_opt.runtime.data.tensor import SparseTensor, is_scipy
from sparse_opt.runtime.device.function import download
from sparse_opt.runtime.device.session import Session
from sparse_opt.runtime.device.transfers import Transfers
from sparse_opt.runtime.errors import OperandError, UnfitError
from sparse_opt.runtime.kernel import Kernel, compile
from sparse_opt.runtime.placement import Transfer

_SOURCE = "argument 1 (%source) "


@ending_calls
def uploaded(operand: Any, card: int | None, strategy: Transfer = Transfer.REGULAR_DMA) -> Any:
    """A copy on the device of a contiguous NumPy array or of a `SparseTensor`."""
    is_sparse = isinstance(operand, SparseTensor)
    arrays = operand.arrays if is_sparse else [operand]
    with Session((), card) as session:
        transfers = Transfers(session, strategy)
        transfers.expect(arrays)
        copies = [*map(session.keep, [*map(transfers.to_write, arrays)])]
    if is_sparse:
        return DeviceTensor(operand.shape, operand.encoding, copies, is_sealed=True)
    return copies[0]


def beside(neighbour: DeviceArray, array: Any) -> DeviceArray:
    """`array` on the card of `neighbour`, if it is on the host."""
    if not isinstance(array, DeviceArray):
        array = uploaded(np.asarray(array, order="C"), Session([neighbour]).device.ordinal)
    assert isinstance(array, DeviceArray)
    return array


@ending_calls
def downloaded(operand: Any) -> Any:
    """A NumPy array or a `SparseTensor`."""
    if not isinstance(operand, DEVICE_CLASSES):
        return operand
    if isinstance(operand, DeviceArray) and operand.nbytes < operand.span()[1] - operand.span()[0]:
        operand = copied(operand)  # Not the gaps too.
    with Session(device_arrays([operand])) as session:
        return download(Transfers(session, Transfer.REGULAR_DMA), [operand])[0]


def presented(tensor: SparseTensor, *, is_matrix: bool = False) -> Any:
    array = presenter(_type_of(tensor, tensor.encoding))(tensor)
    if is_matrix and is_scipy(array):
        return getattr(scipy.sparse, f"{array.format}_matrix")(array)
    return array


@ending_calls
def copied(array: DeviceArray) -> DeviceArray:
    """In row-major order."""
    with Session([array]) as session:
        copy = session.keep(session.empty(array.shape, array.dtype))
    assign(copy, array)
    return copy


@ending_calls
def assign(target: DeviceArray, source: DeviceArray) -> None:
    """Both have the same shape and elements, and any strides."""
    if not target.size or target.is_same(source):
        return
    if target.overlaps(source):
        source = copied(source)
    if target.is_contiguous and source.is_contiguous:
        with Session([target, source]) as session:
            session.stream.copy(target.address, source.address, source.nbytes)
        return
    dtype = np.dtype(complex if target.itemsize > 8 else f"i{target.itemsize}")
    if target.dtype.alignment < dtype.alignment:
        dtype = target.dtype
    (read, *reading), (written, *writing) = _flat(source, dtype), _flat(target, dtype)
    copy = _strided_copy(target.ndim, dtype)
    copy(read, written, *target.shape, *reading, *writing, out=written)


def _flat(array: DeviceArray, dtype: DType) -> list[Any]:
    """All that it spans as a vector, the place of its first element in that, and its strides."""
    (start, end), size = array.span(), array.itemsize
    vector = DeviceArray(start, ((end - start) // size,), dtype, array.home)
    return [vector, *(n // size for n in (array.address - start, *array.strides))]


@cache
def _strided_copy(rank: int, dtype: DType) -> Kernel:
    def each(pattern: str, separator: str = ", ") -> str:
        return separator.join(pattern.format(n=n, next=n + 1) for n in range(rank))

    def place(side: str) -> str:
        step = f"%{side}_by{{n}} = arith.muli %i{{n}}, %{side}_stride{{n}} : index\n"
        total = f"%{side}{{next}} = arith.addi %{side}{{n}}, %{side}_by{{n}} : index"
        return each(step + total, "\n")

    vector = f"memref<?x{element_of(dtype)}>"
    text = f"""
    func.func @copy(%source: {vector}, %target: {vector}, {each("%size{n}: index")},
                    %from0: index, {each("%from_stride{n}: index")},
                    %to0: index, {each("%to_stride{n}: index")}) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      scf.parallel ({each("%i{n}")}) = ({each("%zero")}) to ({each("%size{n}")})
          step ({each("%one")}) {{
        {place("from")}
        {place("to")}
        %element = memref.load %source[%from{rank}] : {vector}
        memref.store %element, %target[%to{rank}] : {vector}
      }}
      return
    }}"""
    return compile(text, device="cuda")


@ending_calls
def vector_beside(neighbour: DeviceArray, numbers: Array) -> DeviceArray:
    """Of a few integers. It is filled a word at a time, since a copy would have to be awaited."""
    with Session([neighbour]) as session:
        vector = session.empty(numbers.shape, numbers.dtype)
        session.stream.fill(vector.address, 0, vector.nbytes)
        for place, word in enumerate(numbers.view(np.uint32).tolist()):
            if word:
                session.stream.fill(vector.address + 4 * place, word, 1, 4)
        return session.keep(vector)


@ending_calls
def unsqueezed(listed: DeviceTensor, shape: tuple[int, ...], encoding: Encoding | None) -> Any:
    """A COO that lacks the axes of size one of `shape`, with them, in `encoding` if given."""
    positions, *columns, values = listed.arrays
    with Session([values]) as session:
        zeros = session.keep(session.empty(columns[0].shape, columns[0].dtype))
        session.stream.fill(zeros.address, 0, zeros.nbytes)
    own, coo = iter(columns), encoding_named("coo", len(shape))
    arrays = positions, *(zeros if size == 1 else next(own) for size in shape), values
    widths = {"pos_width": listed.encoding.pos_width, "crd_width": listed.encoding.crd_width}
    assert coo is not None
    tensor = DeviceTensor(shape, coo.replace(**widths), arrays, is_sealed=True)
    return converted(tensor, encoding.replace(**widths)) if encoding not in (None, coo) else tensor


def converted(value: DeviceArray | DeviceTensor, encoding: Encoding | None) -> Any:
    """A sealed copy in that encoding, or a dense one. May raise `UnfitError`."""
    source = _type_of(value, value.encoding if isinstance(value, DeviceTensor) else None)
    try:
        result = _conversion(source, _type_of(value, encoding))(value)
    except OperandError as problem:
        if (message := problem.diagnostics[0].message).startswith(_SOURCE):
            raise UnfitError(message.removeprefix(_SOURCE)) from None
        raise
    return result if result.dtype == value.dtype else result.view(value.dtype)


def _type_of(value: Any, encoding: Encoding | None) -> Type:
    return TensorType((DYNAMIC,) * len(value.shape), element_of(value.dtype), encoding)


@cache
def _conversion(source: Type, result: Type) -> Kernel:
    text = f"""
    func.func @convert(%source: {source}) -> {result} {{
      %result = sparse_tensor.convert %source : {source} to {result}
      return %result : {result}
    }}"""
    return compile(text, device="cuda")
