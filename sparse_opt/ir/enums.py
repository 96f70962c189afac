"""Dialect attributes that choose among keywords. The parser reads their subclasses unaided."""

from __future__ import annotations

from typing import Any, ClassVar

from sparse_opt.ir.spelling import DialectAttribute, Speller


class EnumAttr(DialectAttribute):
    """One keyword of `cases`: `#vector.kind<add>`."""

    cases: ClassVar[tuple[str, ...]]
    bracketed: ClassVar[bool] = True
    """False for those spelled `#dialect<mnemonic case>`."""

    value: str

    def body(self, sp: Speller) -> str:
        return f"<{self.value}>" if self.bracketed else f" {self.value}"


class FlagsAttr(DialectAttribute):
    """Any set of `cases`: `#arith.fastmath<nnan,ninf>`, or `<none>`."""

    cases: ClassVar[tuple[str, ...]]
    all_cases: ClassVar[str | None] = None
    """The keyword that stands for every case, such as `fast`."""
    separator: ClassVar[str] = ", "

    flags: tuple[str, ...] = ()

    @classmethod
    def _canonical(cls, flags: tuple[str, ...]) -> tuple[Any, ...]:
        return (tuple(case for case in cls.cases if case in flags or cls.all_cases in flags),)

    def body(self, sp: Speller) -> str:
        if self.all_cases and self.flags == self.cases:
            return f"<{self.all_cases}>"
        return f"<{self.separator.join(self.flags) or 'none'}>"
