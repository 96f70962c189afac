"""The functions of LLVM's CUDA runtime wrappers, with the signatures that --gpu-to-llvm gives.

All streams of a program are the one stream of its call. The order in which the host queues the
work satisfies every token, and the work follows the caller's. So events have nothing to do, and
memory can be freed in stream order even where LLVM's passes rely on freeing to wait.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import get_ident

from sparse_opt.runtime.cuda.calls import running
from sparse_opt.runtime.cuda.driver import device_error
from sparse_opt.runtime.cuda.wrappers import kernels, memory, sparse_library, waits  # noqa: F401
from sparse_opt.runtime.cuda.wrappers.table import WRAPPERS


def host_function(name: str) -> Callable[..., int | None] | None:
    """Its last argument is the thread that has called the program."""
    function = WRAPPERS.get(name)
    if function is None:
        return None
    count = function.__code__.co_argcount

    def run(*words: int) -> int | None:
        if len(words) != count:
            raise device_error(f"@{name} takes {count - 1} arguments, not {len(words) - 1}")
        thread = words[-1] % 2**64
        call = running[thread]
        if thread == get_ident():
            return function(call, *words[:-1])
        with call.device:  # In a parallel loop on the host.
            return function(call, *words[:-1])

    return run
