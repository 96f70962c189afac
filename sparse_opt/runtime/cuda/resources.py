"""What the driver has made for us, and that frees itself."""

from __future__ import annotations

from operator import attrgetter

from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.ledger import Ledger, Step


class Resource(Ledger):
    """It is made and used with its device's context current. Any thread may close or collect it."""

    # A method would run bytecode, where a Ctrl-C would be swallowed, and the resource lost.
    __del__ = property(attrgetter("close"))

    def __init__(self, device: Device) -> None:
        Ledger.__init__(self)
        self.device = device

    def _try(self, step: Step, *undo: Step) -> int:
        return self.attempt(step, [self.device.push, *undo, self.device.pop])

    def _make(self, subject: str, step: Step, *undo: Step) -> None:
        if status := self._try(step, *undo):
            raise driver.failure(status, subject)
