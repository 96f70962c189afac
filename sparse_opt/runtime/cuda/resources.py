"""What the driver has made for us, and that frees itself."""

from __future__ import annotations

import sys
from itertools import starmap
from operator import attrgetter
from typing import Any

from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.devices import Device


class Resource:
    """It is made and used with its device's context current. Any thread may collect it."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._outcomes: list[tuple[Any, ...]] = []

    def _try(self, function: driver.Function, *arguments: object) -> tuple[Any, ...]:
        """Calls what makes it. No bytecode runs until the outcome is kept, so Ctrl-C loses none."""
        self._outcomes.extend(starmap(function, (arguments,)))
        return self._outcomes[-1]

    def _make(self, function: driver.Function, *arguments: object) -> int:
        status, handle = self._try(function, *arguments)
        if status:
            raise driver.failure(status, function.__name__)
        return int(handle)

    def _destroy(self, *handle: Any) -> None:
        """It ignores failures: after a kernel's fault all calls fail, and that has been told."""
        raise NotImplementedError

    def close(self) -> None:
        """Frees it now, if that has not been done."""
        while self._outcomes:
            status, *handle = self._outcomes.pop()
            if not status:
                self._destroy(*handle)
        self._mark_closed()

    def _mark_closed(self) -> None:
        """Collecting it now runs no bytecode, where Python would swallow a Ctrl-C."""
        self.__dict__["_finalize"] = int

    def _mark_open(self) -> None:
        self.__dict__.pop("_finalize", None)

    __del__ = property(attrgetter("_finalize"))

    def _finalize(self, is_finalizing: Any = sys.is_finalizing) -> None:
        # The end of the process frees it all, and by then the modules may be gone.
        if is_finalizing() or not self.__dict__.get("_outcomes") or driver.is_forked():
            return
        try:
            with self.device:
                self.close()
        except driver.DeviceError:
            pass
