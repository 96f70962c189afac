"""What a function takes and gives, in a form that outlives its IR."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, cast

from sparse_opt.ir import Op, Type, error, suggest
from sparse_opt.ir.diagnostics import parenthesized, plural
from sparse_opt.ir.locations import NameLocation, SourcePosition
from sparse_opt.ir.symbols import SymbolTables, symbol_name, symbol_visibility
from sparse_opt.runtime.data.elements import why_unpassable
from sparse_opt.runtime.errors import operand_error
from sparse_opt.runtime.sizes import SizeRules

if TYPE_CHECKING:
    from sparse_opt.dialects import func
    from sparse_opt.dialects.llvm import ops

    Function = func.FuncOp | ops.FuncOp

_VALUE_NAME = re.compile(r"%[\w$.-]+")
_FUNCTIONS = ("func.func", "llvm.func")


INDEX_CHECK = NameLocation("index check")
"""Where a call has failed if the function found fault with the indices of an argument."""


class Checked(Enum):
    """When the index arrays of a SciPy argument are checked, on each call."""

    BEFORE_THE_CALL = auto()
    AT_ENTRY = auto()
    WHILE_RUNNING = auto()


class Parameter(NamedTuple):
    label: str
    """How errors name it: `argument 2 (%x)`."""
    type: Type
    checked: Checked = Checked.BEFORE_THE_CALL


class Signature(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Type, ...]
    sizes: SizeRules
    measured: tuple[int, ...] = ()
    """The parameters whose statistics the plan depends on."""
    unread: tuple[int, ...] = ()
    """Those whose elements need not reach a GPU, since they are overwritten or unused."""

    def __str__(self) -> str:
        inputs = parenthesized(parameter.type for parameter in self.parameters)
        return f"@{self.name}{inputs} -> {parenthesized(self.results)}"

    def check_count(self, given: int) -> None:
        wanted = len(self.parameters)
        if given != wanted:
            listed = "".join(f"\n  {label}: {type}" for label, type, _ in self.parameters)
            count = plural(wanted, "argument")
            raise operand_error(f"@{self.name} takes {count}, but got {given}{listed}")


def find_entry(module: Op, name: str | None) -> Function:
    """The function of that name. By default @main, or else the only public function."""
    functions = {
        key: cast("Function", op)
        for key, op in SymbolTables().of(module).items()
        if op.name in _FUNCTIONS and op.regions[0].blocks
    }
    if name is None:
        public = [key for key, op in functions.items() if symbol_visibility(op) == "public"]
        name = public[0] if len(public) == 1 and "main" not in functions else "main"
    name = name.removeprefix("@")
    if name not in functions:
        choice = f"; name one of {', '.join(functions)} as the entry" if functions else ""
        raise error(f"there is no function @{name} to run{suggest(name, functions) or choice}")
    return functions[name]


def signature_of(function: Function) -> Signature:
    """Refuses a function whose arguments or results no Python value stands for."""
    # A kernel that comes from the cache never loads the dialects.
    from sparse_opt.runtime.size_analysis import size_rules  # noqa: PLC0415

    parameters = []
    for number, argument in enumerate(function.regions[0].entry.arguments, 1):
        place = argument.loc
        name = None
        if isinstance(place, SourcePosition):
            name = _VALUE_NAME.match(place.source.text, place.offset)
        label = f"argument {number}" + (f" ({name[0]})" if name else "")
        parameters.append(Parameter(label, argument.type))
    results = tuple(function.type.results)
    for label, type, _ in (*parameters, *(Parameter("a result", type) for type in results)):
        if reason := why_unpassable(type):
            raise function.error(f"cannot be the entry: {label} is {type}, and {reason}")
    return Signature(symbol_name(function) or "", tuple(parameters), results, size_rules(function))
