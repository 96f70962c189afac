"""Where a kernel runs, and how operands of the host get there."""

from __future__ import annotations

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from sparse_opt.forks import delaying_forks
from sparse_opt.ir import Type
from sparse_opt.runtime.data.operands import Converter, converter
from sparse_opt.runtime.errors import operand_error


class Transfer(Enum):
    REGULAR_DMA = "regular-dma"
    PINNED_DMA = "pinned-dma"
    ZERO_COPY = "zero-copy"


class Placement(NamedTuple):
    """On a GPU. None stands for the CPU."""

    ordinal: int | None = None
    """Of the card. By default the one that holds the operands, or else the current one."""
    transfer: Transfer = Transfer.REGULAR_DMA


def placement_of(device: object, transfer: object = None) -> Placement | None:
    """`device` is "cpu", "cuda" or "cuda:1", or prints so, as a `torch.device` does."""
    return _placement(str(device), None if transfer is None else str(transfer))


@cache
def _placement(device: str, transfer: str | None) -> Placement | None:
    if device == "cpu":
        if transfer is not None:
            raise operand_error("a transfer moves operands to a GPU, so it needs the device cuda")
        return None
    named = re.fullmatch(r"cuda(?::([0-9]{1,4}))?", device)
    if not named:
        raise operand_error(f"a device is cpu, cuda, or numbered as in cuda:1; not {device!r}")
    names = [each.value for each in Transfer]
    if transfer not in (None, *names):
        raise operand_error(f"a transfer is one of {', '.join(names)}; not {transfer!r}")
    return Placement(int(named[1]) if named[1] else None, Transfer(transfer or names[0]))


def converter_on(placement: Placement | None, type: Type) -> Converter:
    if placement is None:
        return converter(type)
    with delaying_forks():
        from sparse_opt.runtime.device.fitting import DeviceConverter  # noqa: PLC0415 - an extra

    return DeviceConverter(type)


def require_device(placement: Placement | None) -> None:
    """Tells what is missing: the extra, the driver or the card."""
    if placement is not None:
        with delaying_forks():
            from sparse_opt.runtime.cuda.devices import device  # noqa: PLC0415 - an extra

        device(placement.ordinal)
