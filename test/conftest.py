"""Settings for all pytest tests. The shared helpers are in support.py."""

import sys

import llvm
import pytest
from hypothesis import HealthCheck, settings

from sparse_opt.ir import registry
from sparse_opt.limits import allow_deep_nesting

pytest.register_assert_rewrite("support")
allow_deep_nesting()

# Seeded and untimed, so that a run depends on nothing but the code.
_STEADY = {"database": None, "deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("default", derandomize=True, max_examples=100, **_STEADY)
settings.register_profile("long", max_examples=5000, **_STEADY)
settings.load_profile("default")


@pytest.fixture
def forgetting_dialects():
    """Drops the dialects that a test defines or loads."""
    yield
    registry.ADDED.clear()
    for table in registry.OPS, registry.TYPES, registry.ATTRIBUTES:
        for name in [name for name in table if name.partition(".")[0] not in registry.DIALECTS]:
            module = table.pop(name).__module__
            if module.startswith("sparse_opt_plugin"):
                sys.modules.pop(module, None)


def pytest_report_header():
    return f"LLVM 22: {llvm.BIN or 'not found, so the comparisons with it are skipped'}"
