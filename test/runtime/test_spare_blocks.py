"""Large results that have been collected give their memory to later ones, within bounds."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from allocations import allocated_bytes

import sparse_opt

pytest.importorskip("llvmlite")

MIB = 1 << 20
FILL = """
func.func @f(%bytes: index, %value: i8) -> tensor<?xi8> {
  %empty = tensor.empty(%bytes) : tensor<?xi8>
  %0 = linalg.fill ins(%value : i8) outs(%empty : tensor<?xi8>) -> tensor<?xi8>
  return %0 : tensor<?xi8>
}
"""


@pytest.fixture
def fill():
    return sparse_opt.compile(FILL, threads=1)


def test_a_collected_result_stays_mapped_for_the_next(fill):
    address = fill(40 * MIB, 1).ctypes.data
    occupant = np.empty(40 * MIB, np.int8)  # It would get the place of a block that was unmapped.
    assert fill(40 * MIB, 2).ctypes.data == address != occupant.ctypes.data


def test_a_live_result_is_not_given_out_again(fill):
    view = fill(2 * MIB, 1)[MIB:]
    assert (fill(2 * MIB, 2) == 2).all()
    assert (view == 1).all()


def test_spares_of_other_sizes_do_not_add_up(fill):
    fill(33 * MIB, 1)
    before = allocated_bytes()
    for size in range(34, 41):
        fill(size * MIB, 1)
    assert allocated_bytes() - before < 30 * MIB


def test_no_more_than_256_mib_is_kept(fill):
    before = allocated_bytes()
    results = [fill(100 * MIB, 1) for _ in range(4)]
    results.clear()
    assert allocated_bytes() - before < 256 * MIB


def test_threads_never_share_a_block(fill):
    def is_intact(value):
        return (fill(MIB + value % 3 * MIB, value) == value).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_intact, list(range(100)) * 3))
