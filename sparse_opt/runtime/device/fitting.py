"""Makes an operand that is on the device suit its parameter, without leaving the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from sparse_opt.formats import Encoding, FieldKind, encoding_of, storage_fields
from sparse_opt.ir import ShapedType, Type
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import DType, check_convertible, have_same_bits, number_of
from sparse_opt.runtime.data.on_device import (
    DEVICE_CLASSES,
    DeviceArray,
    DeviceTensor,
    computed,
    device_arrays,
)
from sparse_opt.runtime.data.operands import converter
from sparse_opt.runtime.data.scipy_arrays import over_arrays, twin_of
from sparse_opt.runtime.data.scipy_checks import check_indices
from sparse_opt.runtime.device import routines
from sparse_opt.runtime.device.session import Session
from sparse_opt.runtime.errors import UnfitError


class DeviceConverter:
    """For a parameter of a kernel on a GPU. Operands of the host are converted on the host."""

    def __init__(self, type: Type) -> None:
        self._host = converter(type)
        self._dtype, self._encoding = self._host.dtype, encoding_of(type)
        self._is_number = not isinstance(type, ShapedType)
        self._plain_rank = None if self._is_number or self._encoding else self._host.rank
        """That of the arrays that go in as they are."""
        is_promised = self._encoding and self._encoding.explicit_val is not None
        self._plain_encoding = None if is_promised else self._encoding
        """That of the tensors that do."""

    def convert(self, value: Any) -> Any:
        if (
            type(value) is DeviceArray
            and value.dtype == self._dtype
            and len(value.shape) == self._plain_rank
            and value.is_contiguous
            and not value.address % self._dtype.alignment
        ):
            return value
        return self._fit(value, self._host.convert, _is_foreign)

    def borrow(self, value: Any) -> Any:
        is_alike = type(value) is DeviceTensor and value.encoding is self._plain_encoding
        if is_alike and value.arrays[-1].dtype == self._dtype:
            return value if value.is_sealed else _in_one_piece(value, self._dtype)
        return self._fit(value, self._host.borrow, lambda tensor: False)

    def tidy(self, value: Any) -> Any:
        return self._fit(value, self._host.tidy, _may_be_untidy)

    def _fit(
        self, value: Any, on_host: Callable[[Any], Any], is_suspect: Callable[[DeviceTensor], bool]
    ) -> Any:
        if not isinstance(value, DEVICE_CLASSES):
            return on_host(value)
        dtype, encoding = self._dtype, self._encoding
        if value.dtype != dtype:
            check_convertible(value.dtype, dtype)
        self._host.check_rank(value.shape)
        if isinstance(value, DeviceArray):
            check_aligned(value)
            if self._is_number:
                return on_host(value.get())
            value = _with_elements(value.contiguous(), dtype)
            return value if encoding is None else _held(_converted(value, encoding))
        tensor = _in_one_piece(value, dtype)
        if encoding is None:
            return routines.converted(tensor, None)
        if not _suits(tensor.encoding, encoding):
            return _held(_converted(tensor, encoding))
        if is_suspect(tensor):
            tensor = tidied(tensor)
        return _held(_with_widths(tensor, encoding))


def _is_foreign(tensor: DeviceTensor) -> bool:
    return not tensor.is_sealed


def _may_be_untidy(tensor: DeviceTensor) -> bool:
    return not tensor.is_sealed or allows_disorder(tensor.encoding)


def allows_disorder(encoding: Encoding) -> bool:
    """Whether it is one of SciPy's formats, whose order kernels check, and promises none."""
    twin = twin_of(encoding)
    return twin is not None and not twin.is_canonical


def sealed_copy(value: DeviceArray | DeviceTensor, card: int | None) -> DeviceArray | DeviceTensor:
    """On the same card, which `card` may name."""
    Session(device_arrays([value]), card)
    if isinstance(value, DeviceArray):
        check_aligned(value)
        return routines.copied(value)
    tensor = _in_one_piece(value, value.dtype)
    if tensor.is_sealed:
        return tensor.with_arrays([*map(routines.copied, tensor.arrays)])
    copy = tidied(tensor)
    copy.is_matrix = value.is_matrix
    return copy


def check_aligned(array: DeviceArray) -> None:
    """A misaligned access would end all use of the GPU in this process."""
    size = array.itemsize
    is_off = not array.is_contiguous and any(stride % size for stride in array.strides)
    if is_off or (array.address % array.dtype.alignment and array.size):
        raise UnfitError("is not aligned for its elements; pass a copy")


def _with_elements(array: DeviceArray, dtype: DType) -> DeviceArray:
    if array.dtype == dtype:
        return array
    return array.view(dtype) if have_same_bits(array.dtype, dtype) else array.astype(dtype)


