"""`#complex.number<:f64 1.0, 2.0>`."""

from __future__ import annotations

from sparse_opt.ir import ComplexType, DialectAttribute, FloatType, Malformed, Speller
from sparse_opt.ir.attributes import spell_scalar
from sparse_opt.syntax import Tree, reads
from sparse_opt.syntax.literals import read_scalar


class NumberAttr(DialectAttribute, name="complex.number"):
    """Holds the bits of its parts."""

    element: FloatType
    real: int
    imaginary: int

    @property
    def type(self) -> ComplexType:
        return ComplexType(self.element)

    @property
    def is_zero(self) -> bool:
        return not any(map(self.element.format.decode, (self.real, self.imaginary)))

    def body(self, sp: Speller) -> str:
        parts = ", ".join(spell_scalar(bits, self.element) for bits in (self.real, self.imaginary))
        return f"<:{sp(self.element)} {parts}>"

    def spell(self, sp: Speller) -> str:
        return f"{super().spell(sp)} : complex<{sp(self.element)}>"


@reads(NumberAttr, '"<" ":" TYPE NUMBER "," NUMBER ">"')
def _read_number(kind: type[NumberAttr], tree: Tree) -> NumberAttr:
    element, *parts = tree
    if not isinstance(element, FloatType):
        raise Malformed(f"the parts of a complex number must be floats, not {element}")
    return kind(element, *[read_scalar(part.text, element, part.offset) for part in parts])
