"""What device code cannot hold, however it is lowered."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.dialects import gpu, memref
from sparse_opt.ir import (
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    Op,
    Type,
    UnrankedMemRefType,
    VectorType,
    element_type,
)
from sparse_opt.ir.effects import EffectKind
from sparse_opt.lowering.nvptx.spaces import CONSTANT, GLOBAL, LOCAL, SHARED, space_of

_ON_THE_HOST = (gpu.AsyncOp, gpu.HostRegistrationOp, gpu.SetDefaultDeviceOp)
_NEEDING_RANKS = ("memref.copy", "func.return", "gpu.return")
_SPACES = {GLOBAL: "global", SHARED: "workgroup", CONSTANT: "constant", LOCAL: "private"}


def check_for_device(op: Op) -> None:
    if isinstance(op, _ON_THE_HOST):
        raise op.error("is for the host, and cannot stand in device code")
    if op.name == "vector.print":
        raise op.error("cannot run on a GPU; use gpu.printf")
    if op.name == "vector.vscale":
        raise op.error("cannot run on a GPU, which has no scalable vectors")
    if op.name == "gpu.warp_execute_on_lane_0":
        raise op.error("cannot be lowered; use scf.if on gpu.lane_id")
    if isinstance(op, gpu.FuncOp) and op.is_kernel and FunctionType in map(type, op.type.inputs):
        raise op.error("cannot be launched with a function, whose address is the host's")
    if op.name in _NEEDING_RANKS and UnrankedMemRefType in map(type, op.operand_types):
        raise op.error("needs the ranks of its memrefs on a GPU; cast them first")
    for value in (*op.operands, *op.results):
        _check_type(op, value.type)
    _check_spaces(op)


def _check_type(op: Op, type: Type) -> None:
    if isinstance(type, MemRefType):
        if (space := space_of(type)) and space not in _SPACES:
            known = ", ".join(f"{number} for {name}" for number, name in _SPACES.items())
            raise op.error(f"works on memory in the space {space}, but a GPU has {known}")
        type = type.element
    if isinstance(type, VectorType) and any(type.scalable):
        raise op.error(f"works on the scalable {type}, which a GPU does not have")
    scalar = getattr(element_type(type), "element", element_type(type))
    if isinstance(scalar, FloatType) and scalar.name in ("f80", "f128"):
        raise op.error(f"works on {scalar}, which a GPU does not have; use f64")
    if isinstance(scalar, IntegerType) and not scalar.width:
        raise op.error(f"works on {scalar}, which a GPU does not have")


def _check_spaces(op: Op) -> None:
    """A pointer into one space is wild in any other."""

    def refuse(action: str, types: Iterable[Type | None], *spaces: int) -> None:
        for type in types:
            if isinstance(type, MemRefType) and space_of(type) in spaces:
                raise op.error(f"cannot {action} {type}, which is {_SPACES[space_of(type)]} memory")

    if isinstance(op, gpu.FuncOp):
        shared, own = op.workgroup_attributions, op.private_attributions
        refuse("give each block a", (value.type for value in shared), GLOBAL, CONSTANT, LOCAL)
        refuse("give each thread a", (value.type for value in own), GLOBAL, CONSTANT, SHARED)
        refuse("be launched with", op.type.inputs if op.is_kernel else (), SHARED, CONSTANT, LOCAL)
    elif isinstance(op, memref.AllocaOp):
        refuse("allocate", op.result_types, GLOBAL, CONSTANT)
    elif isinstance(op, memref.GlobalOp):
        refuse("define", [op.type], LOCAL)
    elif any(isinstance(t, MemRefType) and space_of(t) == CONSTANT for t in op.operand_types):
        written = (e.value for e in op.effects() or () if e.kind is EffectKind.WRITE)
        refuse("write to", (value.type for value in written if value), CONSTANT)
