"""einsum on NumPy and SciPy operands."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from sparse_opt.formats import Encoding
from sparse_opt.ir import f64
from sparse_opt.notation.einsum import Einsum, TensorKind
from sparse_opt.notation.formats import encoding_named
from sparse_opt.notation.subscripts import Subscripts
from sparse_opt.runtime.data.elements import DType, dtype_of, element_of
from sparse_opt.runtime.data.scipy_arrays import format_of
from sparse_opt.runtime.data.tensor import SparseTensor, as_array, is_scipy
from sparse_opt.runtime.errors import UnfitError, operand_error
from sparse_opt.runtime.kernel import Kernel, Pinned, Recipe, as_json, follow

_PLANS_IN_MEMORY = 256
_SCIPY = (scipy.sparse.sparray, scipy.sparse.spmatrix)

_Description = tuple[Encoding | str | None, int, DType | None, int]
"""All of an operand that the kernel depends on: format, index width, elements and rank."""


class _Plan(NamedTuple):
    kernel: Kernel
    finish: Callable[[Any], Any] | None
    """What makes the kernel's result into the one that NumPy would give, if it is not."""


def einsum(
    subscripts: str,
    *operands: Any,
    format: str = "dense",
    out: Any = None,
    threads: int | None = None,
    options: str = "",
    schedule: Pinned | None = None,
    cache: bool = True,
) -> Any:
    """What `numpy.einsum` gives, for operands that may be sparse.

    The result is dense unless `format` names another, such as `"csr"`. The other keywords are as
    for `compile` and its kernels. `schedule` may name loops by their letters: `{"order": "ikj"}`.
    """
    plan = _remembered_plan if cache else _plan
    described, pinned = _describe(operands), as_json(schedule)
    kernel, finish = plan(subscripts, described, format, threads, options, cache, pinned)
    result = kernel(*operands, out=out)
    return finish(result) if finish and out is None else result


def einsum_ir(subscripts: str, *operands: Any, format: str = "dense") -> str:
    """The MLIR that `einsum` compiles. An operand may also be a format: `"csr"` or `"csr:f32"`."""
    return _read(subscripts, _describe(operands, takes_names=True), format).text()


def _describe(operands: Sequence[Any], *, takes_names: bool = False) -> tuple[_Description, ...]:
    described: list[_Description] = []
    for operand in operands:
        if type(operand) is np.ndarray:
            described.append((None, 0, operand.dtype, operand.ndim))
        elif isinstance(operand, _SCIPY):
            described.append(format_of(operand))
        elif isinstance(operand, SparseTensor):
            described.append((operand.encoding, 0, operand.dtype, operand.ndim))
        elif takes_names and isinstance(operand, str):
            described.append((operand, 0, None, 0))
        else:
            try:
                array = as_array(operand)
            except UnfitError as problem:
                raise problem.about(f"argument {len(described) + 1}") from None
            described.append((None, 0, array.dtype, array.ndim))
    return tuple(described)


def _plan(
    subscripts: str,
    operands: tuple[_Description, ...],
    format: str,
    threads: int | None,
    options: str,
    cache: bool,
    schedule: str,
) -> _Plan:
    call = _read(subscripts, operands, format)
    if schedule and isinstance(parts := json.loads(schedule), dict):
        schedule = as_json({"loops": call.subscripts.loops, **parts}) if parts else ""
    kernel = follow(Recipe(call, "<string>", None, threads, options, cache, schedule))
    dtype = dtype_of(call.result.element)
    is_ready = dtype.kind != "u" and call.subscripts.output
    return _Plan(kernel, None if is_ready else partial(_viewed, dtype))


_remembered_plan = lru_cache(_PLANS_IN_MEMORY)(_plan)


def _read(text: str, described: Sequence[_Description], format: str | None) -> Einsum:
    if not isinstance(text, str) or not isinstance(format, str | None):
        raise operand_error("the subscripts and the format are strings, like 'ij,j->i' and 'csr'")
    subscripts = Subscripts.read(text)
    if len(described) != len(subscripts.inputs):
        wanted = len(subscripts.inputs)
        raise operand_error(f"'{subscripts}' has {wanted} operands, but got {len(described)}")
    operands: list[TensorKind] = []
    for description, letters in zip(described, subscripts.inputs, strict=True):
        try:
            operands.append(_kind(description, letters))
        except UnfitError as problem:
            raise problem.about(f"argument {len(operands) + 1}") from None
    common = element_of(_common_dtype([dtype_of(operand.element) for operand in operands]))
    encoding, element = TensorKind.named(format or "dense", len(subscripts.output), common)
    if encoding and "->" not in (format or "") and _has_narrow_indices(operands):
        encoding = encoding.replace(pos_width=32, crd_width=32)
    return Einsum(subscripts, tuple(operands), TensorKind(encoding, element))


def _kind(description: _Description, letters: str) -> TensorKind:
    format, width, dtype, rank = description
    if dtype is None:
        return TensorKind.named(str(format), len(letters), f64)
    if rank != len(letters):
        raise UnfitError(f"has rank {rank}, but its subscripts '{letters}' have {len(letters)}")
    encoding = encoding_named(format, rank) if isinstance(format, str) else format
    if encoding and width == 32:
        encoding = encoding.replace(pos_width=width, crd_width=width)
    return TensorKind(encoding, element_of(dtype))


def _common_dtype(dtypes: Sequence[DType]) -> DType:
    try:
        return np.result_type(*dtypes)
    except TypeError:  # NumPy knows no type for bfloat16 with some others.
        return np.result_type(*(np.float32 if t.name == "bfloat16" else t for t in dtypes))


def _has_narrow_indices(operands: Sequence[TensorKind]) -> bool:
    widths = [(e.pos_width, e.crd_width) for e, _ in operands if e]
    return bool(widths) and all(pair == (32, 32) for pair in widths)


def _viewed(dtype: DType, result: Any) -> Any:
    """The IR's integers have no sign, and its single numbers are tensors."""
    if isinstance(result, SparseTensor):
        result.store([*result.arrays[:-1], result.values.view(dtype)])
    elif is_scipy(result):
        result.data = result.data.view(dtype)
    else:
        return result.view(dtype)[()]
    return result
