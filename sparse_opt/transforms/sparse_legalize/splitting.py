"""Splits a kernel that has several results, too many sparse inputs, or a sparser part."""

from __future__ import annotations

from functools import partial

from sparse_opt.algebra.at_zero import DIVISIONS
from sparse_opt.ir import Value
from sparse_opt.ir.elements import NUMERIC_TYPES
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.transforms.sparse_legalize.at_absence import is_zero
from sparse_opt.transforms.sparse_legalize.bodies import uses_semirings
from sparse_opt.transforms.sparse_legalize.legalizer import Kind
from sparse_opt.transforms.sparse_legalize.rebuilding import (
    BodyBuilder,
    Rebuilder,
    empty_like,
    inputs_of,
)


def split_results(rebuilder: Rebuilder) -> bool:
    """A kernel for each result, unless one needs what another has accumulated so far."""
    kernel, b = rebuilder.kernel, rebuilder.b
    outputs = dict[Value, Value](zip(kernel.output_arguments, kernel.yielded, strict=True))
    updated_again = [e for e in outputs if not rebuilder.sources[e].map.is_permutation]
    for element, root in outputs.items():
        if any(
            other in updated_again and other is not element for other in rebuilder.elements(root)
        ):
            return False
    if not outputs or not rebuilder.has_pure_body:
        return False

    def compute(element: Value, body: BodyBuilder) -> Value:
        body.values[element] = body.accumulator
        return body[outputs[element]]

    results = []
    for element in outputs:
        output = rebuilder.sources[element]
        if is_fresh(output.tensor):
            output = output._replace(tensor=empty_like(b, output.tensor))
        results.append(rebuilder.build(output, partial(compute, element)))
    b.record(Kind.SPLIT, f"each of the {len(results)} results gets a kernel of its own")
    b.replace(kernel, results)
    return True


def split_expression(rebuilder: Rebuilder) -> bool:
    """Stores parts of the body, so that each kernel merges few sparse tensors.

    A lattice has up to 2^n points for n of them, and each level multiplies the cases again.
    """
    kernel, b = rebuilder.kernel, rebuilder.b
    if not rebuilder.has_pure_body:
        return False
    most = 3 if kernel.loop_count == 1 else 2
    merged: dict[Value, frozenset[Value]] = {}
    """For each value, the sparse tensors that it is computed from."""
    pinned = {rebuilder.accumulator} if not rebuilder.output.map.is_permutation else set()
    temporaries = []
    for value in rebuilder.needs(kernel.yielded[0]):
        if value in rebuilder.sources:
            merged[value] = frozenset([value] if rebuilder.sources[value].is_sparse else [])
            continue
        assert value.op is not None
        operands = [operand for operand in inputs_of(value.op) if operand in merged]
        if any(operand in pinned for operand in operands):
            pinned.add(value)
        for operand in sorted(operands, key=lambda operand: -len(merged[operand])):
            fits = len(frozenset().union(*map(merged.__getitem__, operands))) <= most
            if not fits and operand not in pinned and _can_store(rebuilder, operand):
                temporaries.append(rebuilder.store(operand, rebuilder.loops_of(operand) or [0]))
                merged[operand] = frozenset([operand])
        merged[value] = frozenset().union(*map(merged.__getitem__, operands))
    if not temporaries:
        return False
    result = rebuilder.accumulate(kernel.yielded[0])
    for temporary in temporaries:
        b.record(Kind.SPLIT, "one kernel cannot merge that many sparse inputs", temporary.type)
        _free_after_last_use(rebuilder, temporary)
    b.replace(kernel, result)
    return True


def split_quotient(rebuilder: Rebuilder) -> bool:
    """Stores `A(i, j) / u(i)` out of a larger body. Where that is zero, a loop over `u` tells."""
    for value in rebuilder.needs(rebuilder.root)[:-1]:
        if not (value.op and value.op.name in DIVISIONS and is_sparse_part(rebuilder, value)):
            continue
        dividend, divisor = value.op.operands
        absence = rebuilder.where_absent(rebuilder.sparse_inputs(dividend))
        is_smaller = 0 < len(rebuilder.loops_of(divisor)) < len(rebuilder.loops_of(dividend))
        if is_smaller and is_zero(absence[dividend]) and not is_zero(absence[value]):
            split_at(rebuilder, value, "a quotient is sparse unless its divisor is zero")
            return True
    return False


def is_sparse_part(rebuilder: Rebuilder, value: Value) -> bool:
    """Whether a temporary for `value` needs no dimension that one of its sparse inputs lacks."""
    if value in rebuilder.sources or not isinstance(value.type, NUMERIC_TYPES):
        return False
    if rebuilder.accumulator in rebuilder.elements(value) or uses_semirings(rebuilder.kernel):
        return False
    ranks = {len(rebuilder.sources[element].loops) for element in rebuilder.sparse_inputs(value)}
    return ranks == {len(rebuilder.loops_of(value))} and rebuilder.has_pure_body


def split_at(rebuilder: Rebuilder, value: Value, reason: str) -> None:
    """One kernel stores a value of the body, and another does the rest."""
    temporary, root = rebuilder.store(value, rebuilder.loops_of(value)), rebuilder.root
    rebuilder.b.record(Kind.SPLIT, reason, temporary.type)
    result = rebuilder.accumulate(root)
    rebuilder.b.free(temporary)
    rebuilder.replace(result)


def _can_store(rebuilder: Rebuilder, value: Value) -> bool:
    """Whether doing so leaves fewer tensors to merge."""
    if value in rebuilder.sources or not isinstance(value.type, NUMERIC_TYPES):
        return False
    return sum(rebuilder.sources[element].is_sparse for element in rebuilder.elements(value)) > 1


def _free_after_last_use(rebuilder: Rebuilder, temporary: Value) -> None:
    """Its users were built in order."""
    last = next(reversed(temporary.users), temporary.op)
    assert last is not None
    rebuilder.b.free_after(last, temporary)
