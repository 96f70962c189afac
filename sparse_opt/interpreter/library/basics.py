"""Printing, clocks, random numbers and sorting."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_opt.formats.runner.random_numbers import Generator
from sparse_opt.formats.runner.spelling import spell_elements, spell_layout, spell_number
from sparse_opt.formats.runner.verifying import count_differences
from sparse_opt.interpreter.library.table import Call, supplies
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.printing import PUNCTUATION
from sparse_opt.ir import ShapedType, bf16, f16

_WORD = 1 << 64


@supplies("print[IF]64|printF32")
def _print_number(call: Call, number: float) -> None:
    call.machine.write(spell_number(number))


@supplies("printU64")
def _print_unsigned(call: Call, number: int) -> None:
    call.machine.write(str(number % _WORD))


@supplies("printB?F16")
def _print_half(call: Call, bits: float) -> None:
    half = bf16 if "BF" in call.name else f16
    _print_number(call, half.format.decode(bits & 0xFFFF) if isinstance(bits, int) else bits)


@supplies("printString")
def _print_string(call: Call, text: str) -> None:
    call.machine.write(text)


@supplies("print(Open|Close|Comma|Newline)")
def _print_punctuation(call: Call) -> None:
    call.machine.write(PUNCTUATION[call.name.removeprefix("print").lower()])


@supplies("printFlops")
def _print_flops(call: Call, flops: float) -> None:
    if not call.machine.is_trial:
        print(f"{flops / 1e9:f} GFLOPS", file=sys.stderr)


@supplies(r"printMemref\w+")
def _print_memref(call: Call, view: View) -> None:
    address = call.machine.memory.pointer_to(view.buffer)
    text = spell_layout(address, view.offset, view.shape, view.strides)
    if not isinstance(call.declaration.type.inputs[0], ShapedType):
        text = f"Unranked {text}"
    if "Shape" not in call.name:
        text += f" data = \n{spell_elements(view.read())}"
    call.machine.write(f"{text}\n")


@supplies(r"verifyMemRef\w+")
def _verify(call: Call, actual: View, expected: View) -> int:
    if actual.shape != expected.shape:
        return -1
    return count_differences(actual.read().ravel(), expected.read().ravel())


def _clock(call: Call, now: Callable[[], Any], fixed: Any) -> Any:
    return fixed * (1 + call.machine.contrary) if call.machine.is_trial else now()


@supplies("rtclock")
def _seconds(call: Call) -> Any:
    return _clock(call, time.time, 1.0)


@supplies("nanoTime")
def _nanoseconds(call: Call) -> Any:
    return _clock(call, time.time_ns, 1)


@supplies("rtsrand")
def _seed(call: Call, seed: int) -> Generator:
    return Generator(seed)


@supplies("rtrand")
def _draw(call: Call, generator: Generator, greatest: int) -> int:
    return (generator.below(greatest % _WORD + 1) + _WORD // 2) % _WORD - _WORD // 2


@supplies("rtdrand|delSparseTensorReader")
def _release(call: Call, _: object) -> None:
    """Python frees it."""


@supplies("shuffle")
def _shuffle(call: Call, view: View, generator: Generator) -> None:
    view.write(generator.permutation(view.shape[0]))


@supplies(r"stdSort\w+")
def _sort(call: Call, count: int, view: View) -> None:
    view.prefix(count).write(np.sort(view.prefix(count).read()))
