"""A kernel as an object file and a C header, for programs without Python.

header   the text of the header
values   each argument and result as a C type, and as the words that compiled code exchanges
sizes    the checks of the sizes, which Python would otherwise make
"""

from __future__ import annotations

import os
import re
from contextlib import ExitStack
from pathlib import Path

from sparse_opt.api import source_of
from sparse_opt.ir.locations import Source
from sparse_opt.replacing import Draft
from sparse_opt.runtime.compiled import Generated, Options, Variant, compile_source
from sparse_opt.runtime.errors import operand_error
from sparse_opt.runtime.export.header import header_text
from sparse_opt.runtime.kernel import Recipe, thread_count

_SUFFIXES = (".o", ".h")


def paths_for(path: str | os.PathLike[str]) -> list[Path]:
    """The object file and the header. `path` may be either, or lack the suffix."""
    folder, file = os.path.split(os.fspath(path))
    stem = file[:-2] if file.endswith(_SUFFIXES) else file
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", stem, re.ASCII):
        raise operand_error(
            f"the C functions are named after the file, so '{file}' will not do;"
            " start with a letter, and go on with letters, digits and underscores"
        )
    return [Path(folder, stem + suffix) for suffix in _SUFFIXES]


def exported(
    source: Source | Generated, options: Options, path: str | os.PathLike[str], *, use_disk: bool
) -> tuple[bytes, bytes]:
    """The contents of the `paths_for` that path. The code suits operands of any size."""
    object_file, _ = paths_for(path)
    name = re.sub(r"\W", "_", object_file.stem)
    options = options._replace(exported_as=name, variant=Variant(long_dimensions=True))
    compiled = compile_source(source, options, use_disk=use_disk)
    return compiled.code.image, header_text(compiled, options, object_file.name).encode()


def export_recipe(recipe: Recipe, path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """Replaces neither file until both are written."""
    object_file, header = paths = paths_for(path)
    program, threads = recipe.program, thread_count(recipe.threads)
    source = source_of(program, recipe.name) if isinstance(program, str | bytes) else program
    options = Options(recipe.entry, threads, recipe.options, schedule=recipe.schedule)
    contents = exported(source, options, path, use_disk=recipe.cache)
    with ExitStack() as cleanup:
        drafts = [cleanup.enter_context(Draft(str(each))) for each in paths]
        for draft, content in zip(drafts, contents, strict=True):
            draft.write(content)
        for draft in drafts:
            draft.commit()
    return object_file, header
