"""What the text formats share."""

from __future__ import annotations

import io
import re

import numpy as np

from sparse_opt.runtime.data.elements import Array

# Microsoft's C prints infinity as `1.#INF`, which must not pass for 1.
_COMMENTS = {"%": re.compile(r"%.*"), "#": re.compile(r"#(?<!\d\.#).*")}


def plain_text(content: bytes) -> str:
    """In lower case, without a byte-order mark, and with any line end as a newline."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read().lower()


def without_comments(text: str) -> str:
    """With as many lines as before."""
    for mark, comment in _COMMENTS.items():
        end = text.find("\n", text.rfind(mark) + 1) + 1 or len(text)  # Most stand at the top.
        text = comment.sub("", text[:end]) + text[end:]
    return text


def in_full_precision(values: Array) -> Array:
    """In a type whose digits give the same number to a reader of any precision."""
    if values.dtype.kind in "biu":
        return values if values.dtype == np.uint64 else values.astype(np.int64)
    return values.astype(complex if values.dtype.kind == "c" else float)
