"""`@file` on the command line stands for the arguments in that file."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from sparse_opt.cli.files import read_source
from sparse_opt.ir import error


def expand(arguments: Sequence[str], reading: Sequence[str] = ()) -> list[str]:
    """As in LLVM's tools, an argument that names no file stays as it is."""
    expanded = []
    for argument in arguments:
        if not (argument.startswith("@") and os.path.exists(argument[1:])):
            expanded.append(argument)
            continue
        path = os.path.realpath(argument[1:])
        if path in reading:
            raise error(f"the arguments in '{argument[1:]}' name that file again")
        try:
            words = shlex.split(read_source(argument[1:]).text)
        except ValueError:
            raise error(f"a quote or backslash in '{argument[1:]}' is left open") from None
        expanded += expand(words, [*reading, path])
    return expanded
