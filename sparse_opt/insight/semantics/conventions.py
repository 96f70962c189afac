"""Passes the same sparse tensors to a function as its signature changes from stage to stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from sparse_opt.formats import Levels, is_sparse, levels_of, storage_fields
from sparse_opt.interpreter.calling import from_value, to_value
from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.levels import Storage
from sparse_opt.interpreter.library.handles import Handle
from sparse_opt.interpreter.memory import Memory, View
from sparse_opt.interpreter.tensors import SparseTensor
from sparse_opt.ir import DYNAMIC, FunctionType, ShapedType, Type, element_type

_SPARE_CAPACITY = 2
_ROOM_FOR_RESULTS = 1 << 13


class Convention:
    """A tensor is still a tensor. Subclasses are the other ways to pass one."""

    def fits(self, levels: Levels, types: Iterator[Type]) -> bool:
        """Takes the types that stand for one tensor, and tells whether they are right."""
        type = next(types, None)
        return type is not None and is_sparse(type) and _stands_for(type, levels.type)

    def buffers_for(self, results: Sequence[Type]) -> list[Levels]:
        """The sparse results for which the caller passes buffers after the arguments."""
        return []

    def pack(
        self, memory: Memory, argument: Any, levels: Levels, types: Iterator[Type]
    ) -> list[Any]:
        return [to_value(memory, argument, next(types))]

    def unpack(self, memory: Memory, levels: Levels, values: Iterator[Any], shape: Shape) -> Any:
        """`shape` is what the tensor had before the pipeline."""
        return next(values)


class _Pointer(Convention):
    """After --sparse-tensor-conversion."""

    def fits(self, levels: Levels, types: Iterator[Type]) -> bool:
        return str(next(types, None)) == "!llvm.ptr"

    def pack(
        self, memory: Memory, argument: Any, levels: Levels, types: Iterator[Type]
    ) -> list[Any]:
        next(types)
        return [Handle(to_value(memory, argument, levels.type), argument.shape)]

    def unpack(self, memory: Memory, levels: Levels, values: Iterator[Any], shape: Shape) -> Any:
        return next(values).tensor.retyped(levels)


class _Arrays(Convention):
    """After --sparse-assembler with direct-out: the arrays alone."""

    def fits(self, levels: Levels, types: Iterator[Type]) -> bool:
        wanted = [field.element(levels) for field in storage_fields(levels.encoding)]
        given = list(islice(types, len(wanted)))
        are_arrays = all(isinstance(type, ShapedType) and not is_sparse(type) for type in given)
        return are_arrays and list(map(element_type, given)) == wanted

    def pack(
        self, memory: Memory, argument: Any, levels: Levels, types: Iterator[Type]
    ) -> list[Any]:
        arrays = to_value(memory, argument, levels.type).storage.arrays
        return [_in_rank(array, type, levels) for array, type in zip(arrays, types, strict=False)]

    def unpack(self, memory: Memory, levels: Levels, values: Iterator[Any], shape: Shape) -> Any:
        arrays = [
            memory.hold(view.read().reshape(*view.shape[: levels.batch_rank], -1))
            for view in islice(values, len(storage_fields(levels.encoding)))
        ]
        lvl_shape = levels.encoding.lvl_shape(shape)
        return SparseTensor.of_storage(levels, Storage(memory, levels.encoding, lvl_shape, arrays))


def _in_rank(array: View, type: Type, levels: Levels) -> View:
    """Interleaved coordinates may come as a matrix."""
    if not isinstance(type, ShapedType) or type.rank == len(array.shape):
        return array
    columns = levels.lvl_rank - levels.encoding.aos_coo_start
    return array.reshaped((*array.shape[:-1], array.shape[-1] // columns, columns))


class _ArraysIntoBuffers(_Arrays):
    """After --sparse-assembler."""

    def buffers_for(self, results: Sequence[Type]) -> list[Levels]:
        return [levels_of(type) for type in results if is_sparse(type)]


class _Descriptor(_Arrays):
    """After --sparse-tensor-codegen: the arrays, then a specifier, which may be a struct by now."""

    def fits(self, levels: Levels, types: Iterator[Type]) -> bool:
        specifiers = ("!sparse_tensor.storage_specifier", "!llvm.struct")
        return super().fits(levels, types) and str(next(types, None)).startswith(specifiers)

    def pack(
        self, memory: Memory, argument: Any, levels: Levels, types: Iterator[Type]
    ) -> list[Any]:
        tensor = to_value(memory, argument, levels.type)
        lengths = tuple(array.shape[-1] for array in tensor.storage.arrays)
        roomy = []
        for array, type in zip(tensor.storage.arrays, types, strict=False):
            spare = 0 if levels.batch_rank else _SPARE_CAPACITY
            shape = (*array.shape[:-1], array.shape[-1] + spare)
            roomy.append(memory.allocate(shape, element_type(type)))
            roomy[-1].prefix(array.shape[-1]).write(array.read())
        next(types)
        return [*roomy, (tensor.lvl_shape, lengths, *(tensor.window or ()))]

    def unpack(self, memory: Memory, levels: Levels, values: Iterator[Any], shape: Shape) -> Any:
        if levels.encoding.is_slice:
            raise Unsupported("gives a slice, whose specifier lacks the sizes of the whole tensor")
        views = list(islice(values, len(storage_fields(levels.encoding))))
        lvl_shape, lengths = next(values)
        arrays = [view.prefix(length) for view, length in zip(views, lengths, strict=True)]
        return SparseTensor.of_storage(levels, Storage(memory, levels.encoding, lvl_shape, arrays))


_CONVENTIONS = (Convention(), _Pointer(), _Descriptor(), _Arrays(), _ArraysIntoBuffers())


def _stands_for(type: Type | None, original: Type) -> bool:
    """A tensor may have become a memref, and may have forgotten sizes."""
    if not (isinstance(type, ShapedType) and isinstance(original, ShapedType)):
        return type is original
    sizes = zip(type.shape, original.shape, strict=False)
    same_shape = type.rank == original.rank and all(new in (old, DYNAMIC) for new, old in sizes)
    return same_shape and type.element is original.element


def _all_fit(convention: Convention, originals: Sequence[Type], current: Sequence[Type]) -> bool:
    types = iter(current)
    fit = all(
        convention.fits(levels_of(original), types)
        if is_sparse(original)
        else _stands_for(next(types, None), original)
        for original in originals
    )
    return fit and next(types, None) is None


class Signature:
    """Calls a function of the type `current` as if it still had the type `original`."""

    def __init__(self, original: FunctionType, current: FunctionType) -> None:
        self._original, self._current = original, current
        for convention in _CONVENTIONS:
            buffers = [levels.type for levels in convention.buffers_for(original.results)]
            if _all_fit(convention, (*original.inputs, *buffers), current.inputs) and _all_fit(
                convention, original.results, current.results
            ):
                self._convention = convention
                return
        raise Unsupported(f"now has the type {current}, for which the inputs do not fit")

    def arguments(self, memory: Memory, given: Sequence[Any]) -> list[list[Any]]:
        """The values that stand for each argument, and then those for buffers of results."""
        types, groups = iter(self._current.inputs), []
        for argument, original in zip(given, self._original.inputs, strict=True):
            if is_sparse(original):
                groups.append(self._convention.pack(memory, argument, levels_of(original), types))
            else:
                groups.append([to_value(memory, argument, next(types))])
        for type in types:
            assert isinstance(type, ShapedType)
            shape = tuple(_ROOM_FOR_RESULTS if size == DYNAMIC else size for size in type.shape)
            groups.append([memory.allocate(shape, type.element)])
        return groups

    def results(self, memory: Memory, given: Sequence[Any], earlier: Sequence[Any]) -> list[Any]:
        """`earlier` are the results from before the pipeline, if there are any yet."""
        values, results = iter(given), []
        for number, type in enumerate(self._original.results):
            if is_sparse(type):
                shape = earlier[number].shape if earlier else ()
                value = self._convention.unpack(memory, levels_of(type), values, shape)
            else:
                value = next(values)
            results.append(from_value(value, type))
        return results
