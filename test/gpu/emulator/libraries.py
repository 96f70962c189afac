"""Builds the stand-ins for NVIDIA's libraries, and says how a process gets to use them."""

import contextlib
import hashlib
import os
import platform
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
DRIVER = "libcuda.so.1"
# These are empty: a symbol is also looked for in the driver that they need, which has them all.
# The last is large, and would be loaded only for the sake of the real cuSPARSE.
SPARSE_LIBRARIES = ("libcusparse.so.12", "libcusparseLt.so.0", "libnvJitLink.so.13")

_HEADERS = {
    "nvidia-cuda-runtime": "include/cuda.h",
    "nvidia-cuda-crt": "include/crt/host_defines.h",
    "nvidia-cusparse": "include/cusparse.h",
    "nvidia-cusparselt-cu13": "include/cusparseLt.h",
}
_FLAGS = [
    *("-std=gnu2x", "-D_GNU_SOURCE", "-O2", "-g", "-flto=auto", "-fPIC", "-Wall"),
    *(
        "-frounding-math",
        "-fno-strict-aliasing",
        "-ffp-contract=off",
        "-Wno-deprecated-declarations",
    ),
    "-Werror=missing-prototypes",  # So each function has the signature that NVIDIA's header gives.
    *(f"-Wl,--version-script={SOURCES / 'exports.map'}", "-Wl,-Bsymbolic", "-Wl,--no-undefined"),
]


def build():
    """The folder of the libraries, which are compiled if the cache lacks them."""
    files = sorted(path for path in SOURCES.rglob("*") if path.suffix in (".c", ".h", ".map"))
    key = hashlib.sha256(b"".join(path.read_bytes() for path in [*files, Path(__file__)]))
    key.update(repr([platform.machine(), *map(metadata.version, _HEADERS)]).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sparse-opt-emulator")
    folder = cache.resolve() / key.hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            built = Path(scratch, "built")
            built.mkdir()
            _compile([path for path in files if path.suffix == ".c"], built)
            with contextlib.suppress(OSError):  # Another process was quicker.
                built.rename(folder)
    return folder


def environment(folder):
    """The variables that make a new process use the libraries in `folder`.

    They are preloaded because cuda-pathfinder prefers NVIDIA's wheels to the library path.
    """
    added = {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": ":".join([DRIVER, *SPARSE_LIBRARIES])}
    return {
        name: ":".join(filter(None, [value, os.environ.get(name)])) for name, value in added.items()
    }


def _compile(sources, folder):
    def link(name, *arguments):
        command = ["cc", "-shared", f"-Wl,-soname,{name}", "-o", folder / name, *arguments]
        subprocess.run(command, check=True)

    includes = [f"-isystem{_include_folder(*header)}" for header in _HEADERS.items()]
    link(DRIVER, *_FLAGS, *includes, *sources, "-lm", "-ldl", "-lpthread")
    for name in SPARSE_LIBRARIES:
        link(name, "-Wl,--no-as-needed", folder / DRIVER)


def _include_folder(package, header):
    path = next(file for file in metadata.files(package) if file.match(header)).locate()
    return path.parents[header.count("/") - 1]
