"""Reads einsum's subscripts."""

from __future__ import annotations

import string
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sparse_opt.ir import error

ELLIPSIS = "..."
LETTERS = string.ascii_uppercase + string.ascii_lowercase
"""In the order in which NumPy's sublists number them."""


class Subscripts(NamedTuple):
    inputs: tuple[str, ...]
    output: str

    @classmethod
    def read(cls, text: str, ranks: Sequence[int | None] | None = None) -> Subscripts:
        """As NumPy does: without `->`, the result has the letters that occur once, sorted.

        An ellipsis becomes letters that `text` does not use, as many as the `ranks` leave over.
        """
        left, arrow, output = "".join(text.split()).partition("->")
        inputs = left.split(",")
        for term in (*inputs, output):
            for letter in term.replace(ELLIPSIS, "", 1):
                if letter not in LETTERS:
                    what = "a '.' outside their one ellipsis" if letter == "." else f"'{letter}'"
                    raise error(f"the subscripts '{text}' hold {what}; they look like 'ij,j->i'")
        letters = [letter for letter in left if letter in LETTERS]
        if not arrow:
            output = ELLIPSIS + "".join(sorted(n for n in letters if letters.count(n) == 1))
        for letter in output.replace(ELLIPSIS, ""):
            if letter not in letters:
                raise error(f"in '{text}', the result has '{letter}', but no operand has")
            if output.count(letter) > 1:
                raise error(f"in '{text}', the result has '{letter}' twice")
        if ranks is not None and len(ranks) != len(inputs):
            raise error(f"'{text}' has {len(inputs)} operands, but got {len(ranks)}")
        counts = [
            _axes_left_over(term, rank, number)
            for number, (term, rank) in enumerate(
                zip(inputs, ranks or [None] * len(inputs), strict=True), 1
            )
        ]
        spare = spare_letters(text, max(counts))
        if spare and ELLIPSIS not in output:
            raise error(f"in '{text}', the result needs an ellipsis for the axes without a letter")
        spelled = (
            term.replace(ELLIPSIS, spare[len(spare) - count :])
            for term, count in zip(inputs, counts, strict=True)
        )
        return cls(tuple(spelled), output.replace(ELLIPSIS, spare))

    def __str__(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}"

    @property
    def axes(self) -> tuple[str, ...]:
        """The letters of each operand, and last those of the result."""
        return (*self.inputs, self.output)

    @property
    def loops(self) -> str:
        """In order of first mention, which follows the storage of row-major operands."""
        return "".join(dict.fromkeys("".join(self.inputs)))

    @property
    def has_sum(self) -> bool:
        return len(self.loops) > len(self.output)

    def renamed(self, names: Mapping[str, str]) -> Subscripts:
        *inputs, output = ("".join(map(names.__getitem__, letters)) for letters in self.axes)
        return Subscripts(tuple(inputs), output)

    def canonical(self) -> Subscripts:
        """The same for all subscripts that differ only in their choice of letters."""
        usual = LETTERS[LETTERS.index("i") :] + LETTERS[: LETTERS.index("i")]
        return self.renamed(dict(zip(self.loops, usual, strict=False)))


def spare_letters(used: str, count: int) -> str:
    spare = "".join(letter for letter in string.ascii_letters if letter not in used)
    if count > len(spare):
        raise error(f"'{used}' stands for more than {len(LETTERS)} different axes")
    return spare[:count]


def _axes_left_over(term: str, rank: int | None, number: int) -> int:
    """How many the ellipsis of one operand stands for."""
    named = len(term.replace(ELLIPSIS, ""))
    if rank is None:
        if ELLIPSIS in term:
            raise error(
                f"the ellipsis in '{term}' needs an operand to tell its rank;"
                " write a letter for each axis"
            )
        return 0
    if rank < named or (rank > named and ELLIPSIS not in term):
        raise error(f"argument {number} has rank {rank}, but its subscripts '{term}' have {named}")
    return rank - named
