"""One kind of call of einsum: its kernel, and what is done before and after it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparse_opt.forks import delaying_forks
from sparse_opt.formats import Encoding
from sparse_opt.frontend.einsum import axes, elements
from sparse_opt.frontend.einsum.arguments import Described, Description
from sparse_opt.ir import DYNAMIC, SparseOptError, TensorType, f64
from sparse_opt.notation.einsum import Einsum, Semiring, TensorKind, names_element
from sparse_opt.notation.formats import encoding_named
from sparse_opt.notation.subscripts import Subscripts
from sparse_opt.runtime.data.elements import DType, dtype_of, element_of, have_same_bits
from sparse_opt.runtime.data.on_device import (
    DEVICE_CLASSES,
    NEEDS_DEVICE,
    DeviceArray,
    DeviceTensor,
)
from sparse_opt.runtime.data.tensor import SparseTensor, is_scipy
from sparse_opt.runtime.errors import OperandError, UnfitError, operand_error
from sparse_opt.runtime.kernel import Kernel, Recipe, as_json, follow
from sparse_opt.runtime.placement import Placement, converter_on

if TYPE_CHECKING:
    from sparse_opt.frontend.einsum.semirings import Operations

_Step = Callable[[Any], Any]
_DENSE = (np.ndarray, DeviceArray)


class Request(NamedTuple):
    """The arguments of `einsum`, but for the contents and the sizes of its arrays."""

    subscripts: str
    operands: Described
    format: str | None
    semiring: Any = None
    dtype: DType | None = None
    out: DType | None = None
    order: str | None = "K"
    casting: str = "safe"
    optimize: bool = False
    threads: int | None = None
    options: str = ""
    schedule: str = ""
    cache: bool = True
    placement: Placement | None = None


class Call:
    """It compiles once it has met operands whose sizes fit."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._kernel: Kernel | None = None
        self._before: list[tuple[int, _Step]] = []
        """What is done to which operand."""
        self._after: list[_Step] = []
        operands = [Description(*fields) for fields in request.operands]
        with _blaming_arguments():
            self._subscripts, given = _read(request, operands)
            operations = _operations(request)
            result = _result_kind(request, self._subscripts, given, operations)
            semiring = _traced(operations, result)
            kinds = [self._fit_elements(n, *kind, result) for n, kind in enumerate(given)]
            subscripts = self._fit_axes(operands, is_dense=not result.encoding)
        self._is_sparse = result.encoding is not None
        if semiring and self._is_sparse and request.out is not None:
            raise operand_error("with a semiring, a sparse result goes into no out")
        self._einsum = Einsum(
            subscripts, tuple(kinds), self._fit_result(result, subscripts), semiring
        )
        self._environment = operations and operations.environment()

    def run(self, operands: list[Any], out: Any, *, is_fresh: bool = False) -> Any:
        if self._environment and not (is_fresh or self._environment.is_current()):
            # The semiring's functions close over something that has changed.
            return Call(self._request).run(operands, out, is_fresh=True)
        kernel, arguments = self._kernel or self._compile(operands), operands
        try:
            if self._before:
                arguments = self._prepared(operands)
            if out is not None and (self._is_sparse or not isinstance(out, _DENSE)):
                return kernel(*arguments, out=out)
            result = kernel(*arguments)
        except OperandError:
            self._check_sizes(operands)  # The kernel knows neither the letters nor the stretching.
            raise
        for step in self._after:
            result = step(result)
        return result if out is None else _assign(out, result, self._request.placement)

    def _prepared(self, operands: Sequence[Any]) -> list[Any]:
        prepared = [*operands]
        for number, step in self._before:
            try:
                prepared[number] = step(prepared[number])
            except UnfitError as problem:
                raise problem.about(f"argument {number + 1}") from None
        return prepared

    def _check_sizes(self, operands: Sequence[Any]) -> None:
        shapes = [operand.shape for operand in operands]
        try:
            axes.check_sizes(self._request.subscripts, self._subscripts, shapes)
        except OperandError as problem:
            raise problem from None

    def _compile(self, operands: Sequence[Any]) -> Kernel:
        self._check_sizes(operands)
        request, einsum = self._request, self._einsum
        schedule = request.schedule
        if not schedule:
            einsum = einsum._replace(subscripts=einsum.subscripts.canonical())
        elif isinstance(parts := json.loads(schedule), dict):
            schedule = as_json({"loops": einsum.subscripts.loops, **parts}) if parts else ""
        settings = request.threads, request.options, request.cache, schedule, request.placement
        self._kernel = follow(Recipe(einsum, "<string>", None, *settings))
        return self._kernel

    def _fit_elements(
        self, number: int, encoding: Encoding | None, given: DType, result: TensorKind
    ) -> TensorKind:
        dtype = dtype_of(result.element)
        if have_same_bits(given, dtype):
            return TensorKind(encoding, element_of(_signless(dtype)))
        is_tested = encoding and dtype.kind == "b"
        is_named = names_element(self._request.format or "")
        if is_tested or is_named or elements.is_cast_by_kernel(given, dtype):
            return TensorKind(encoding, element_of(given))
        if encoding:
            type = TensorType((DYNAMIC,) * encoding.dim_rank, element_of(given), encoding)
            self._before.append((number, converter_on(self._request.placement, type).convert))
        self._before.append((number, partial(_cast, dtype, self._request.placement)))
        return TensorKind(encoding, element_of(_signless(dtype)))

    def _fit_result(self, result: TensorKind, subscripts: Subscripts) -> TensorKind:
        """Signed and unsigned integers share a kernel."""
        dtype = dtype_of(result.element)
        if dtype.kind == "u" or not subscripts.output:
            self._after.insert(0, partial(_viewed, dtype))
        return result._replace(element=element_of(_signless(dtype)))

    def _fit_axes(self, operands: Sequence[Description], *, is_dense: bool) -> Subscripts:
        """The subscripts of the kernel, which takes and gives C-contiguous arrays."""
        order = axes.read_order(self._request.order, operands)
        is_all_dense = is_dense and not any(operand.format for operand in operands)
        stretched = axes.stretched_axes(self._subscripts, operands)
        apart = [each if o.format else () for each, o in zip(stretched, operands, strict=True)]
        subscripts = axes.summed_apart(self._subscripts, apart)
        inputs, output = [*subscripts.inputs], subscripts.output
        for number, operand in enumerate(operands):
            if not operand.format:
                strides = operand.strides if is_all_dense else ()
                inputs[number] = self._view(number, inputs[number], stretched[number], strides)
        if not is_dense or len(output) < 2 or self._request.out is not None:
            return Subscripts(tuple(inputs), output)
        if order == "F":
            self._after.append(_column_major)
        elif order == "K" and (strides := axes.result_strides(self._subscripts, operands)):
            stored = "".join(output[axis] for axis in axes.memory_order(strides))
            self._after.append(partial(np.transpose, axes=[*map(stored.index, output)]))
            output = stored
        return Subscripts(tuple(inputs), output)

    def _view(
        self, number: int, letters: str, dropped: tuple[int, ...], strides: tuple[int, ...]
    ) -> str:
        """Has a dense operand lose some axes, and its others follow `strides`, if given."""
        order = axes.memory_order(strides) if strides else range(len(letters))
        kept = [axis for axis in order if axis not in dropped]
        if kept != [*range(len(letters))]:
            moved, first = (*dropped, *kept), (*[0] * len(dropped), ...)
            self._before.append((number, lambda array: array.transpose(moved)[first]))
        return "".join(letters[axis] for axis in kept)


