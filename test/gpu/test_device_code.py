"""Hand-written kernels: where threads stand, the memory that they have, and what they call."""

import numpy as np
import pytest
from gpu.launching import launch

pytestmark = pytest.mark.usefixtures("cuda")


def test_each_thread_computes_its_element():
    x, y = np.arange(96, dtype=np.float32), np.ones(96, np.float32)
    body = """
      %a = memref.load %x[%i] : $x
      %b = memref.load %y[%i] : $y
      %c = arith.addf %a, %b : f32
      memref.store %c, %y[%i] : $y"""
    launch(body, grid=3, block=32, x=x, y=y)
    np.testing.assert_array_equal(y, x + 1)
