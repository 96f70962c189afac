"""Makes a fault in native code end the process with a message, and not with a bare signal."""

from __future__ import annotations

import ctypes
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from sparse_opt.runtime.native.support import support_addresses

_MEMORY_ADVICE = "look for an index out of bounds, or a use after free"
_FAULTS = {
    signal.SIGSEGV: f"a segmentation fault; {_MEMORY_ADVICE}",
    signal.SIGBUS: f"a bus error; {_MEMORY_ADVICE}",
    signal.SIGFPE: "an integer division by zero, or one that overflows",
    signal.SIGILL: "an illegal instruction, as when it reaches code that has no defined meaning",
    signal.SIGTRAP: "a trap",
    signal.SIGABRT: "an abort; look for a buffer that is freed twice, or written past its end",
}
_STACK_SIZE = 1 << 16

_signal_stack = ctypes.create_string_buffer(_STACK_SIZE)


@contextmanager
def exiting_on_faults(program: str) -> Iterator[None]:
    """For a process's main thread. A closed pipe, too, stops native code at once."""
    addresses = support_addresses()
    messages = (ctypes.c_char_p * 32).from_address(addresses["sparse_opt.fault_messages"])
    set_stack = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
    set_stack(addresses["sparse_opt.set_signal_stack"])(_signal_stack, _STACK_SIZE)
    taken = (*_FAULTS, signal.SIGPIPE)
    former = {number: signal.signal(number, signal.SIG_DFL) for number in taken}
    for number, what in _FAULTS.items():
        message = f"{program}: error: the program faulted in native code ({number.name}): {what}\n"
        messages[number] = message.encode(errors="replace")
        ctypes.CFUNCTYPE(None, ctypes.c_int)(addresses["sparse_opt.exit_on"])(number)
    try:
        yield
    finally:
        for number, handler in former.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
