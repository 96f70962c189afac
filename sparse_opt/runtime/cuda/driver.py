"""Calls to the CUDA driver, and what their failures mean."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from cuda.bindings import driver as cu

from sparse_opt.ir import UNKNOWN, Diagnostic, SparseOptError

Function = Callable[..., tuple[Any, ...]]
"""One of `cu`. It returns its status, and then its results."""

_OLDEST_DRIVER = 13000
_NO_DRIVER = "running on a GPU needs NVIDIA's driver, and libcuda.so.1 cannot be loaded"
_TOO_OLD = "NVIDIA's driver is too old: release 580 or later is needed, for CUDA 13"
_FORKED = (
    "the GPU cannot be used in a process that was forked after its parent had used it;"
    " start the process with multiprocessing's 'spawn' method"
)
_MEANINGS = {
    cu.CUresult.CUDA_ERROR_NO_DEVICE: (
        "NVIDIA's driver finds no GPU; is there one, and does CUDA_VISIBLE_DEVICES allow it?"
    ),
    cu.CUresult.CUDA_ERROR_STUB_LIBRARY: (
        "running on a GPU needs NVIDIA's driver, and this libcuda.so.1 is only the toolkit's stub"
    ),
    cu.CUresult.CUDA_ERROR_UNSUPPORTED_PTX_VERSION: _TOO_OLD,
}
# After one of these, every call in the context fails with it.
_FAULTS = {
    cu.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS: "it read or wrote memory that it does not have",
    cu.CUresult.CUDA_ERROR_MISALIGNED_ADDRESS: "it used a misaligned address",
    cu.CUresult.CUDA_ERROR_INVALID_ADDRESS_SPACE: "it used an address in the wrong memory space",
    cu.CUresult.CUDA_ERROR_ILLEGAL_INSTRUCTION: "it met an illegal instruction",
    cu.CUresult.CUDA_ERROR_INVALID_PC: "it jumped to no instruction",
    cu.CUresult.CUDA_ERROR_HARDWARE_STACK_ERROR: "it overran its stack",
    cu.CUresult.CUDA_ERROR_ASSERT: "an assertion in it does not hold",
    cu.CUresult.CUDA_ERROR_LAUNCH_TIMEOUT: "it ran longer than a card with a display allows",
    cu.CUresult.CUDA_ERROR_LAUNCH_FAILED: "it trapped or faulted",
}

_has_started = False
_is_forked = False


class DeviceError(SparseOptError):
    """There is no GPU to use, or work on it has failed."""


def device_error(message: str) -> DeviceError:
    return DeviceError(Diagnostic("error", UNKNOWN, message))


def failure(status: Any, subject: str) -> Exception:
    """What to raise for a status other than success. `subject` is what has failed."""
    status = cu.CUresult(status)
    if status == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        return MemoryError(f"the GPU has too little memory for {subject}")
    if status in _FAULTS:
        return device_error(
            f"a kernel failed on the GPU: {_FAULTS[status]} ({status.name});"
            " this process cannot use that GPU again"
        )
    return device_error(_MEANINGS.get(status, f"{subject} failed with {status.name}"))


def checked(function: Function, *arguments: object) -> Any:
    """Calls it, and gives its last result."""
    outcome = function(*arguments)
    if outcome[0]:
        raise failure(outcome[0], function.__name__)
    return outcome[-1]


def start() -> None:
    global _has_started
    refuse_if_forked()
    if _has_started:
        return
    try:
        version = checked(cu.cuDriverGetVersion)
    except RuntimeError:
        raise device_error(_NO_DRIVER) from None
    if version < _OLDEST_DRIVER:
        raise device_error(f"{_TOO_OLD}, and this one has {version // 1000}.{version % 1000 // 10}")
    (status,) = cu.cuInit(0)
    if status == cu.CUresult.CUDA_ERROR_NOT_INITIALIZED:  # Another library used it in the parent.
        raise device_error(_FORKED)
    if status:
        raise failure(status, "starting NVIDIA's driver")
    _has_started = True


def is_forked() -> bool:
    """Whether all that the driver has made belongs to another process."""
    return _is_forked


def refuse_if_forked() -> None:
    if _is_forked:
        raise device_error(_FORKED)


def _after_fork() -> None:
    global _is_forked
    _is_forked = _has_started


os.register_at_fork(after_in_child=_after_fork)