def _in_one_piece(tensor: DeviceTensor, dtype: DType) -> DeviceTensor:
    """With each array contiguous and on the device, and with values of that type."""
    *indices, values = tensor.arrays
    if not tensor.is_sealed:
        packing.level_sizes(tensor.encoding, tensor.shape)  # Refuses blocks that do not fill it.
        if isinstance(first := indices[0], np.ndarray):
            indices[0] = routines.vector_beside(values, first)
        indices, values = [array.contiguous() for array in indices], values.ravel()
    return tensor.with_arrays([*indices, _with_elements(values, dtype)])


def _suits(given: Encoding, wanted: Encoding) -> bool:
    """Whether the arrays of one are those of the other, but for the widths of indices."""
    if (given.lvl_types, given.dim_to_lvl) == (wanted.lvl_types, wanted.dim_to_lvl):
        return True
    first, second = twin_of(given), twin_of(wanted)
    if not (first and second and first.is_canonical):
        return False
    layouts = [(twin.format, twin.blocks, twin.is_interleaved) for twin in (first, second)]
    return layouts[0] == layouts[1]


def _converted(value: DeviceArray | DeviceTensor, encoding: Encoding) -> DeviceTensor:
    packing.level_sizes(encoding, value.shape)
    plain = encoding.replace(explicit_val=None, implicit_val=None)
    tensor: DeviceTensor = routines.converted(value, plain)
    return tensor.with_arrays(tensor.arrays, encoding)


def _with_widths(tensor: DeviceTensor, encoding: Encoding) -> DeviceTensor:
    if tensor.encoding is encoding:
        return tensor
    widths = {FieldKind.POSITIONS: encoding.pos_width, FieldKind.COORDINATES: encoding.crd_width}
    arrays = [
        _with_width(array, widths[field.kind], field.kind) if field.kind in widths else array
        for array, field in zip(tensor.arrays, storage_fields(encoding), strict=True)
    ]
    return tensor.with_arrays(arrays, encoding)


def _with_width(indices: DeviceArray, width: int, kind: FieldKind) -> DeviceArray:
    dtype, unsigned = packing.index_dtype(width), indices.view(f"u{indices.itemsize}")
    if dtype.itemsize == indices.itemsize:
        return indices
    is_narrower = dtype.itemsize < indices.itemsize and indices.size
    if is_narrower and (largest := int(computed(_largest, unsigned))) >> width:
        raise packing.too_wide(largest, width, kind)
    return unsigned.astype(dtype)


def _largest(indices: Any) -> Any:
    return indices.max()


def _held(tensor: DeviceTensor) -> DeviceTensor:
    """To the `explicitVal` of its encoding, which the code uses in place of the stored values."""
    promise = tensor.encoding.explicit_val
    is_promised = promise is not None and tensor.encoding.lvl_types[-1].is_sparse and tensor.nnz
    if promise and is_promised and computed(_differs, tensor.values, number_of(promise)):
        raise UnfitError(
            f"stores other values than the kernel's encoding promises by explicitVal = {promise}"
        )
    return tensor


def _differs(values: Any, number: Any) -> Any:
    return ((values != number) & ((values == values) | (number == number))).any()


def tidied(tensor: DeviceTensor) -> DeviceTensor:
    """A sealed copy of one in a format of SciPy's: checked, sorted, and with repeats summed.

    It is converted from an encoding that promises no order, whose kernel checks only the range.
    If that fails, it asks for a tidy operand in turn.
    """
    encoding = tensor.encoding
    loose, strict = [*encoding.lvl_types], [*encoding.lvl_types]
    listed = [number for number, level in enumerate(loose) if level.is_sparse]
    for number in listed:
        loose[number] = loose[number].replace(ordered=False, unique=False)
        strict[number] = strict[number].replace(ordered=True, unique=number == listed[-1])
    source, target = (encoding.replace(lvl_types=tuple(levels)) for levels in (loose, strict))
    if encoding is source and not tensor.is_sealed:
        _refuse(tensor)
    return _converted(tensor.with_arrays(tensor.arrays, source), target)


def _refuse(tensor: DeviceTensor) -> NoReturn:
    """With the words that the host has for the fault."""
    twin = twin_of(tensor.encoding)
    assert twin is not None
    indices = [array.get() for array in tensor.arrays[twin.format == "coo" : -1]]
    count = tensor.nnz // int(np.prod(twin.blocks))
    values = np.broadcast_to(np.False_, (count, *twin.blocks))
    check_indices(over_arrays(twin.format, tensor.shape, indices, values))
    raise UnfitError("is malformed: its arrays must hold just as many entries as its indptr counts")
