"""The one callback through which native code calls the functions in `runtime.library`."""

from __future__ import annotations

import ctypes
from collections import deque

from sparse_opt.runtime.library import host_function

_Words = ctypes.POINTER(ctypes.c_int64)
_failures: deque[BaseException] = deque()


def _dispatch(name: bytes, words: ctypes.Array[ctypes.c_int64], count: int) -> int:
    try:
        function = host_function(name.decode())
        assert function is not None
        words[0] = function(*words[:count]) or 0
    except BaseException as failure:  # It cannot pass through native frames.
        _failures.append(failure)
        return 1
    return 0


_callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, _Words, ctypes.c_int64)(_dispatch)
ADDRESS = ctypes.cast(_callback, ctypes.c_void_p).value or 0


def take_failure() -> BaseException:
    """What a function raised, once the call that it ended has returned."""
    return _failures.pop()
