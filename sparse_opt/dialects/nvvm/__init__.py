"""Of the nvvm dialect, the target for NVIDIA's cards and the ops that gpu's are lowered to."""

from __future__ import annotations

import re
from types import MappingProxyType

from sparse_opt.dialects import gpu
from sparse_opt.dialects.nvvm.threads import *
from sparse_opt.ir import (
    TRUE,
    ArrayAttr,
    Builder,
    DictionaryAttr,
    IntegerAttr,
    Malformed,
    Op,
    Operand,
    StringAttr,
    Value,
    i32,
)
from sparse_opt.ir.constraints import exactly


class TargetAttr(gpu.TargetAttr, name="nvvm.target"):
    defaults = MappingProxyType(
        {
            "O": IntegerAttr(2),
            "triple": StringAttr("nvptx64-nvidia-cuda"),
            "chip": StringAttr("sm_50"),
            "features": StringAttr(""),
            "flags": DictionaryAttr,
            "link": ArrayAttr,
            "verifyTarget": TRUE,
        }
    )

    def check_device(self) -> None:
        version = re.match(r"sm_([0-9]{1,9})", self["chip"].value)
        if self["verifyTarget"] is TRUE and version and int(version[1]) < 20:
            raise Malformed("the chip must be sm_20 or a later one, such as sm_80")


class SyncWarpOp(Op, name="nvvm.bar.warp.sync"):
    """A barrier for the lanes whose bits are set in `mask`."""

    syntax = "$mask attr-dict `:` type($mask)"
    mask = Operand(exactly(i32))


def target(**parameters: str) -> TargetAttr:
    """`target(chip="sm_90", features="+ptx80")`"""
    return TargetAttr(DictionaryAttr.of({k: StringAttr(text) for k, text in parameters.items()}))


def sync_warp(b: Builder, mask: Value) -> SyncWarpOp:
    return b.create(SyncWarpOp, mask)
