"""Prefix sums for the grid, whose loops the CPU runs too."""

from functools import cache

import numpy as np
import pytest

import sparse_opt
from sparse_opt.dialects import func, memref
from sparse_opt.ir import Builder, before
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.scan import exclusive_scan


@cache
def scan_of(element):
    module = sparse_opt.parse(f"""
      func.func @main(%a: memref<?x{element}>) -> (index, memref<?x{element}>) {{
        %stub = arith.constant 0 : index
        return %stub, %a : index, memref<?x{element}>
      }}""")
    (function,) = module.regions[0].entry
    (array,), (_, end) = function.body.entry.arguments, function.body.entry
    b = Builder(before(end))
    total = exclusive_scan(b, array, plus(b, memref.dim(b, array, 0), -1), closed=True)
    func.return_(b, [total, array])
    end.erase()
    return sparse_opt.compile(module)


@pytest.mark.parametrize("size", [0, 1, 2, 7, 8, 1791, 1792, 1793, 50_000, 1792 * 1024 + 1])
def test_each_number_becomes_the_sum_of_those_before_it(size):
    counts = np.random.default_rng(size).integers(0, 1 << 33, size + 1)
    expected = np.concatenate([[0], counts[:-1].cumsum()])
    total, sums = scan_of("index")(counts)
    assert total == expected[-1]
    assert np.array_equal(sums, expected)


def test_the_total_does_not_wrap_with_the_elements():
    assert scan_of("i8")(np.full(5001, -1, np.int8))[0] == 5000 * 255
