"""Turns what the caller gives into what a parameter stands for, and results back."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

import numpy as np

from sparse_opt.formats import Encoding, encoding_of
from sparse_opt.ir import DYNAMIC, ShapedType, Type, element_type
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import (
    Array,
    check_convertible,
    dtype_of,
    fit_values,
    number_of,
)
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.data.tensor import SparseTensor, as_array, entries_of, is_scipy
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.signature import Checked, Signature

Operand: TypeAlias = Array | SparseTensor
"""Exactly of a parameter's type: contiguous, and for a number an array of no dimensions."""
Adoptable: TypeAlias = dict[int, Array]
"""By address, the arrays among the operands that a result may be, in place of a copy."""


class Converter(Protocol):
    """Makes the operand of one parameter, or raises `UnfitError`."""

    def convert(self, value: Any) -> Any: ...

    def borrow(self, value: Any) -> Any:
        """As `convert`, but a SciPy array of the right format is taken with any indices."""

    def tidy(self, value: Any) -> Any:
        """As `convert`, but not even a `SparseTensor` is taken to be in order."""


class Acceptor:
    """Checks and converts the arguments of one function."""

    def __init__(
        self, signature: Signature, converter_for: Callable[[Type], Converter] | None = None
    ) -> None:
        self._signature = signature
        self._labels = [parameter.label for parameter in signature.parameters]
        self._converters = [(converter_for or converter)(p.type) for p in signature.parameters]
        self._quickest = [
            each.convert if parameter.checked is Checked.BEFORE_THE_CALL else each.borrow
            for each, parameter in zip(self._converters, signature.parameters, strict=True)
        ]
        self._good_shapes: list[tuple[int, ...]] = []

    def accept_tidied(self, arguments: Sequence[Any]) -> list[Operand]:
        """For arguments whose indices the function has found fault with."""
        return self.accept(arguments, [each.tidy for each in self._converters])

    def accept(
        self, arguments: Sequence[Any], ways: Sequence[Callable[[Any], Operand]] = ()
    ) -> list[Operand]:
        """The operands share memory with the arguments wherever they can.

        Indices that the function checks itself are not looked at.
        """
        if len(arguments) != len(self._converters):
            self._signature.check_count(len(arguments))
        operands: list[Operand] = []
        shapes = []
        try:
            for convert, argument in zip(ways or self._quickest, arguments):  # noqa: B905 - checked
                operand = convert(argument)
                operands.append(operand)
                shapes.append(operand.shape)
        except UnfitError as problem:
            raise problem.about(self._labels[len(operands)]) from None
        if shapes != self._good_shapes:
            self._signature.sizes.check(self._labels, shapes)
            self._good_shapes = shapes
        return operands


def converter(type: Type) -> _Dense:
    encoding = encoding_of(type)
    if encoding is None:
        return _Dense(type)
    # A dense last level stores zeros too, so kernels read its values.
    is_uniform = encoding.explicit_val is not None and encoding.lvl_types[-1].is_sparse
    return (_Uniform if is_uniform else _Sparse)(type, encoding)


class _Dense:
    def __init__(self, type: Type) -> None:
        self.dtype = dtype_of(element_type(type))
        self.shape = type.shape if isinstance(type, ShapedType) else ()
        self.rank = len(self.shape)

    def convert(self, value: Any) -> Operand:
        if type(value) is np.ndarray and value.dtype is self.dtype and value.ndim == self.rank:
            flags = value.flags
            if flags.c_contiguous and flags.aligned:
                return value
        value = self.checked(value)
        if not isinstance(value, np.ndarray):
            entries = entries_of(value)
            value = entries._replace(values=entries.values.astype(self.dtype)).to_dense()
        return np.require(value, self.dtype, ["C", "A", "E"])

    def borrow(self, value: Any) -> Operand:
        return self.convert(value)

    def tidy(self, value: Any) -> Operand:
        return self.convert(value)

    def checked(self, value: Any) -> Any:
        """`value` as an array or a sparse value, whose rank and elements suit."""
        if isinstance(value, Entries):
            value = value._replace(values=fit_values(value.values, self.dtype))
        elif type(value) in (bool, int, float, complex, list, tuple):
            value = fit_values(as_array(value), self.dtype)
        else:
            if not (isinstance(value, SparseTensor) or is_scipy(value)):
                value = as_array(value)
            if value.dtype is not self.dtype:
                check_convertible(value.dtype, self.dtype)
        self.check_rank(value.shape)
        return value

    def check_rank(self, shape: tuple[int, ...]) -> None:
        if len(shape) != self.rank:
            sizes = "x".join("?" if size == DYNAMIC else str(size) for size in self.shape)
            wanted = f"rank {self.rank}, of shape {sizes}" if self.rank else "a single number"
            raise UnfitError(f"has shape {shape}, but the kernel takes {wanted}")


