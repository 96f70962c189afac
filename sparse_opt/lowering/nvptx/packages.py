"""Files from NVIDIA's packages on PyPI, which take the place of a toolkit."""

from __future__ import annotations

from functools import cache
from importlib import metadata

INSTALL = "install the 'gpu' extra: pip install 'sparse-opt[gpu]'"


@cache
def file_of(package: str, pattern: str) -> str | None:
    """None if the package is not installed."""
    try:
        files = metadata.files(package) or ()
    except metadata.PackageNotFoundError:
        return None
    return next((str(file.locate()) for file in files if file.match(pattern)), None)
