"""What Python and the generated code agree on. glue.py describes the words that they exchange."""

from __future__ import annotations

from enum import IntEnum

ENTRY = "sparse_opt.entry"
HOST = "sparse_opt.host"
"""`host(name, words, count)` calls the function of that name in `sparse_opt.library`."""
GPU_HOST, GPU_PREFIX = "sparse_opt.host.gpu", "mgpu"
"""The same for the functions with this prefix. It adds a word: the thread that made the call."""

SHIELD, UNSHIELD = "sparse_opt.shield", "sparse_opt.unshield"
"""No interrupt stops a thread between these: see interrupts.ll."""

NUMBER_WORDS = 2


class Status(IntEnum):
    """How a call ended. A positive status is the number of the check that failed."""

    DONE = 0
    OUT_OF_MEMORY = -1
    RAISED = -2
    """Python never sees this, but the exception."""
    ABORTED = -3


def descriptor_words(rank: int) -> int:
    """The allocated and the aligned pointer, the offset, the sizes and the strides."""
    return 3 + 2 * rank
