"""From LLVM IR to an object file, and from that to code in memory."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from sparse_opt.forks import delaying_forks
from sparse_opt.ir import error
from sparse_opt.lowering import backend, backend_process

_lock = threading.RLock()
_library_numbers = itertools.count()
# llvmlite frees a library's symbol table only with its session, which goes with its last library.
_LIBRARIES_PER_SESSION = 16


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


class _Session:
    def __init__(self) -> None:
        with backend.target_machine(0) as machine:
            self.linker = llvm.create_lljit_compiler(machine, use_jit_link=True)
        weakref.finalize(self, _close, self.linker).atexit = False


@lru_cache(1)
def _session(number: int) -> _Session:
    return _Session()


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
        number = next(_library_numbers)
        session = _session(number // _LIBRARIES_PER_SESSION)
        try:
            self._tracker = builder.link(session.linker, f"library{number}")
        except RuntimeError as problem:
            raise error(f"cannot link the program: {problem}") from None
        weakref.finalize(self, _close, self._tracker, session).atexit = False

    def address(self, name: str) -> int:
        return int(self._tracker[name])


def _close(resource: Any, owner: _Session | None = None) -> None:
    """The `owner` is given so that it lives until then."""
    with delaying_forks():
        resource.close()
