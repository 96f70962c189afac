"""The tests here run on the machine's card if it has one, and else on the emulator."""

import contextlib
import functools
import gc
import os
import subprocess
import sys
from unittest import mock

import pytest
from gpu import ptxas
from gpu.emulator import libraries, probes

# In a process of its own, since a driver without a card would keep the emulator from loading.
_FIND_CARD = """
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
assert not hasattr(driver, "emulator_reset") and driver.cuInit(0) == 0
"""


@functools.cache
def _has_card():
    return subprocess.run([sys.executable, "-c", _FIND_CARD], capture_output=True).returncode == 0


@functools.cache
def _emulator():
    return probes.Emulator(libraries.build())


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Loads the emulator before any test can load NVIDIA's libraries of the same names."""
    needs_gpu = any("cuda" in getattr(item, "fixturenames", ()) for item in items)
    if needs_gpu and sys.platform == "linux" and not _has_card():
        # A failure is reported by each test that needs the emulator.
        with contextlib.suppress(Exception):
            _emulator()


def pytest_terminal_summary(terminalreporter):
    if _has_card.cache_info().currsize:
        terminalreporter.write_line(f"GPU: {'a card' if _has_card() else 'the emulator'}")


@pytest.fixture
def cuda(tmp_path_factory):
    """A GPU for this process and those that it starts.

    On the emulator, a leak fails the test, and so does any PTX that NVIDIA's assembler refuses.
    """
    if sys.platform != "linux":
        pytest.skip("NVIDIA's packages and the emulator need Linux")
    if _has_card():
        yield
        return
    emulator, loaded = _emulator(), tmp_path_factory.mktemp("ptx")
    with mock.patch.dict(os.environ, libraries.environment(emulator.folder)):
        os.environ["CUDA_EMULATOR_MODULES"] = str(loaded)
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        emulator.reset()
        before = emulator.live()
        yield
        if _leaks(emulator, before):
            gc.collect()
        faults = [] if emulator.finish() else emulator.errors()
        leaks, misuses = _leaks(emulator, before), emulator.misuses()
    emulator.reset()
    assert not leaks, f"the test leaves these on the device: {leaks}"
    assert not misuses, f"the test misuses the driver: {misuses}"
    assert not faults, f"work that nobody waited for fails: {faults}"
    for file in loaded.iterdir():
        ptxas.check(file.read_text())
        file.unlink()


@pytest.fixture
def emulator(cuda):
    """The probes of emulator/probes.py."""
    if _has_card():
        pytest.skip("it needs the emulator, and this machine has a card")
    return _emulator()


def _leaks(emulator, before):
    live = emulator.live()
    return {
        kind: live[kind] - before[kind] for kind in probes.TRANSIENT if live[kind] > before[kind]
    }
