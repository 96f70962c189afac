"""Of the rocdl dialect only the target, so that a module for AMD's cards too can be read."""

from __future__ import annotations

from types import MappingProxyType

from sparse_opt.dialects import gpu
from sparse_opt.ir import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr


class TargetAttr(gpu.TargetAttr, name="rocdl.target"):
    defaults = MappingProxyType(
        {
            "O": IntegerAttr(2),
            "triple": StringAttr("amdgcn-amd-amdhsa"),
            "chip": StringAttr("gfx900"),
            "features": StringAttr(""),
            "abi": StringAttr("600"),
            "flags": DictionaryAttr,
            "link": ArrayAttr,
        }
    )
