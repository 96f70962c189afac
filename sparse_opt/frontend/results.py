"""From what a traced function returns to what its kernel gives, and back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from sparse_opt.formats import Encoding
from sparse_opt.frontend import graph
from sparse_opt.frontend.graph import Node
from sparse_opt.frontend.terms import PYTHON_NUMBERS, SCIPY, Term
from sparse_opt.ir import SparseOptError
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.data.elements import DType
from sparse_opt.runtime.data.on_device import DeviceTensor
from sparse_opt.runtime.data.tensor import SparseTensor

Step = Callable[[Any], Any]


class Steps(NamedTuple):
    """From what the kernel returns to the function's result."""

    on_host: list[Step]
    on_device: list[Step]


def result_for(term: Term, format: str | None) -> tuple[Node, Steps]:
    """What the kernel returns for `term`."""
    if term.is_sparse and format == "dense":
        term = Term(
            graph.Convert(term.node, None) if term.node.rank else term.node, term.shape, np.ndarray
        )
    steps: list[Step] = [partial(_viewed, term.dtype)] if term.dtype.kind == "u" else []
    there = [*steps]
    if not term.is_sparse:
        if term.node.shape != term.shape:
            there.append(lambda result: result.reshape(term.shape))
        return graph.converted(term.node, None), Steps(steps + _dense_steps(term), there)
    node = graph.sparsified(term.node)
    is_direct = node.shape == term.shape
    asked = _named(format, term.ndim) if format else None
    if node.rank:
        own = _named(term.format, node.rank) if term.is_scipy else node.encoding
        encoding = (asked or own if is_direct else None) or _named("coo", node.rank)
        assert encoding is not None
        assert node.encoding is not None
        if encoding is not node.encoding and "->" not in (format or ""):
            widths = node.encoding.pos_width, node.encoding.crd_width
            encoding = encoding.replace(pos_width=widths[0], crd_width=widths[1])
        node = graph.converted(node, encoding)
    if node.cancels and node.rank:
        steps.append(_without_zeros)
    if not is_direct:
        steps.append(partial(_listed, term.shape))
    if not is_direct and (asked or not term.is_scipy):
        steps.append(partial(SparseTensor, format=(format if asked else None) or "csf"))
    elif term.is_scipy and not asked and (term.is_matrix or not is_direct or term.ndim == 1):
        steps.append(term.kind)
    if not is_direct:
        whole = asked or _named(term.format if term.is_scipy else "csf", term.ndim)
        there.append(partial(_with_unit_axes, term.shape, whole))
    if term.is_matrix and not asked:
        there.append(_as_matrix)
    return node, Steps(steps, there)


def _named(format: str, rank: int) -> Encoding | None:
    """None if it is for another rank."""
    try:
        return encoding_named(format, rank)
    except SparseOptError:
        return None


def check_format(format: str | None) -> None:
    if format is not None and "->" not in format:
        encoding_named(format, 2)
    elif format is not None:
        encoding_named(format, format.partition("->")[0].count(",") + 1)


def _dense_steps(term: Term) -> list[Step]:
    if term.kind in PYTHON_NUMBERS:
        return [term.kind]
    if term.kind is np.generic:
        return []
    is_ready = term.ndim and term.node.shape == term.shape
    steps: list[Step] = [] if is_ready else [lambda result: np.asarray(result).reshape(term.shape)]
    return [*steps, lambda array: array.view(np.matrix)] if term.kind is np.matrix else steps


def _viewed(dtype: DType, result: Any) -> Any:
    """The IR's integers have no sign."""
    if isinstance(result, SparseTensor):
        result.store([*result.arrays[:-1], result.values.view(dtype)])
    elif isinstance(result, SCIPY):
        result.data = result.data.view(dtype)
    else:
        return result.view(dtype)
    return result


def _with_unit_axes(shape: tuple[int, ...], encoding: Encoding | None, result: DeviceTensor) -> Any:
    from sparse_opt.runtime.device.routines import unsqueezed  # noqa: PLC0415 - an extra

    return unsqueezed(result, shape, encoding)


def _as_matrix(result: DeviceTensor) -> DeviceTensor:
    result.is_matrix = True
    return result


def _without_zeros(result: Any) -> Any:
    if not isinstance(result, SparseTensor) and not result.data.all():
        result.eliminate_zeros()
    return result


def _listed(shape: tuple[int, ...], result: Any) -> Any:
    """With its axes of size one. SciPy's `reshape` needs an integer to count all elements."""
    if not result.ndim:
        return scipy.sparse.coo_array(result.reshape(shape))
    listed = result.tocoo()
    own = iter(listed.coords)
    coordinates = [np.zeros_like(listed.coords[0]) if size == 1 else next(own) for size in shape]
    return scipy.sparse.coo_array((listed.data, tuple(coordinates)), shape=shape)
