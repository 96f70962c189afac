"""Has `os.fork` wait for other threads that are importing or compiling.

The child would otherwise inherit their locks, held by threads that it does not have.
"""

# A fork calls the hooks in the reverse order of their registration. That of logging takes a lock
# which our imports need, so it must be called after ours.
import logging  # noqa: F401
import os
import threading
import weakref

_own = threading.local()
_locks: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_guard = threading.RLock()
"""Held to add to `_locks`, and throughout a fork."""
_taken: "list[threading.RLock]" = []


def delaying_forks() -> "threading.RLock":
    """A lock to hold meanwhile. Each thread has its own, so that none waits for another."""
    if not hasattr(_own, "lock"):
        with _guard:
            _own.lock = threading.RLock()
            _locks.add(_own.lock)
    lock: threading.RLock = _own.lock
    return lock


def _before_fork() -> None:
    _guard.acquire()
    for lock in list(_locks):
        lock.acquire()
        _taken.append(lock)


def _after_fork() -> None:
    while _taken:
        _taken.pop().release()
    _guard.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
