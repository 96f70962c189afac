"""Files from NVIDIA's packages on PyPI, which take the place of a toolkit."""

from __future__ import annotations

import os
from functools import cache
from importlib import metadata
from pathlib import Path

INSTALL = "install the 'gpu' extra: pip install 'sparse-opt[gpu]'"
LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


@cache
def file_of(package: str, path: str) -> str | None:
    """Without the package, the file of the toolkit that CUDA_HOME names, if there is one."""
    try:
        files = metadata.files(package) or ()
    except metadata.PackageNotFoundError:
        toolkit = os.environ.get("CUDA_HOME")
        return str(Path(toolkit, path)) if toolkit and Path(toolkit, path).is_file() else None
    return next((str(file.locate()) for file in files if file.match(path)), None)