def plain_einsum(request: Request) -> Einsum:
    """One that takes the operands as they are."""
    operands = [Description(*fields) for fields in request.operands]
    with _blaming_arguments():
        subscripts, given = _read(request, operands)
        operations = _operations(request)
        result = _result_kind(request, subscripts, given, operations)
        kinds = tuple(TensorKind(encoding, element_of(dtype)) for encoding, dtype in given)
        subscripts = axes.summed_apart(subscripts, axes.stretched_axes(subscripts, operands))
    return Einsum(subscripts, kinds, result, _traced(operations, result))


@contextmanager
def _blaming_arguments() -> Iterator[None]:
    """NumPy raises `ValueError` or `TypeError`."""
    try:
        yield
    except SparseOptError as problem:
        if isinstance(problem, ValueError):
            raise
        raise OperandError(*problem.diagnostics) from None
    except UnfitError as problem:
        raise problem.about("an argument") from None


def _read(
    request: Request, operands: Sequence[Description]
) -> tuple[Subscripts, list[tuple[Encoding | None, DType]]]:
    ranks = [None if operand.dtype is None else operand.rank for operand in operands]
    subscripts = Subscripts.read(request.subscripts, ranks)
    return subscripts, [*map(_storage, operands, map(len, subscripts.inputs))]