class _Recent(NamedTuple):
    """A CSR or CSC argument that went in as it was. It keeps none of its arrays alive."""

    kind: Any
    shape: tuple[int, ...]
    indptr: weakref.ref[Array]
    indices: weakref.ref[Array]
    data: weakref.ref[Array]
    words: tuple[int, ...]


class _Sparse(_Dense):
    def __init__(self, type: Type, encoding: Encoding) -> None:
        from sparse_opt.runtime.data.scipy_arrays import twin_of  # noqa: PLC0415 - slow to import

        super().__init__(type)
        self.encoding = encoding
        self.has_blocks = not encoding.is_permutation
        self.twin = twin_of(encoding)
        self.recent: _Recent | None = None
        self.scipy_class: Any = None
        """That of the last SciPy argument, which spares asking whether the next is one."""

    def convert(self, value: Any) -> Operand:
        is_ours = type(value) is SparseTensor and value.encoding is self.encoding
        if is_ours and value.dtype is self.dtype:
            return cast(SparseTensor, value)
        value = self.checked(value)
        return SparseTensor.of_arrays(value.shape, self.encoding, self._arrays(value))

    def borrow(self, value: Any) -> Operand:
        """Passing the same matrix again, as a solver does, is the quick case."""
        if recent := self.recent:
            kind, shape, indptr, indices, data, words = recent
            if value.__class__ is kind and value.shape == shape:
                arrays = value.indptr, value.indices, value.data
                if indptr() is arrays[0] and indices() is arrays[1] and data() is arrays[2]:
                    return SparseTensor.of_arrays(shape, self.encoding, arrays, words)
        is_familiar = value.__class__ is self.scipy_class and value.dtype is self.dtype
        if not (is_familiar and len(value.shape) == self.rank):
            if not is_scipy(value):
                return self.convert(value)
            self.scipy_class = self.checked(value).__class__
        borrowed = self.twin and self.twin.borrow(value, self.dtype)
        if not borrowed:
            return self.convert(value)
        tensor = SparseTensor.of_arrays(value.shape, self.encoding, borrowed)
        own = [value.indptr, value.indices, value.data] if hasattr(value, "indptr") else []
        if len(borrowed) == len(own) and all(map(operator.is_, borrowed, own)):
            indptr, indices, data = map(weakref.ref, borrowed)
            self.recent = _Recent(type(value), value.shape, indptr, indices, data, tensor.words())
        return tensor

    def tidy(self, value: Any) -> Operand:
        if self.twin and isinstance(value, SparseTensor):
            entries = self.checked(value).entries()
            value = entries._replace(values=entries.values.astype(self.dtype, copy=False))
        return self.convert(value)

    def _arrays(self, value: Any) -> Sequence[Array]:
        if self.has_blocks:
            packing.level_sizes(self.encoding, value.shape)  # Refuses a size that they do not fill.
        if isinstance(value, SparseTensor) and _storage(value.encoding) == _storage(self.encoding):
            return [*value.arrays[:-1], value.values.astype(self.dtype, copy=False)]
        if self.twin and is_scipy(value) and (arrays := self.twin.arrays_of(value, self.dtype)):
            return arrays
        entries = entries_of(value)
        values = entries.values.astype(self.dtype, copy=False)
        return packing.pack(self.encoding, entries._replace(values=values))


class _Uniform(_Sparse):
    """With an `explicitVal`, which the code uses in place of the stored values."""

    def __init__(self, type: Type, encoding: Encoding) -> None:
        super().__init__(type, encoding)
        assert encoding.explicit_val is not None
        self.promised = number_of(encoding.explicit_val)

    def convert(self, value: Any) -> Operand:
        return self._held(cast(SparseTensor, super().convert(value)))

    def borrow(self, value: Any) -> Operand:
        tensor = cast(SparseTensor, super().borrow(value))
        return self.convert(value) if self._others(tensor.values).size else tensor

    def _held(self, tensor: SparseTensor) -> SparseTensor:
        # The array of values may have room that no entry takes.
        if (
            self._others(tensor.values).size
            and (others := self._others(tensor.entries().values)).size
        ):
            raise UnfitError(
                f"stores the value {others[0]}, but the kernel's encoding promises"
                f" explicitVal = {self.encoding.explicit_val}"
            )
        return tensor

    def _others(self, values: Array) -> Array:
        is_nan = self.promised != self.promised
        others: Array = values[~np.isnan(values) if is_nan else values != self.promised]
        return others


def _storage(encoding: Encoding) -> object:
    widths = encoding.pos_width or 64, encoding.crd_width or 64
    return encoding.lvl_types, encoding.dim_to_lvl, widths


def presenter(type: Type) -> Callable[[Any], Any]:
    """Makes of a result a NumPy scalar or array, a SciPy array, or else a `SparseTensor`."""
    if encoding := encoding_of(type):
        from sparse_opt.runtime.data.scipy_arrays import twin_of  # noqa: PLC0415 - slow to import

        twin = twin_of(encoding)
        return twin.wrap if twin else SparseTensor.sealed
    return (lambda array: array) if isinstance(type, ShapedType) else operator.itemgetter(())
