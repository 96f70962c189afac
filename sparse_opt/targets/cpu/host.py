"""The processor that this runs on."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from sparse_opt.targets import MOST_THREADS, Target

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_VECTORS = {"avx512f": (512, 32), "avx": (256, 16), "sse2": (128, 16)}
"""The width and the number of registers that come with a feature."""
_OTHER_VECTORS = 128, 32


def available_threads() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), MOST_THREADS)
    return min(os.cpu_count() or 1, MOST_THREADS)


def host() -> Target:
    return _one_core()._replace(threads=available_threads())


def _features() -> list[str]:
    try:
        import llvmlite.binding as llvm  # noqa: PLC0415 - slow to import, and optional
    except ImportError:
        raise ValueError("can be the host only with llvmlite; install sparse-opt[run]") from None
    try:
        return [name for name, is_there in llvm.get_host_cpu_features().items() if is_there]
    except RuntimeError:  # LLVM lists them on every x86.
        return []


@cache
def _one_core() -> Target:
    """Only Linux tells the sizes of the caches, and not on every machine."""
    features = _features()
    bits, registers = next((v for key, v in _VECTORS.items() if key in features), _OTHER_VECTORS)
    target = Target(vector_bits=bits, vector_registers=registers)
    sizes = {
        int(size.with_name("level").read_text()): 1024 * int(size.read_text().rstrip("K\n"))
        for size in _CACHES.glob("index*/size")
    }
    if 2 not in sizes:
        return target
    return target._replace(core_cache_bytes=sizes[2], shared_cache_bytes=sizes[max(sizes)])
