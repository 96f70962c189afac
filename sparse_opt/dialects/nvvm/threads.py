"""What the ops of the gpu dialect become on NVIDIA's cards. Each is one instruction of PTX."""

from __future__ import annotations

from types import new_class

from sparse_opt.dialects.llvm import StructType
from sparse_opt.dialects.llvm.records import Record, record_directive
from sparse_opt.ir import (
    FALSE,
    Attr,
    Builder,
    EnumAttr,
    Flag,
    IntegerAttr,
    Op,
    Operand,
    OptionalAttr,
    Result,
    TypeAttr,
    f32,
    i1,
    i32,
    registry,
)
from sparse_opt.ir.constraints import exactly
from sparse_opt.ir.traits import PURE

WARP_SIZE = 32

_I32 = exactly(i32)
_WORD = _I32 | exactly(f32)


class RegisterOp(Op, traits=[PURE]):
    """Reads a special register. `range` has its least value, and one more than its greatest."""

    syntax = "(`range` record($range)^)? attr-dict `:` type($res)"
    directives = (record_directive("constant_range"),)
    range = OptionalAttr(
        Record, where=("an #llvm.constant_range", lambda a: a.name == "llvm.constant_range")
    )
    res = Result(_I32)


_PER_AXIS = "tid ntid ctaid nctaid clusterid nclusterid cluster.ctaid cluster.nctaid"
for _name in ("laneid", "warpsize", *(f"{r}.{axis}" for r in _PER_AXIS.split() for axis in "xyz")):
    new_class(_name, (RegisterOp,), {"name": f"nvvm.read.ptx.sreg.{_name}"})


def register(name: str) -> type[Op]:
    """The op that reads one, such as `tid.x`."""
    return registry.OPS[f"nvvm.read.ptx.sreg.{name}"]


def constant_range(least: int, end: int) -> Record:
    kind = registry.find_attribute("llvm.constant_range")
    assert kind is not None and issubclass(kind, Record)
    return kind((TypeAttr(i32), least, end))


class BarrierOp(Op, name="nvvm.barrier0"):
    syntax = "attr-dict"


class ExitOp(Op, name="nvvm.exit"):
    """Ends the thread, from any depth of control flow. No barrier or shuffle waits for it then."""

    syntax = "attr-dict"


def exit_(b: Builder) -> ExitOp:
    return b.create(ExitOp)


class ShuffleKind(EnumAttr, name="nvvm.shfl_kind"):
    cases = ("bfly", "up", "down", "idx")
    bracketed = False


class ShuffleOp(Op, name="nvvm.shfl.sync"):
    """Among the lanes in `mask`. `clamp` is the last lane to read from, or for `up` the first."""

    syntax = (
        "$kind $mask `,` $value `,` $offset `,` $clamp attr-dict `:` type($value) `->` type($res)"
    )
    mask = Operand(_I32)
    value = Operand(_WORD)
    offset = Operand(_I32)
    clamp = Operand(_I32)
    kind = Attr(ShuffleKind)
    gives_validity = Flag(key="return_value_and_is_valid")
    res = Result()

    def verify_signature(self) -> None:
        wanted = StructType((self.value.type, i1)) if self.gives_validity else self.value.type
        if self.res.type is not wanted:
            raise self.error(f"gives {wanted}, not {self.res.type}")


class ReduxKind(EnumAttr, name="nvvm.redux_kind"):
    cases = ("add", "and", "max", "min", "or", "umax", "umin", "xor", "fmin", "fmax")
    bracketed = False


class ReduxOp(Op, name="nvvm.redux.sync"):
    """Reduces over the lanes in `mask`, from sm_80 on."""

    syntax = "$kind $value `,` $mask attr-dict `:` type($value) `->` type($res)"
    value = Operand(_WORD)
    mask = Operand(_I32)
    kind = Attr(ReduxKind)
    abs = Attr(IntegerAttr, default=FALSE)
    nan = Attr(IntegerAttr, default=FALSE)
    res = Result(_WORD)

    def verify_signature(self) -> None:
        type = f32 if self.kind.value.startswith("f") else i32
        if self.value.type is not type or self.res.type is not type:
            raise self.error(f"takes and gives {type} for {self.kind.value}")
