"""Splits a kernel that has several results, too many sparse inputs, or a sparser part."""

from __future__ import annotations

from functools import partial

from sparse_opt.algebra.at_zero import DIVISIONS
from sparse_opt.ir import Value
from sparse_opt.ir.elements import NUMERIC_TYPES
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.transforms.sparse_legalize.at_absence import Absence, has_pure_body, is_zero
from sparse_opt.transforms.sparse_legalize.bodies import uses_semirings
from sparse_opt.transforms.sparse_legalize.legalizer import Kind
from sparse_opt.transforms.sparse_legalize.parts import Body, Parts, empty_like, inputs_of


def split_results(parts: Parts) -> bool:
    """A kernel for each result, unless one needs what another has accumulated so far."""
    kernel, b = parts.kernel, parts.b
    outputs = dict[Value, Value](zip(kernel.output_arguments, kernel.yielded, strict=True))
    updated_again = [e for e in outputs if not parts.sources[e].map.is_permutation]
    for element, root in outputs.items():
        if any(other in updated_again and other is not element for other in parts.elements(root)):
            return False
    if not outputs or not has_pure_body(kernel, b.symbols):
        return False

    def compute(element: Value, body: Body) -> Value:
        body.values[element] = body.accumulator
        return body[outputs[element]]

    results = []
    for element in outputs:
        output = parts.sources[element]
        if is_fresh(output.tensor):
            output = output._replace(tensor=empty_like(b, output.tensor))
        results.append(parts.build(output, partial(compute, element)))
    b.record(Kind.SPLIT, f"each of the {len(results)} results gets a kernel of its own")
    b.replace(kernel, results)
    return True


def split_expression(parts: Parts) -> bool:
    """Stores parts of the body, so that each kernel merges few sparse tensors.

    A lattice has up to 2^n points for n of them, and each level multiplies the cases again.
    """
    kernel, b = parts.kernel, parts.b
    if not has_pure_body(kernel, b.symbols):
        return False
    most = 3 if kernel.loop_count == 1 else 2
    merged: dict[Value, frozenset[Value]] = {}
    """For each value, the sparse tensors that it is computed from."""
    pinned = {parts.accumulator} if not parts.output.map.is_permutation else set()
    temporaries = []
    for value in parts.needs(kernel.yielded[0]):
        if value in parts.sources:
            merged[value] = frozenset([value] if parts.sources[value].is_sparse else [])
            continue
        assert value.op is not None
        operands = [operand for operand in inputs_of(value.op) if operand in merged]
        if any(operand in pinned for operand in operands):
            pinned.add(value)
        for operand in sorted(operands, key=lambda operand: -len(merged[operand])):
            fits = len(frozenset().union(*map(merged.__getitem__, operands))) <= most
            if not fits and operand not in pinned and _can_store(parts, operand):
                temporaries.append(parts.store(operand, parts.loops_of(operand) or [0]))
                merged[operand] = frozenset([operand])
        merged[value] = frozenset().union(*map(merged.__getitem__, operands))
    if not temporaries:
        return False
    result = parts.build(parts.output, lambda body: body.accumulating()[kernel.yielded[0]])
    for temporary in temporaries:
        b.record(Kind.SPLIT, "one kernel cannot merge that many sparse inputs", temporary.type)
        _free_after_last_use(parts, temporary)
    b.replace(kernel, result)
    return True


def split_quotient(parts: Parts) -> bool:
    """Stores `A(i, j) / u(i)` out of a larger body. Where that is zero, a loop over `u` tells."""
    for value in parts.needs(parts.kernel.yielded[0])[:-1]:
        if not (value.op and value.op.name in DIVISIONS and is_sparse_part(parts, value)):
            continue
        dividend, divisor = value.op.operands
        absence = Absence(parts.kernel, parts.sparse_inputs(dividend), parts.b.symbols)
        is_smaller = 0 < len(parts.loops_of(divisor)) < len(parts.loops_of(dividend))
        if is_smaller and is_zero(absence[dividend]) and not is_zero(absence[value]):
            split_at(parts, value, "a quotient is sparse unless its divisor is zero")
            return True
    return False


def is_sparse_part(parts: Parts, value: Value) -> bool:
    """Whether a temporary for `value` needs no dimension that one of its sparse inputs lacks."""
    if value in parts.sources or not isinstance(value.type, NUMERIC_TYPES):
        return False
    if parts.accumulator in parts.elements(value) or uses_semirings(parts.kernel):
        return False
    ranks = {len(parts.sources[element].loops) for element in parts.sparse_inputs(value)}
    return ranks == {len(parts.loops_of(value))} and has_pure_body(parts.kernel, parts.b.symbols)


def split_at(parts: Parts, value: Value, reason: str) -> None:
    """One kernel stores a value of the body, and another does the rest."""
    temporary, root = parts.store(value, parts.loops_of(value)), parts.kernel.yielded[0]
    parts.b.record(Kind.SPLIT, reason, temporary.type)
    result = parts.build(parts.output, lambda body: body.accumulating()[root])
    parts.b.free(temporary)
    parts.b.replace(parts.kernel, result)


def _can_store(parts: Parts, value: Value) -> bool:
    """Whether doing so leaves fewer tensors to merge."""
    if value in parts.sources or not isinstance(value.type, NUMERIC_TYPES):
        return False
    return sum(parts.sources[element].is_sparse for element in parts.elements(value)) > 1


def _free_after_last_use(parts: Parts, temporary: Value) -> None:
    """Its users were built in order."""
    last = next(reversed(temporary.users), temporary.op)
    assert last is not None
    parts.b.free_after(last, temporary)
