"""Builds the code that tells whether a claim holds."""

from __future__ import annotations

from functools import partial, reduce

from sparse_opt.dialects import arith, linalg, memref, tensor
from sparse_opt.ir import Builder, IntegerType, TensorType, Type, Value, after_definition, index
from sparse_opt.storage.checking import LARGEST_INDEX, any_of
from sparse_opt.transforms.checks.sparse_check_accesses.claims import Claim
from sparse_opt.transforms.checks.sparse_check_accesses.facts import Counter, Extent, Facts
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import Polynomial

_WORD = 64


def _is_atom(number: Polynomial) -> bool:
    known = number.constant
    return number.as_unknown is not None if known is None else abs(known) <= LARGEST_INDEX


class Conditions:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._extents: dict[Extent, Value] = {}

    def holds(self, b: Builder, claim: Claim) -> Value:
        excuses = [self._compare(b, premise * -1 - 1, "sge") for premise in claim.premises]
        test = self._compare(b, claim.number, "eq" if claim.is_equation else "sge")
        return any_of(b, [*excuses, test])

    def _compare(self, b: Builder, number: Polynomial, predicate: str) -> Value:
        """With zero. Sums and products are taken in integers so wide that they cannot wrap."""
        lhs, rhs = number.sides()
        if predicate == "sge" and (rhs - 1).as_unknown is not None:
            rhs, predicate = rhs - 1, "sgt"
        is_plain = _is_atom(lhs) and _is_atom(rhs)
        factor_bits = max((abs(factor).bit_length() for _, factor in number.terms), default=0)
        words = number.degree + factor_bits // _WORD + 1 + (factor_bits % _WORD > _WORD // 2)
        type = index if is_plain else IntegerType(_WORD * words)
        return arith.cmpi(b, predicate, self.value(b, lhs, type), self.value(b, rhs, type))

    def value(self, b: Builder, number: Polynomial, type: Type = index) -> Value:
        terms = []
        for monomial, factor in number.terms:
            factors = [arith.cast(b, self._unknown(b, unknown), type) for unknown in monomial]
            if factor != 1 or not factors:
                factors.append(arith.int_constant(b, factor, type))
            terms.append(reduce(partial(arith.muli, b), factors))
        return reduce(partial(arith.addi, b), terms or [arith.zero(b, type)])

    def _unknown(self, b: Builder, number: int) -> Value:
        unknown = self.facts.unknowns[number]
        if isinstance(unknown, Value):
            return unknown
        if isinstance(unknown, Counter):
            start = Builder(after_definition(unknown.op.regions[0].entry.arguments[0]), b.loc)
            return linalg.index(start, unknown.loop)
        if unknown not in self._extents:
            # Any later, the tensor might be freed, or in the middle of being filled.
            at = Builder(after_definition(unknown.value), b.loc)
            dim = tensor.dim if isinstance(unknown.value.type, TensorType) else memref.dim
            self._extents[unknown] = dim(at, unknown.value, unknown.dim)
        return self._extents[unknown]
