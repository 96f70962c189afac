"""Functions, calls and branches."""

from __future__ import annotations

from sparse_opt.dialects.cf.ops import JumpOp, MultiWayOp, TwoWayOp
from sparse_opt.dialects.func.signature import verify_signature
from sparse_opt.dialects.llvm.attributes import (
    C_CONVENTION,
    NO_TAIL_CALL,
    CallingConvention,
    MemoryEffects,
    TailCallKind,
)
from sparse_opt.dialects.llvm.ops.bases import HasFastMath
from sparse_opt.dialects.llvm.ops.memory import GlobalOp, LinkedOp
from sparse_opt.dialects.llvm.types import POINTER, VALUE, FunctionType
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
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
    i32_array,
    note,
)
from sparse_opt.ir.traits import PURE, TERMINATOR, has_parent

_FUNCTION = ("an llvm function type", lambda type: isinstance(type.value, FunctionType))


class _CallableOp(Op):
    convention = Attr(CallingConvention, key="CConv", default=C_CONVENTION)
    arg_attrs = OptionalAttr(ArrayAttr)
    res_attrs = OptionalAttr(ArrayAttr)
    memory_effects = OptionalAttr(MemoryEffects)
    no_inline = Flag()
    always_inline = Flag()
    no_unwind = Flag()
    will_return = Flag()


class FuncOp(LinkedOp, _CallableOp, name="llvm.func"):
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


class CallOp(_CallableOp, HasFastMath, name="llvm.call"):
    """Without a `callee`, the first operand points to the function."""

    callee = OptionalAttr(SymbolRefAttr)
    var_callee_type = OptionalAttr(TypeAttr, where=_FUNCTION)
    tail_call_kind = Attr(TailCallKind, key="TailCallKind", default=NO_TAIL_CALL)
    op_bundle_sizes = Attr(DenseArrayAttr, default=i32_array(()))
    callee_operands = Operands(VALUE)
    op_bundle_operands = Operands()
    output = OptionalResult(VALUE)

    def verify(self) -> None:
        if self.op_bundle_operands:
            raise self.error("has operand bundles, which are not supported")
        if not self.callee and not (self.operands and POINTER.accepts(self.operands[0].type)):
            raise self.error("needs a symbol or a pointer to call")

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        if self.callee is None:
            return
        function = symbols.lookup(self, self.callee)
        if not isinstance(function, FuncOp):
            raise self.error(f"names {self.callee}, which is not an llvm.func")
        type, given = function.type, tuple(self.operand_types)
        if type.variadic and self.var_callee_type is not function.function_type:
            raise self.error(f"calls a variadic function, so it needs vararg({type})")
        fixed = given[: len(type.inputs)] if type.variadic else given
        if fixed != type.inputs or tuple(self.result_types) != type.results:
            declared = note(function.loc, f"it is declared as {type}")
            raise self.error(f"calls {self.callee} with other types than its own", declared)


class ReturnOp(
    Op, name="llvm.return", traits=[PURE, TERMINATOR, has_parent("llvm.func", "llvm.mlir.global")]
):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands(VALUE)

    def verify(self) -> None:
        parent = self.parent_op
        assert isinstance(parent, FuncOp | GlobalOp)
        wanted = parent.type.results if isinstance(parent, FuncOp) else (parent.global_type.value,)
        if tuple(self.operand_types) != wanted:
            raise self.error(f"must give {wanted[0] if wanted else 'nothing'}")


class UnreachableOp(Op, name="llvm.unreachable", traits=[TERMINATOR]):
    syntax = "attr-dict"


class BrOp(JumpOp, name="llvm.br"):
    pass


class CondBrOp(TwoWayOp, name="llvm.cond_br"):
    pass


class SwitchOp(MultiWayOp, name="llvm.switch"):
    pass
