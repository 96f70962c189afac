import sys

import pytest

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture
def context(cuda):
    """Tests that do not ask for `emulator` too hold on a card, which checks the emulator."""
    from .kernels import primary_context  # noqa: PLC0415

    with primary_context():
        yield
