"""The axes of a grid, and the kinds of device memory."""

from __future__ import annotations

from sparse_opt.ir import EnumAttr

AXES = ("x", "y", "z")


class Dimension(EnumAttr, name="gpu.dim"):
    cases = AXES
    bracketed = False


class AddressSpace(EnumAttr, name="gpu.address_space"):
    """As the memory space of a memref: shared by the device, by a block, or by no other thread."""

    cases = ("global", "workgroup", "private")


GLOBAL, WORKGROUP, PRIVATE = map(AddressSpace, AddressSpace.cases)
