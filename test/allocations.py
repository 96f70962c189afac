"""How much memory C's allocator has handed out, which is steadier than the size of the process."""

import ctypes
import gc

import pytest


class _MallocInfo(ctypes.Structure):
    _fields_ = [(f"field{number}", ctypes.c_size_t) for number in range(10)]


def allocated_bytes():
    """In glibc's arenas, and in blocks that are mapped on their own."""
    mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("it needs glibc")
    mallinfo.restype = _MallocInfo
    gc.collect()
    counts = mallinfo()
    return counts.field7 + counts.field4
