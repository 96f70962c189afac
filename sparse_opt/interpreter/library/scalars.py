"""The clocks, and the printing of scalars, which native code has in LLVM IR."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sparse_opt.interpreter.machine import Machine
from sparse_opt.interpreter.printing import PUNCTUATION
from sparse_opt.ir import FloatType, bf16, f16
from sparse_opt.library.spelling import spell_number


def _printer(spell: Callable[..., str]) -> Callable[..., object]:
    return lambda machine, *arguments: machine.write(spell(*arguments))


def _spell_half(half: FloatType, bits: float) -> str:
    return spell_number(half.format.decode(bits & 0xFFFF) if isinstance(bits, int) else bits)


def _print_flops(machine: Machine, flops: float) -> None:
    if not machine.is_trial:
        print(f"{flops / 1e9:f} GFLOPS", file=sys.stderr)


def _clock(now: Callable[[], Any], fixed: Any, machine: Machine) -> Any:
    return fixed * (1 + machine.contrary) if machine.is_trial else now()


SCALAR_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["printI64", "printF32", "printF64"], _printer(spell_number)),
    **{
        f"print{n.title()}": _printer(partial(str, mark)) for n, mark in PUNCTUATION.items() if mark
    },
    "printU64": _printer(lambda number: str(number % 2**64)),
    "printF16": _printer(partial(_spell_half, f16)),
    "printBF16": _printer(partial(_spell_half, bf16)),
    "printString": _printer(str),
    "printFlops": _print_flops,
    "rtclock": partial(_clock, time.time, 1.0),
    "nanoTime": partial(_clock, time.time_ns, 1),
}
