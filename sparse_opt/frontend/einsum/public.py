"""The functions that users call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import sparse_opt.runtime.public  # noqa: F401 - it names the packages that are missing
from sparse_opt.frontend.einsum.arguments import check_optimize, describe, dtype_of_out, split
from sparse_opt.frontend.einsum.automatic import AutomaticCall
from sparse_opt.frontend.einsum.call import Call, Request, plain_einsum
from sparse_opt.runtime.data.foreign import unwrapped_out, wrapped
from sparse_opt.runtime.kernel import Pinned, as_json
from sparse_opt.runtime.placement import placement_of

_CALLS_IN_MEMORY = 256


def einsum(
    *arguments: Any,
    format: str = "dense",
    semiring: str | Sequence[Any] | None = None,
    out: Any = None,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
    threads: int | None = None,
    options: str = "",
    schedule: Pinned | None = None,
    cache: bool = True,
    device: str = "cpu",
    transfer: str | None = None,
) -> Any:
    """What `numpy.einsum` gives, for operands that may be sparse.

    >>> einsum("ij,j->i", A, x)
    >>> einsum(A, [0, 1], x, [1], [0])

    The result is dense unless `format` names another, such as `"csr"`. `semiring` is a name such as
    `"min-plus"`, or a pair of functions `(add, multiply)`. `threads` and the keywords after it are
    as for `compile`. `schedule` may name loops by their letters: `{"order": "ikj"}`.
    """
    subscripts, operands = split(arguments)
    described, library = describe(operands)
    if optimize is not False:
        optimize = check_optimize(optimize, subscripts, operands)
    target = None if out is None else unwrapped_out(out)
    call = (_remembered_call if cache else _call)(
        subscripts,
        described,
        format,
        semiring and _hashable(semiring),
        None if dtype is None else np.dtype(dtype),
        None if out is None else dtype_of_out(target),
        order,
        casting,
        optimize,
        threads,
        options,
        "" if schedule is None else as_json(schedule),
        cache,
        None if device == "cpu" and transfer is None else placement_of(device, transfer),
    )
    result = call.run(operands, target)
    if out is not None:
        return out
    return wrapped(library, result) if library else result


def einsum_ir(
    *arguments: Any, format: str = "dense", semiring: str | Sequence[Any] | None = None
) -> str:
    """The MLIR of an `einsum`. An operand may also be a format: `"csr"` or `"csr:f32"`."""
    subscripts, operands = split(arguments)
    described, _ = describe(operands, takes_names=True)
    return plain_einsum(Request(subscripts, described, format, _hashable(semiring))).text()


def _hashable(semiring: Any) -> Any:
    return tuple(semiring) if isinstance(semiring, list) else semiring


def _call(*request: Any) -> Call | AutomaticCall:
    """A repeated call makes no `Request`, which would take a twentieth of its time."""
    given = Request(*request)
    return AutomaticCall(given) if given.format == "auto" else Call(given)


_remembered_call = lru_cache(_CALLS_IN_MEMORY)(_call)
