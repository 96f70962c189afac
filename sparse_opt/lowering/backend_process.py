"""Runs LLVM in a process of its own, where a failed assertion or a leak harms nobody.

The process starts with the first program that is not in the cache, and serves those that follow.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from typing import Any

import llvmlite

from sparse_opt.forks import delaying_forks
from sparse_opt.lowering import backend

_SCRIPT = "import runpy, sys; sys.path += sys.argv[2:]; runpy.run_path(sys.argv[1], {}, '__main__')"
# llvmlite never frees the passes of a run.
_MOST_REQUESTS = 100
_FATAL = b"LLVM ERROR"


class CrashError(Exception):
    """Its text is LLVM's fatal error, or else the last thing that it said."""


class _Process:
    def __init__(self) -> None:
        packages = os.path.dirname(llvmlite.__path__[0])
        self._child = subprocess.Popen(
            [sys.executable, "-S", "-P", "-c", _SCRIPT, backend.__file__, packages],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for its parent to deal with.
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._answers = self._child.stdin, self._child.stdout
        self._served = 0

    def is_spent(self) -> bool:
        return self._served >= _MOST_REQUESTS or self._child.poll() is not None

    def has_started(self) -> bool:
        return self._served > 0 or backend.READY in self._answers

    def ask(self, request: dict[str, Any]) -> Any:
        self._served += 1
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(request, self._requests)
            self._requests.flush()
        said = b""
        for line in self._answers:
            if line == backend.ANSWER:
                return pickle.load(self._answers)
            said = said if said.startswith(_FATAL) else line.strip() or said
        raise CrashError(said.decode(errors="replace") or f"status {self._child.wait()}")

    def close(self) -> None:
        """After a fork, this leaves the parent's process alone: Popen finds that it is no child."""
        self._child.kill()
        self._child.wait()
        self._answers.close()
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()


_process: _Process | None = None
_turns = threading.Lock()


def start() -> None:
    """Returns at once, so that the process gets ready while its first request is being written."""
    global _process
    if _process and _process.is_spent():
        _stop()
    # The executable of an application that embeds Python might do anything with these arguments.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    if _process is None and is_python:
        with contextlib.suppress(OSError):
            _process = _Process()


def build(**request: Any) -> Any:
    """As `backend.run`, which runs here if no process can be started."""
    with delaying_forks(), _turns:
        return _build(request)


def _build(request: dict[str, Any]) -> Any:
    start()
    try:
        if _process and _process.has_started():
            return _process.ask(request)
    except BaseException:
        _stop()
        raise
    _stop()
    return backend.run(**request)


@atexit.register
def _stop() -> None:
    global _process
    process, _process = _process, None
    if process:
        process.close()


os.register_at_fork(after_in_child=_stop)
