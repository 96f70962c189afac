"""Copies on the device that give indices and matrices the layout that a library demands."""

from __future__ import annotations

import ctypes
from functools import cache
from pathlib import Path

from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.matrices import Dense, Indices
from sparse_opt.runtime.cuda.modules import Kernel, Module
from sparse_opt.runtime.cuda.streams import Stream

_THREADS = 256


@cache
def _kernel(device: Device) -> Kernel:
    text = ctypes.create_string_buffer(Path(__file__).with_suffix(".ptx").read_bytes())
    return Kernel(Module(device, ctypes.addressof(text)), "repack")


def _repack(device: Device, stream: Stream, *arguments: int) -> None:
    """The arguments are those of repacking.ptx."""
    words = (ctypes.c_int64 * len(arguments))(*arguments)
    first = ctypes.addressof(words)
    places = (ctypes.c_void_p * len(words))(*range(first, first + ctypes.sizeof(words), 8))
    blocks = -(-arguments[1] // _THREADS)
    _kernel(device).launch((blocks, 1, 1), (_THREADS, 1, 1), 0, stream, ctypes.addressof(places))


def copy_indices(
    device: Device, stream: Stream, target: Indices, source: Indices, count: int
) -> None:
    """The target has no gaps, and each index fits it."""
    if (source.size, source.stride) == (target.size, 1):
        stream.copy(target.address, source.address, count * source.size)
    else:
        written = target.address, count * target.size, target.size
        read = source.address, count, source.size, source.size * source.stride
        _repack(device, stream, *written, *read)


def copy_matrix(device: Device, stream: Stream, target: Dense, source: Dense) -> None:
    """Pads with zeros, or cuts off, at the right and at the bottom."""
    pitch, width = (matrix.shape[1] * matrix.element.size for matrix in (target, source))
    written = target.address, target.shape[0] * pitch, pitch
    _repack(device, stream, *written, source.address, source.shape[0], width, width)
