"""Functions, calls and branches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sparse_opt.dialects.cf.ops import JumpOp, MultiWayOp, TwoWayOp
from sparse_opt.dialects.func.signature import verify_signature
from sparse_opt.dialects.llvm.attributes import (
    C_CONVENTION,
    NO_TAIL_CALL,
    CallingConvention,
    MemoryEffects,
    TailCallKind,
)
from sparse_opt.dialects.llvm.ops.bases import HasAliasInfo, HasFastMath
from sparse_opt.dialects.llvm.ops.calls import HasBundles, HasMarkedArguments
from sparse_opt.dialects.llvm.ops.memory import GlobalOp, LinkedOp
from sparse_opt.dialects.llvm.types import POINTER, VALUE, FunctionType
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    Body,
    DenseArrayAttr,
    Flag,
    Op,
    Operands,
    OptionalAttr,
    OptionalResult,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    TypeAttr,
    note,
)
from sparse_opt.ir.traits import PURE, TERMINATOR

_FUNCTION = ("an llvm function type", lambda type: isinstance(type.value, FunctionType))


class _HasConvention(HasMarkedArguments):
    convention = Attr(CallingConvention, key="CConv", default=C_CONVENTION)


class _CallableOp(_HasConvention):
    convergent = Flag()
    inline_hint = Flag()
    memory_effects = OptionalAttr(MemoryEffects)
    no_inline = Flag()
    always_inline = Flag()
    no_unwind = Flag()
    will_return = Flag()


_FOR_THE_BACK_END = """
    personality garbageCollector function_entry_count frame_pointer tune_cpu target_features
    vscale_range uwtable_kind no_infs_fp_math no_nans_fp_math no_signed_zeros_fp_math
    denormal_fp_math denormal_fp_math_f32 fp_contract instrument_function_entry
    instrument_function_exit reciprocal_estimates prefer_vector_width vec_type_hint
    work_group_size_hint reqd_work_group_size intel_reqd_sub_group_size arm_streaming
    arm_locally_streaming arm_streaming_compatible arm_new_za arm_in_za arm_out_za arm_inout_za
    arm_preserves_za
"""
_HasTuning: Any = type(
    "_HasTuning", (Op,), {key: OptionalAttr(Attribute) for key in _FOR_THE_BACK_END.split()}
)


class FuncOp(LinkedOp, _CallableOp, _HasTuning, name="llvm.func"):  # type: ignore[misc]
    function_type = Attr(TypeAttr, where=_FUNCTION)
    sym_visibility = OptionalAttr(StringAttr)
    passthrough = OptionalAttr(ArrayAttr)
    target_cpu = OptionalAttr(StringAttr)
    optimize_none = Flag()
    body = Body("any")

    @property
    def type(self) -> FunctionType:
        signature = self.function_type.value
        assert isinstance(signature, FunctionType)
        return signature

    def verify(self) -> None:
        for type in (*self.type.inputs, *self.type.results):
            if not VALUE.accepts(type):
                raise self.error(f"cannot take or give {type}, which LLVM does not have")
        if not self.body.blocks and self.linkage.value not in ("external", "extern_weak"):
            raise self.error(f"has no body, so its linkage cannot be {self.linkage.value}")
        verify_signature(self, self.type.inputs, self.type.results)


class CallingOp(_HasConvention, HasBundles):
    """Without a `callee`, the first operand points to the function."""

    callee = OptionalAttr(SymbolRefAttr)
    var_callee_type = OptionalAttr(TypeAttr, where=_FUNCTION)
    output = OptionalResult(VALUE)
    if TYPE_CHECKING:
        callee_operands = Operands()

    def verify(self) -> None:
        if not self.callee and not (self.operands and POINTER.accepts(self.operands[0].type)):
            raise self.error("needs a symbol or a pointer to call")

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        if self.callee is None:
            return
        function = symbols.lookup(self, self.callee)
        if function is not None and function.name in ("llvm.mlir.alias", "llvm.mlir.ifunc"):
            return
        if not isinstance(function, FuncOp):
            raise self.error(f"names {self.callee}, which is not an llvm.func")
        type, given = function.type, tuple(value.type for value in self.callee_operands)
        if type.variadic and self.var_callee_type is not function.function_type:
            raise self.error(f"calls a variadic function, so it needs vararg({type})")
        fixed = given[: len(type.inputs)] if type.variadic else given
        if fixed != type.inputs or tuple(self.result_types) != type.results:
            declared = note(function.loc, f"it is declared as {type}")
            raise self.error(f"calls {self.callee} with other types than its own", declared)


class CallOp(CallingOp, _CallableOp, HasFastMath, HasAliasInfo, name="llvm.call"):
    tail_call_kind = Attr(TailCallKind, key="TailCallKind", default=NO_TAIL_CALL)
    callee_operands = Operands(VALUE)
    op_bundle_operands = Operands()


class ReturnOp(Op, name="llvm.return", traits=[PURE, TERMINATOR]):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands(VALUE)

    def verify(self) -> None:
        parent = self.parent_op
        if not isinstance(parent, FuncOp | GlobalOp):
            return
        wanted = parent.type.results if isinstance(parent, FuncOp) else (parent.global_type.value,)
        if tuple(self.operand_types) != wanted:
            raise self.error(f"must give {wanted[0] if wanted else 'nothing'}")


class UnreachableOp(Op, name="llvm.unreachable", traits=[TERMINATOR]):
    syntax = "attr-dict"


class BrOp(JumpOp, name="llvm.br"):
    loop_annotation = OptionalAttr(Attribute)


class CondBrOp(TwoWayOp, name="llvm.cond_br"):
    loop_annotation = OptionalAttr(Attribute)


class SwitchOp(MultiWayOp, name="llvm.switch"):
    branch_weights = OptionalAttr(DenseArrayAttr)
