"""The --mlir-print-ir-* flags: the IR before and after passes, on standard error."""

from __future__ import annotations

import sys
from collections.abc import Container
from dataclasses import dataclass, field

from sparse_opt.ir import Op, SparseOptError, verify
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.passes import Instrumentation, Pass
from sparse_opt.syntax.printer import PrintOptions, print_module, print_op


class EveryPass:
    def __contains__(self, name: object) -> bool:
        return True


def printable(op: Op, options: PrintOptions) -> PrintOptions:
    """Custom syntax takes valid ops for granted, so invalid IR is printed in generic form."""
    try:
        verify(op)
    except SparseOptError:
        return options._replace(generic=True)
    return options


@dataclass
class Dumps(Instrumentation):
    options: PrintOptions
    before: Container[str]
    after: Container[str]
    only_changed: bool
    only_failed: bool
    whole_module: bool
    _earlier_texts: list[str] = field(default_factory=list)

    def before_pass(self, running: Pass, op: Op) -> None:
        if self.only_changed and running.name in self.after:
            self._earlier_texts.append(_fingerprint(op))
        if running.name in self.before:
            self._dump(f"Before {running.title} ({running.name})", op)

    def after_pass(self, running: Pass, op: Op) -> None:
        if running.name not in self.after:
            return
        is_unchanged = self.only_changed and self._earlier_texts.pop() == _fingerprint(op)
        if not (is_unchanged or self.only_failed):
            self._dump(f"After {running.title} ({running.name})", op)

    def after_failure(self, running: Pass, op: Op) -> None:
        if running.name in self.after:
            self._dump(f"After {running.title} Failed ({running.name})", op)

    def _dump(self, heading: str, op: Op) -> None:
        if self.whole_module:
            name = symbol_name(op)
            heading += f" ('{op.name}' operation{'' if name is None else f': @{name}'})"
            op = [op, *op.ancestors()][-1]
        options = printable(op, self.options)
        if op.parent is None:
            text = print_module(op, options)
        else:
            text = print_op(op, options._replace(local_scope=True)) + "\n"
        print(f"// -----// IR Dump {heading} //----- //", text, sep="\n", file=sys.stderr)


def _fingerprint(op: Op) -> str:
    return print_op(op, PrintOptions(generic=True, local_scope=True, debug_info=True))
