"""From LLVM IR to an object file, and from that to code in memory."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from sparse_opt.forks import delaying_forks
from sparse_opt.ir import error
from sparse_opt.runtime.native import backend, backend_process

_lock = threading.RLock()
_library_numbers = itertools.count()


class ObjectFile(NamedTuple):
    image: bytes
    imports: tuple[str, ...]
    """The symbols that its LLVM IR uses but does not define."""


@contextmanager
def exclusively() -> Iterator[None]:
    """For compiling and linking, which one thread does at a time, and none during a fork."""
    with delaying_forks(), _lock:
        yield


@cache
def host_description() -> str:
    """All that an object file depends on, other than its source."""
    return " ".join([llvmlite.__version__, llvm.get_process_triple(), *backend.processor()])


def compile_object(modules: Sequence[str], *, level: int, **settings: Any) -> ObjectFile:
    """Links and optimises `modules`, with the `settings` of `backend.build`.

    llvmlite's LLVM checks its assertions, and some valid programs fail one, most often in a
    vectorizer. Those are compiled again with less ambition.
    """
    for effort, vectorizes in dict.fromkeys([(level, level >= 2), (level, False), (0, False)]):
        try:
            built = backend_process.build(
                modules=modules, level=effort, vectorizes=vectorizes, **settings
            )
        except backend_process.CrashError as crash:
            last_words = str(crash)
            continue
        if isinstance(built, str):
            raise error(f"LLVM refuses the lowered program: {built}")
        return ObjectFile(*built)
    raise error(f"LLVM cannot compile the program for this processor: {last_words}")


@cache
def _session() -> Any:
    return llvm.create_lljit_compiler(backend.target_machine(0), use_jit_link=True)


class Library:
    """An object file in memory, for as long as this lives."""

    def __init__(
        self, image: bytes, exports: Iterable[str], imports: Mapping[str, int] | None = None
    ) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
        for name, address in (imports or {}).items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        try:
            self._tracker = builder.link(_session(), f"library{next(_library_numbers)}")
        except RuntimeError as problem:
            raise error(f"cannot link the program: {problem}") from None
        weakref.finalize(self, _unload, self._tracker).atexit = False

    def address(self, name: str) -> int:
        return int(self._tracker[name])


def _unload(tracker: Any) -> None:
    with delaying_forks():
        tracker.close()
