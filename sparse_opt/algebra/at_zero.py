"""What each scalar op does when operands are zero because they are not stored.

An op without a row is computed with zeros in their place. Whether that gives zero again is then
found out by evaluating it, so a row is needed only for what holds whatever the other operands are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class AtZero(NamedTuple):
    absorbing: tuple[int, ...] = ()
    """The operands whose absence makes the result absent."""
    neutral: tuple[int, ...] = ()
    """The operands, of the first two, whose absence leaves the other as the result."""
    needs_one_of: tuple[int, ...] = ()
    """The result is absent if all of these operands are."""
    negation: str = ""
    """The op that gives the result from the second operand alone."""
    symbol: str = ""
    """Stands between the operands in index notation."""
    regroups: bool = False
    """Commutative and associative, so that partial results can be combined in any order."""
    adds_to_product: bool = False
    """Without one of its first two operands, the result is the third."""

    def is_absent(self, present: Sequence[bool]) -> bool:
        """Whether there is no result when only these operands are present."""
        if not all(present[operand] for operand in self.absorbing):
            return True
        if self.adds_to_product:
            return not (all(present[:2]) or present[2])
        return bool(self.needs_one_of) and not any(present[n] for n in self.needs_one_of)

    def passed_on(self, present: Sequence[bool]) -> int | None:
        """The operand that is the result when only these are present, if one is."""
        if self.adds_to_product:
            return 2 if present[2] and not all(present[:2]) else None
        return next((1 - n for n in self.neutral if not present[n] and present[1 - n]), None)

    @property
    def accumulates(self) -> bool:
        """Whether `x op 0` is `x`."""
        return 1 in self.neutral


_BOTH = (0, 1)
UNKNOWN = AtZero()
KEEPS_ZERO = AtZero(absorbing=(0,))
_PRODUCT = AtZero(absorbing=_BOTH, symbol="*", regroups=True)
_SUM = AtZero(neutral=_BOTH, needs_one_of=_BOTH, symbol="+", regroups=True)
_DIFFERENCE = AtZero(neutral=(1,), needs_one_of=_BOTH, symbol="-")


def _rows(row: AtZero, **dialects: str) -> dict[str, AtZero]:
    return {
        f"{dialect}.{name}": row for dialect, names in dialects.items() for name in names.split()
    }


ALWAYS_SPARSE = {
    **_rows(
        KEEPS_ZERO,
        arith="negf truncf extf fptosi fptoui sitofp uitofp extsi extui index_cast trunci bitcast",
        math="absf absi ceil floor sqrt expm1 log1p sin tanh",
        complex="abs sqrt expm1 log1p sin tanh neg im re",
    ),
    **_rows(_PRODUCT, arith="mulf muli", complex="mul"),
    **_rows(_SUM, arith="addf addi", complex="add"),
    **_rows(UNKNOWN, arith="cmpi cmpf"),
    "arith.andi": _PRODUCT._replace(symbol="&"),
    "arith.ori": _SUM._replace(symbol="|"),
    "arith.xori": _SUM._replace(symbol="^"),
    "arith.subi": _DIFFERENCE,
    "arith.subf": _DIFFERENCE._replace(negation="arith.negf"),
    "complex.sub": _DIFFERENCE._replace(negation="complex.neg"),
}
"""The ops that sparsification takes on any operands."""

DIVISIONS = {
    # Zero divided by zero is undefined for integers, but NaN for floats.
    **_rows(AtZero(absorbing=(0,), symbol="/"), arith="divsi divui"),
    **_rows(AtZero(symbol="/"), arith="divf", complex="div"),
}
"""Those that it takes with a constant divisor other than zero."""

SHIFTS = {
    **_rows(AtZero(absorbing=(0,), symbol=">>"), arith="shrsi shrui"),
    "arith.shli": AtZero(absorbing=(0,), symbol="<<"),
}
"""Those that it takes with a distance that is the same for all entries."""

TABLE = {
    **ALWAYS_SPARSE,
    **DIVISIONS,
    **SHIFTS,
    **_rows(KEEPS_ZERO, arith="ceildivsi ceildivui floordivsi remsi remui", math="copysign"),
    **_rows(AtZero(absorbing=_BOTH, regroups=True), arith="minui"),
    **_rows(_SUM._replace(symbol=""), arith="maxui"),
    **_rows(
        AtZero(needs_one_of=_BOTH, regroups=True),
        arith="maxsi minsi maximumf minimumf maxnumf minnumf",
    ),
    "arith.select": AtZero(needs_one_of=(1, 2)),
    "math.fma": AtZero(adds_to_product=True),
}

SUM_OF = {"arith.subf": "arith.addf", "arith.subi": "arith.addi", "complex.sub": "complex.add"}
"""For each difference, the op that combines two of its partial results."""

REDUCE, SELECT = "sparse_tensor.reduce", "sparse_tensor.select"
