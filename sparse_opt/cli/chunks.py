"""--split-input-file: one file as several inputs."""

from __future__ import annotations

import re
from typing import NamedTuple

from sparse_opt.ir import Diagnostic
from sparse_opt.ir.diagnostics import report
from sparse_opt.ir.locations import Source, SourcePosition

DEFAULT_MARKER = "// -----"


class Chunk(NamedTuple):
    """A part of a source. Locations in it keep the lines of the whole file."""

    source: Source
    start: int
    end: int


def split(source: Source, marker: str | None) -> list[Chunk]:
    """Warns of each line of dashes that looks like the marker, but has too few or too many."""
    chunks: list[Chunk] = []
    start = 0
    if marker is not None:
        pattern = "// ---+" if marker == DEFAULT_MARKER else re.escape(marker)
        for found in re.finditer(pattern, source.text):
            if found[0] == marker:
                chunks.append(Chunk(source, start, found.start()))
                start = found.end()
            else:
                message = f"the file is not split here, since the marker is exactly '{marker}'"
                report(Diagnostic("warning", SourcePosition(source, found.start()), message))
    return [*chunks, Chunk(source, start, len(source.text))]
