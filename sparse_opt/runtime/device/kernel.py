"""A function that runs on a GPU, as Python calls it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sparse_opt.disk_cache import cache_allowed
from sparse_opt.formats import encoding_of
from sparse_opt.ir import Type
from sparse_opt.runtime.compiled import GENERAL, Compiled, Variant
from sparse_opt.runtime.data.foreign import call_unwrapped, library_of
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, DeviceArray, DeviceTensor
from sparse_opt.runtime.data.operands import Acceptor, presenter
from sparse_opt.runtime.data.outputs import Outputs, filled
from sparse_opt.runtime.device import routines
from sparse_opt.runtime.device.fitting import DeviceConverter, allows_disorder, check_aligned
from sparse_opt.runtime.device.function import DeviceFunction
from sparse_opt.runtime.errors import UnfitError, operand_error
from sparse_opt.runtime.kernel import Kernel, Recipe
from sparse_opt.runtime.placement import Placement, require_device


def device_kernel(
    compile: Callable[[Variant], Compiled],
    placement: Placement,
    recipe: Recipe | None = None,
    libraries: Sequence[ctypes.CDLL] = (),
) -> Kernel:
    require_device(placement)  # If there is none, better now than after compiling.

    def function(variant: Variant) -> DeviceFunction:
        return DeviceFunction(compile(variant), placement, libraries)

    return DeviceKernel(function(GENERAL), recipe, function)


class DeviceKernel(Kernel):
    _function: DeviceFunction

    def __init__(
        self,
        function: DeviceFunction,
        recipe: Recipe | None = None,
        specialize: Callable[[Variant], DeviceFunction] | None = None,
    ) -> None:
        super().__init__(function, recipe, specialize)
        self._acceptor = Acceptor(self.signature, DeviceConverter)
        self._presenters = [partial(_presented, each) for each in self._presenters]
        self._outputs = _DeviceOutputs(self.result_types)
        encodings = [encoding_of(parameter.type) for parameter in self.signature.parameters]
        self._sparse = [number for number, encoding in enumerate(encodings) if encoding]
        self._trusts_seals = any(encodings) and not any(
            map(allows_disorder, filter(None, encodings))
        )

    def __repr__(self) -> str:
        ordinal = self._function.placement.ordinal
        return f"<Kernel {self.signature} on cuda{'' if ordinal is None else f':{ordinal}'}>"

    def __call__(self, *arguments: Any, out: Any = None) -> Any:
        if library := library_of(arguments, out):
            return call_unwrapped(self, library, arguments, out)
        if self._recipe and not self._recipe.cache:
            with cache_allowed(False):  # For the routines too.
                return self._choose_and_call(arguments, out)
        return self._choose_and_call(arguments, out)

    def _choose_and_call(self, arguments: Sequence[Any], out: Any) -> Any:
        operands = self._acceptor.accept(arguments)
        is_sealed = self._trusts_seals
        for number in self._sparse:
            is_sealed &= getattr(operands[number], "is_sealed", False)
        variants = self._variants
        variant = variants.suited_to(operands, is_sealed=is_sealed) if variants else None
        if variant is None:
            return self._call(operands, arguments, out)
        if not is_sealed and variant._checked_first != self._checked_first:
            operands = variant._acceptor.accept(arguments)
        return variant._call(operands, arguments, out)

    def _run(self, operands: list[Any], in_place: Sequence[object]) -> list[Any]:
        return self._function.run(operands, in_place)


def _presented(on_host: Callable[[Any], Any], result: Any) -> Any:
    if isinstance(result, DeviceTensor):  # Batches have room between them.
        return result.with_arrays([array.contiguous() for array in result.arrays])
    return result if isinstance(result, DeviceArray) else on_host(result)


class _DeviceOutputs(Outputs):
    def __init__(self, types: Sequence[Type]) -> None:
        super().__init__(types)
        self._presenters = [partial(_presented, presenter(type)) for type in types]

    def check_target(self, number: int, target: Any) -> None:
        if isinstance(target, DEVICE_CLASSES):
            _check_writable(target)
            self.check_elements(number, target.dtype)
        else:
            super().check_target(number, target)

    def fill(self, targets: Sequence[Any], results: list[Any]) -> list[Any]:
        pairs = [*zip(targets, results, strict=True)]
        for target, result in pairs:
            if target is not None and target.shape != result.shape:
                raise operand_error(f"out has shape {target.shape}, but the result {result.shape}")
        return [
            present(result) if target is None else _filled(target, result)
            for present, (target, result) in zip(self._presenters, pairs, strict=True)
        ]


def write_into(out: DeviceArray, array: Any) -> None:
    """As `numpy.copyto` with any cast. Axes of size one stretch."""
    _check_writable(out)
    source = routines.beside(out, array).astype(out.dtype)
    strides = [0 if size == 1 else n for size, n in zip(source.shape, source.strides, strict=True)]
    routines.assign(out, DeviceArray(source.address, out.shape, out.dtype, source.home, strides))


def _check_writable(out: DeviceArray | DeviceTensor) -> None:
    if isinstance(out, DeviceTensor):
        raise operand_error("out is a sparse tensor on a GPU, which cannot be written in place")
    if not out.home.is_writable:
        raise operand_error("out is read-only")
    axes = () if out.is_contiguous else zip(out.shape, out.strides, strict=True)
    if any(not stride and size > 1 for size, stride in axes):
        raise operand_error("out is broadcast, so that its elements share memory")
    try:
        check_aligned(out)
    except UnfitError as problem:
        raise problem.about("out") from None


def _filled(target: Any, result: Any) -> Any:
    if target is result:
        return target
    if not isinstance(target, DeviceArray):
        return filled(target, routines.downloaded(result))
    if isinstance(result, DeviceTensor):
        result = routines.converted(result, None)
    routines.assign(target, routines.beside(target, result).view(target.dtype))
    return target
