"""--verify-roundtrip: what is printed must read back as the same IR."""

from __future__ import annotations

from sparse_opt.ir import Op, SparseOptError, error, verify
from sparse_opt.ir.locations import Source
from sparse_opt.syntax.parser import parse_source
from sparse_opt.syntax.printer import PrintOptions, print_module

_IN_FULL = PrintOptions(generic=True)


def verify_round_trip(module: Op) -> None:
    wanted = print_module(module, _IN_FULL)
    for form, text in (("generic", wanted), ("custom", print_module(module))):
        try:
            again = parse_source(Source(f"<{form} form>", text), allow_unregistered=True)
            verify(again)
        except SparseOptError as fault:
            notes = [found._replace(severity="note") for found in fault.diagnostics]
            message = f"the {form} form of this module cannot be read back"
            raise error(message, module.loc, *notes) from None
        if print_module(again, _IN_FULL) != wanted:
            raise error(f"the {form} form of this module reads back as other IR", module.loc)