def _storage(operand: Description, rank: int) -> tuple[Encoding | None, DType]:
    format, width = operand.format, operand.index_width
    if operand.dtype is None:
        encoding, element = TensorKind.named(str(format), rank, f64)
        return encoding, dtype_of(element)
    encoding = encoding_named(format, rank) if isinstance(format, str) else format
    if encoding and width == 32:
        encoding = encoding.replace(pos_width=width, crd_width=width)
    return encoding, operand.dtype


def _operations(request: Request) -> Operations | None:
    if request.semiring is None:
        return None
    with delaying_forks():
        from sparse_opt.frontend.einsum.semirings import Operations  # noqa: PLC0415 - slow to import

    return Operations.read(request.semiring)


def _traced(operations: Operations | None, result: TensorKind) -> Semiring | None:
    return operations.traced_for(result) if operations else None


def _result_kind(
    request: Request,
    subscripts: Subscripts,
    given: Sequence[tuple[Encoding | None, DType]],
    operations: Operations | None,
) -> TensorKind:
    format, dtypes = request.format or "dense", [dtype for _, dtype in given]
    if not isinstance(format, str):
        raise operand_error(f"a format is a string, like 'csr'; not {format!r}")
    dtype = elements.computing_dtype(dtypes, request.out, request.dtype)
    out = request.out
    if operations and operations.is_logical:
        if request.dtype is not None and dtype.kind != "b":
            raise operand_error(f"this semiring computes in bool, not in {dtype}")
        dtype, dtypes, out = np.dtype(bool), [], None
    encoding, element = TensorKind.named(format, len(subscripts.output), element_of(dtype))
    if names_element(format):
        if request.dtype is not None and dtype_of(element) != dtype:
            raise operand_error(f"the format '{format}' contradicts dtype={dtype}")
        dtypes = []
    if request.optimize and not subscripts.output:
        out = None  # NumPy then assigns the number to it, whatever its type.
    elements.check_casts(dtypes, out, dtype_of(element), request.casting)
    widths = [(each.pos_width, each.crd_width) for each, _ in given if each]
    if encoding and "->" not in format and {*widths} == {(32, 32)}:
        encoding = encoding.replace(pos_width=32, crd_width=32)
    return TensorKind(encoding, element)


def _signless(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}") if dtype.kind == "u" else dtype


def _cast(dtype: DType, placement: Placement | None, operand: Any) -> Any:
    if placement is None and isinstance(operand, DEVICE_CLASSES):
        raise UnfitError(NEEDS_DEVICE)
    if isinstance(operand, DeviceTensor):
        return operand.with_arrays([*operand.arrays[:-1], operand.values.astype(dtype)])
    if isinstance(operand, SparseTensor):
        arrays = *operand.arrays[:-1], operand.values.astype(dtype)
        return SparseTensor.of_arrays(operand.shape, operand.encoding, arrays)
    return operand.astype(dtype)


def _column_major(result: Any) -> Any:
    if isinstance(result, DeviceArray):
        return result.transpose().contiguous().transpose()
    return np.asfortranarray(result)


def _viewed(dtype: DType, result: Any) -> Any:
    """The IR's integers have no sign, and its single numbers are tensors."""
    if isinstance(result, SparseTensor):
        result.store([*result.arrays[:-1], result.values.view(dtype)])
    elif is_scipy(result):
        result.data = result.data.view(dtype)
    elif isinstance(result, DEVICE_CLASSES):
        return result.view(dtype)
    else:
        return result.view(dtype)[()]
    return result


def _assign(out: Any, result: Any, placement: Placement | None) -> Any:
    """As in NumPy, an axis of size one stretches to fill `out`."""
    is_on_device = isinstance(out, DeviceArray)
    if is_on_device and placement is None:
        raise operand_error(f"out {NEEDS_DEVICE}")
    if not (is_on_device or out.flags.writeable):
        raise operand_error("out is read-only")
    if out.shape != result.shape:
        sizes = zip(result.shape, out.shape, strict=False)
        if out.ndim != result.ndim or any(size not in (1, room) for size, room in sizes):
            raise operand_error(f"out has shape {out.shape}, but the result {result.shape}")
    if is_on_device:
        from sparse_opt.runtime.device.kernel import write_into  # noqa: PLC0415 - an extra

        write_into(out, result)
    else:
        np.copyto(out, result.get() if isinstance(result, DeviceArray) else result, "unsafe")
    return out
