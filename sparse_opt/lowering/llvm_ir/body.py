"""The blocks and instructions of a function in LLVM IR."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.attributes import (
    ATOMIC_OPERATIONS,
    NO_WRAP_BITS,
    ORDERINGS,
    OVERFLOW_BITS,
    set_flags,
)
from sparse_opt.dialects.llvm.ops import arithmetic
from sparse_opt.dialects.llvm.ops.bases import flag_keys
from sparse_opt.dialects.llvm.ops.calls import HasBundles
from sparse_opt.dialects.llvm.ops.intrinsics import AssumeOp, IntrinsicOp, NoteOp
from sparse_opt.dialects.llvm.ops.memory import AccessOp
from sparse_opt.ir import (
    Block,
    DenseElementsAttr,
    FlagsAttr,
    IntegerAttr,
    Op,
    Region,
    Value,
    VectorType,
    i32,
)
from sparse_opt.ir.dominance import reverse_post_order
from sparse_opt.lowering.llvm_ir.constants import constant_text, inline_text, symbol, type_text
from sparse_opt.lowering.llvm_ir.parameters import parameter_attributes
from sparse_opt.lowering.types import UnlowerableError

_CALL_ATTRIBUTES = {
    "no_inline": "noinline",
    "always_inline": "alwaysinline",
    "no_unwind": "nounwind",
    "will_return": "willreturn",
    "optimize_none": "optnone",
    "inline_hint": "inlinehint",
    "convergent": "convergent",
}


_CONVENTIONS = ("fastcc", "coldcc", "preserve_mostcc", "preserve_allcc", "tailcc", "ptx_kernelcc")
_ONLY_READ = "can be read and printed, but only mlir-translate turns it into LLVM IR"


def convention_text(op: ops.FuncOp | ops.CallingOp) -> str:
    convention = op.convention.value
    if convention not in ("ccc", *_CONVENTIONS):
        raise op.error(f"has the convention {convention}, and so {_ONLY_READ}")
    return {"ccc": "", "ptx_kernelcc": "ptx_kernel"}.get(convention, convention)


def call_attributes(op: Op) -> list[str]:
    return [word for key, word in _CALL_ATTRIBUTES.items() if key in op.attributes]


class Body:
    """Block arguments become phis, and constants are spelled where they are used."""

    def __init__(self, region: Region, loop_hints: str = "") -> None:
        """`loop_hints` is the metadata for every loop."""
        self._order = {block: n for n, block in enumerate(reverse_post_order(region))}
        self._loop_hints = loop_hints
        self._blocks = [block for block in region.blocks if block in self._order]
        self._labels = {block: f"b{n}" for n, block in enumerate(self._blocks)}
        self._incoming: dict[Block, list[tuple[str, Sequence[Value]]]] = {}
        self._names: dict[Value, str] = {}
        self._detours: list[str] = []

    def name(self, value: Value) -> str:
        found = self._names.get(value)
        if found is None:
            constant = value.op and inline_text(value.op)
            found = self._names[value] = constant or f"%v{len(self._names)}"
        return found

    def typed(self, *values: Value) -> str:
        return ", ".join([f"{type_text(value.type)} {self.name(value)}" for value in values])

    def target(self, op: Op, position: int) -> str:
        """The label that an edge goes to. Phis tell edges apart only by the block they leave."""
        block, source = op.successors[position], self._labels[op.block]
        label = self._labels[block]
        if block.arguments and block in op.successors[:position]:
            source = f"{source}.{position}"
            self._detours.append(f"{source}:\n  br label %{label}")
            label = source
        self._incoming.setdefault(block, []).append((source, op.successor_operands(position) or ()))
        return f"label %{label}"

    def text(self) -> str:
        instructions = [list(self._instructions(block)) for block in self._blocks]
        lines = []
        for block, own in zip(self._blocks, instructions, strict=True):
            lines.append(f"{self._labels[block]}:")
            if block in self._incoming:
                lines += map(self._phi, block.arguments)
            lines += own
        return "\n".join(lines + self._detours)

    def _phi(self, argument: Value) -> str:
        edges = ", ".join(
            f"[ {self.name(values[argument.index])}, %{source} ]"
            for source, values in self._incoming[argument.block]
        )
        return f"  {self.name(argument)} = phi {type_text(argument.type)} {edges}"

    def _instructions(self, block: Block) -> Iterable[str]:
        for op in block:
            if isinstance(op, NoteOp):
                continue
            try:
                if op.results and not self.name(op.results[0]).startswith("%"):
                    continue
                text = (_SPELLERS.get(type(op)) or _inherited_speller(type(op)))(self, op)
            except UnlowerableError as fault:
                raise op.error(str(fault)) from None
            if self._loop_hints and self._goes_back(op):
                text += f", !llvm.loop {self._loop_hints}"
            yield f"  {self.name(op.results[0])} = {text}" if op.results else f"  {text}"

    def _goes_back(self, op: Op) -> bool:
        return isinstance(op, ops.BrOp) and self._order[op.successors[0]] <= self._order[op.block]


def _flags(op: Op) -> str:
    """Those that follow the opcode, each after a space."""
    if not op.attributes:
        return ""
    fast, overflow = op.attributes.get("fastmathFlags"), op.attributes.get("overflowFlags")
    words = [*fast.flags] if isinstance(fast, FlagsAttr) else []
    if isinstance(overflow, IntegerAttr):
        words += set_flags(overflow.value, OVERFLOW_BITS)
    if isinstance(op, arithmetic.BinaryOp | arithmetic.CastOp):
        words += [word for word, key in flag_keys(type(op)).items() if key in op.attributes]
    return "".join(f" {word}" for word in words)


def _opcode(op: Op) -> str:
    return op.name.removeprefix("llvm.") + _flags(op)


def _aligned(op: Op) -> str:
    alignment = op.attributes.get("alignment")
    return f", align {alignment.value}" if isinstance(alignment, IntegerAttr) else ""


def _plain(f: Body, op: Op) -> str:
    return f"{_opcode(op)} {f.typed(*op.operands)}".rstrip()


def _comparison(f: Body, op: arithmetic.ComparisonOp) -> str:
    predicate = op.predicates[op.predicate.value].lstrip("_")
    return f"{_opcode(op)} {predicate} {f.typed(op.lhs)}, {f.name(op.rhs)}"


def _shuffle(f: Body, op: arithmetic.ShuffleVectorOp) -> str:
    type = op.res.typed(VectorType).replace(element=i32)
    # Any lane will do where the mask asks for poison.
    mask = DenseElementsAttr(type, tuple(max(pick, 0) for pick in op.mask.values))
    return f"{_plain(f, op)}, {type_text(type)} {constant_text(mask, type)}"


def _element_pointer(f: Body, op: ops.GEPOp) -> str:
    flags = "".join(f" {word}" for word in set_flags(op.no_wrap_flags.value, NO_WRAP_BITS))
    indices = "".join(f", i32 {n}" if isinstance(n, int) else f", {f.typed(n)}" for n in op.indices)
    return f"getelementptr{flags} {type_text(op.elem_type.value)}, {f.typed(op.base)}{indices}"


def scope(op: Op) -> str:
    return f" syncscope({op.attributes['syncscope']})" if "syncscope" in op.attributes else ""


def _access(f: Body, op: AccessOp) -> str:
    ordering = f"{scope(op)} {ORDERINGS[op.ordering.value]}" if op.ordering.value else ""
    opcode = f"{_opcode(op)}{ordering and ' atomic'}{' volatile' * op.volatile}"
    loaded = f"{type_text(op.result.type)}, " if op.results else ""
    hints = ", !invariant.load !0" * ("invariant" in op.attributes)
    hints += ", !nontemporal !1" * op.nontemporal
    return f"{opcode} {loaded}{f.typed(*op.operands)}{ordering}{_aligned(op)}{hints}"


def _atomic_update(f: Body, op: ops.AtomicRMWOp) -> str:
    operation, ordering = ATOMIC_OPERATIONS[op.bin_op.value], ORDERINGS[op.ordering.value]
    opcode = f"atomicrmw{' volatile' * op.volatile} {operation.lstrip('_')}"
    return f"{opcode} {f.typed(*op.operands)}{scope(op)} {ordering}{_aligned(op)}"


def _exchange(f: Body, op: ops.AtomicCmpXchgOp) -> str:
    success, failure = ORDERINGS[op.success_ordering.value], ORDERINGS[op.failure_ordering.value]
    opcode = f"cmpxchg{' weak' * op.weak}{' volatile' * op.volatile}"
    return f"{opcode} {f.typed(*op.operands)}{scope(op)} {success} {failure}{_aligned(op)}"


def result_type(op: Op) -> str:
    return type_text(op.result.type) if op.results else "void"


def bundles(f: Body, op: HasBundles) -> str:
    if not op.op_bundle_sizes.values:
        return ""
    return f" [ {', '.join(f'{tag}({f.typed(*values)})' for tag, values in op.bundles)} ]"


def _call(f: Body, op: ops.CallOp) -> str:
    tail = op.tail_call_kind.value
    return f"{'' if tail == 'none' else f'{tail} '}{_opcode(op)} {called(f, op)}"


def called(f: Body, op: ops.CallingOp) -> str:
    """What follows `call` or `invoke`."""
    type = type_text(op.var_callee_type.value) if op.var_callee_type else result_type(op)
    callee = symbol(op.callee.name) if op.callee else f.name(op.operands[0])
    arguments = ", ".join(
        " ".join([type_text(value.type), *parameter_attributes(op.arg_attrs, n), f.name(value)])
        for n, value in enumerate(op.callee_operands[op.callee is None :])
    )
    returned = parameter_attributes(op.res_attrs if op.results else None, 0)
    words = [convention_text(op), *returned, f"{type} {callee}({arguments})", *call_attributes(op)]
    return " ".join(words).lstrip() + bundles(f, op)


def _intrinsic(f: Body, op: IntrinsicOp) -> str:
    arguments = list(map(f.typed, op.operands))
    for key in op.immediates:
        number = op.attributes[key]
        assert isinstance(number, IntegerAttr)
        arguments.append(f"{type_text(number.type)} {constant_text(number, number.type)}")
    if isinstance(alignment := op.attributes.get("alignment"), IntegerAttr):
        position = op.declared.fields["data"].position
        address = op.operands[position]
        arguments[position] = f"{type_text(address.type)} align {alignment.value} {f.name(address)}"
    if "pass_thru" in op.declared.fields and len(arguments) < 3:
        arguments.append(f"{result_type(op)} poison")
    name = op.name.replace(".intr.", ".")
    return f"call{_flags(op)} {result_type(op)} @{name}({', '.join(arguments)})"


def _switch(f: Body, op: ops.SwitchOp) -> str:
    type, default = op.flag.type, f.target(op, 0)
    cases = "".join(
        f"\n    {type_text(type)} {constant_text(case, type)}, {f.target(op, position)}"
        for position, case in enumerate(op.cases, 1)
    )
    return f"switch {f.typed(op.flag)}, {default} [{cases}\n  ]"


_SPELLERS: dict[type[Op], Callable[[Body, Any], str]] = {
    arithmetic.BinaryOp: lambda f, op: f"{_opcode(op)} {f.typed(op.lhs)}, {f.name(op.rhs)}",
    arithmetic.CastOp: lambda f, op: f"{_plain(f, op)} to {type_text(op.res.type)}",
    arithmetic.ComparisonOp: _comparison,
    arithmetic.ShuffleVectorOp: _shuffle,
    llvm.MemberOp: lambda f, op: ", ".join([_plain(f, op), *map(str, op.position.values)]),
    ops.AllocaOp: lambda f, op: (
        f"alloca {type_text(op.elem_type.value)}, {f.typed(op.array_size)}{_aligned(op)}"
    ),
    ops.GEPOp: _element_pointer,
    AccessOp: _access,
    ops.AtomicRMWOp: _atomic_update,
    ops.AtomicCmpXchgOp: _exchange,
    ops.CallOp: _call,
    IntrinsicOp: _intrinsic,
    AssumeOp: lambda f, op: f"call void @llvm.assume({f.typed(op.condition)}){bundles(f, op)}",
    ops.ReturnOp: lambda f, op: f"ret {f.typed(*op.operands) or 'void'}",
    ops.BrOp: lambda f, op: f"br {f.target(op, 0)}",
    ops.CondBrOp: lambda f, op: f"br {f.typed(op.condition)}, {f.target(op, 0)}, {f.target(op, 1)}",
    ops.SwitchOp: _switch,
    arithmetic.UnaryOp: _plain,
    arithmetic.SelectOp: _plain,
    arithmetic.ExtractElementOp: _plain,
    arithmetic.InsertElementOp: _plain,
    ops.UnreachableOp: _plain,
}
NAMED_SPELLERS: dict[str, Callable[[Body, Any], str]] = {}
"""For ops whose classes load only when a program has them."""


def _inherited_speller(kind: type[Op]) -> Callable[[Body, Any], str]:
    if kind.name in NAMED_SPELLERS:
        return NAMED_SPELLERS[kind.name]
    if kind.dialect != "llvm" or kind.declared.regions:
        raise UnlowerableError("has no form in LLVM IR; run --convert-to-llvm first")
    inherited = next((_SPELLERS[base] for base in kind.__mro__ if base in _SPELLERS), None)
    if inherited is None:
        raise UnlowerableError(_ONLY_READ)
    return _SPELLERS.setdefault(kind, inherited)
