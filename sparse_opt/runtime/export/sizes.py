"""The rules of runtime/sizes.py, as conditions in C."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sparse_opt.formats import encoding_of
from sparse_opt.ir.affine_expr import AffineBinary, AffineDim, AffineExpr
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.signature import Signature
from sparse_opt.runtime.sizes import Reach, Unknown


class Misfit(NamedTuple):
    condition: str
    message: str


class _Size(NamedTuple):
    in_c: str
    in_words: str


def misfits(signature: Signature, names: Sequence[str]) -> Iterator[Misfit]:
    """Each way in which the shapes of the arguments with these `names` may be wrong."""
    rules = signature.sizes
    known = {unknown: _Size(str(size), str(size)) for unknown, size in rules.fixed.items()}
    for parameter, name, unknowns in zip(signature.parameters, names, rules.arguments, strict=True):
        sizes = [
            _Size(f"{name}->shape[{axis}]", f"dimension {axis} of {parameter.label}")
            for axis in range(len(unknowns))
        ]
        for unknown, size in zip(unknowns, sizes, strict=True):
            other = known.setdefault(unknown, size)
            if other is size:
                yield Misfit(f"{size.in_c} < 0", f"{size.in_words} is negative")
            else:
                message = f"{size.in_words} differs from {other.in_words}"
                yield Misfit(f"{size.in_c} != {other.in_c}", message)
        encoding = encoding_of(parameter.type)
        for dim, kind, block in packing.level_parts(encoding.dim_to_lvl) if encoding else ():
            if kind == "mod":
                message = f"{sizes[dim].in_words} does not divide into blocks of {block}"
                yield Misfit(f"{sizes[dim].in_c} % {block}", message)
    for reach in rules.reaches:
        yield from _overreach(reach, known)


def _overreach(reach: Reach, known: Mapping[Unknown, _Size]) -> Iterator[Misfit]:
    used = reach.subscript.dims
    if not known.keys() >= {reach.dimension, *(reach.loops[loop] for loop in used)}:
        return
    limit = known[reach.dimension]
    is_run = "".join(f"{known[loop].in_c} > 0 && " for loop in reach.loops if loop in known)
    ends = [("0", f"({known[reach.loops[loop]].in_c} - 1)") for loop in used]
    for corner in itertools.product(*ends):
        subscript = _in_c(reach.subscript, dict(zip(used, corner, strict=True)))
        yield Misfit(
            f"{is_run}({subscript} < 0 || {subscript} >= {limit.in_c})",
            f"the subscript {reach.subscript} runs outside {limit.in_words}",
        )


def _in_c(expr: AffineExpr, loops: Mapping[int, str]) -> str:
    if isinstance(expr, AffineDim):
        return loops[expr.position]
    if not isinstance(expr, AffineBinary):
        return f"INT64_C({expr})"
    lhs, rhs = _in_c(expr.lhs, loops), _in_c(expr.rhs, loops)
    if expr.kind in ("+", "*"):
        return f"({lhs} {expr.kind} {rhs})"
    if expr.kind == "ceildiv":
        lhs = f"({lhs} + {rhs} - 1)"
    remainder = f"(({lhs} % {rhs} + {rhs}) % {rhs})"  # C's own rounds towards zero.
    return remainder if expr.kind == "mod" else f"(({lhs} - {remainder}) / {rhs})"
