"""Reads einsum's subscripts."""

from __future__ import annotations

import string
from typing import NamedTuple

from sparse_opt.ir import error


class Subscripts(NamedTuple):
    inputs: tuple[str, ...]
    output: str

    @classmethod
    def read(cls, text: str) -> Subscripts:
        """As NumPy does: without `->`, the result has the letters that occur once, sorted."""
        left, arrow, output = "".join(text.split()).partition("->")
        inputs = tuple(left.split(","))
        letters = "".join(inputs)
        if "..." in text:
            raise error(f"the subscripts '{text}' have an ellipsis; write a letter for each axis")
        for letter in letters + output:
            if letter not in string.ascii_letters:
                raise error(f"the subscripts '{text}' hold '{letter}'; they look like 'ij,j->i'")
        if not arrow:
            output = "".join(sorted(letter for letter in letters if letters.count(letter) == 1))
        for letter in output:
            if letter not in letters:
                raise error(f"in '{text}', the result has '{letter}', but no operand has")
            if output.count(letter) > 1:
                raise error(f"in '{text}', the result has '{letter}' twice")
        return cls(inputs, output)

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
