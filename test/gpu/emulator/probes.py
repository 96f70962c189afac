"""What a test can ask of the emulator in its own process, and what it can make it do."""

import ctypes
import os
from collections import Counter
from typing import NamedTuple

from .libraries import DRIVER, SPARSE_LIBRARIES

# In the order of `Kind` in emulator.h. Those that a process may keep for its next call come last.
TRANSIENT = ("allocations", "registrations", "streams", "events", "descriptors")
KINDS = (*TRANSIENT, "handles", "pools", "modules", "contexts")
OUT_OF_MEMORY = 2


class Launch(NamedTuple):
    name: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    stream: int


class Emulator:
    """The records go back to the start of the test, or to `clear()`."""

    def __init__(self, folder):
        self.folder = folder
        self._library = ctypes.CDLL(str(folder / DRIVER))
        self._library.emulator_journal.restype = ctypes.c_char_p
        self._library.emulator_live.restype = ctypes.c_int64
        for name in SPARSE_LIBRARIES:
            ctypes.CDLL(str(folder / name))

    def live(self):
        """How many there are of each of `KINDS`."""
        return {kind: self._library.emulator_live(i) for i, kind in enumerate(KINDS)}

    def calls(self):
        """The names of the driver's and the libraries' functions, as they were called."""
        return self._records("call")

    def allocations(self):
        """The size of each one that was made."""
        return [int(size) for size in self._records("allocate")]

    def copied(self):
        """Bytes by `host_to_device`, `device_to_host`, `device_to_device` and `host_to_host`."""
        totals = Counter()
        for direction, size in map(str.split, self._records("copy")):
            totals[direction] += int(size)
        return totals

    def launches(self):
        launches = []
        for name, *words in map(str.split, self._records("launch")):
            numbers = tuple(map(int, words))
            launches.append(Launch(name, numbers[:3], numbers[3:6], *numbers[6:]))
        return launches

    def errors(self):
        """Why calls were refused and launches failed."""
        return self._records("error")

    def misuses(self):
        """Double frees and uses of stale handles. Any that is not cleared fails the test."""
        return self._records("misuse")

    def clear(self):
        self._library.emulator_clear_journal()

    def configure(self, **settings):
        """Sets, for the rest of the test and the processes that it starts:

        devices: how many cards there are, 0 to 4.
        memory: their bytes.
        capability: as 80 for sm_80.
        driver: its version, as 12040.
        pools: whether memory can be allocated in stream order.
        seed: of the order of threads.
        branches: how many a launch may take before it times out.
        races: whether a race between threads fails the launch.
        """
        self._configure(" ".join(f"{name}={int(value)}" for name, value in settings.items()))

    def fail(self, function, nth=1, status=OUT_OF_MEMORY):
        """Makes the nth call from now on of `function`, or of any for "*", return `status`."""
        self._configure(f"fail={function}:{nth}:{int(status)}")

    def finish(self):
        """Does the work that is still queued. Whether that went without a new fault."""
        return self._library.emulator_finish() == 0

    def reset(self):
        """Drops the records and a sticky error, and reads the settings anew."""
        self._library.emulator_reset()

    def _configure(self, words):
        self._library.emulator_configure(words.encode())
        os.environ["CUDA_EMULATOR"] = f"{os.environ.get('CUDA_EMULATOR', '')} {words}"

    def _records(self, kind):
        lines = self._library.emulator_journal().decode(errors="replace").splitlines()
        return [line.removeprefix(f"{kind} ") for line in lines if line.startswith(f"{kind} ")]
