"""What a call does to its tensor operands, as far as its callee tells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.bufferize.accesses import OperandEffect
from sparse_opt.bufferize.options import is_tensor
from sparse_opt.dialects import func
from sparse_opt.ir import Attribute, DictionaryAttr, Op, StringAttr


class Parameter(NamedTuple):
    reads: bool
    writes: bool
    results: Sequence[int]
    """Those that may share its buffer."""
    exact: bool = False


class Summary(NamedTuple):
    parameters: dict[int, Parameter]
    read_only_results: Sequence[int] = ()
    shared_results: Sequence[tuple[int, int]] = ()
    """Pairs that may be one buffer."""

    def access(self, call: Op, position: int) -> OperandEffect:
        reads, writes, results, exact = self.parameters[position]
        return OperandEffect(reads, writes, [call.results[n] for n in results], exact)


def argument_attribute(function: func.FuncOp, position: int, key: str) -> Attribute | None:
    """The `bufferization.<key>` that the user gave an argument."""
    attributes = function.arg_attrs.items[position] if function.arg_attrs else None
    if not isinstance(attributes, DictionaryAttr):
        return None
    return attributes.mapping.get(f"bufferization.{key}")


def with_promise(function: func.FuncOp, position: int, found: Parameter) -> Parameter:
    """`found`, unless a `bufferization.access` attribute says otherwise."""
    promise = argument_attribute(function, position, "access")
    if not isinstance(promise, StringAttr):
        return found
    return found._replace(reads="read" in promise.value, writes="write" in promise.value)


def assumed_summary(call: Op, callee: func.FuncOp | None) -> Summary:
    """The worst case, for a callee that has no body or is still being analysed."""
    worst = Parameter(True, True, [r.index for r in call.results if is_tensor(r.type)])
    positions = [n for n, type in enumerate(call.operand_types) if is_tensor(type)]
    return Summary({n: with_promise(callee, n, worst) if callee else worst for n in positions})
