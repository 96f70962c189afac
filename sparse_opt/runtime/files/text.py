"""What the text formats share."""

from __future__ import annotations

import codecs
import io

import numpy as np

from sparse_opt.runtime.data.elements import Array


def plain_text(content: bytes) -> str:
    """In lower case, without a byte-order mark, and with any line end as a newline."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else "utf-8-sig"
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()
    return text.lower().replace("\N{NO-BREAK SPACE}", " ")


def portable(values: Array) -> Array:
    """In a type that every reader of files knows."""
    if values.dtype.name in ("float16", "bfloat16"):
        return values.astype(np.float32)
    return values
