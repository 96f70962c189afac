"""A padded level holds the same arrays, whether NumPy, a kernel or the interpreter fills it."""

import numpy as np
import pytest

import sparse_opt
from sparse_opt.interpreter import ProgramError, interpret

GROUPS = "(i, j) -> (i : dense, j : structured[2, 4])"
FILL = sparse_opt.einsum_ir("ij->ij", "dense", format=GROUPS)


def test_zeros_take_the_first_free_coordinates():
    dense = np.array([[0, 0, 0, 1.0], [0, 0, 0, 0], [2, 0, 0, 0], [0, 3, 4, 0]])
    coordinates, values = [0, 3, 0, 1, 0, 1, 1, 2], [0, 1, 0, 0, 2, 0, 3, 4]
    for tensor in sparse_opt.SparseTensor(dense, GROUPS), sparse_opt.compile(FILL)(dense):
        assert [array.tolist() for array in tensor.arrays] == [coordinates, values]
    (entries,) = interpret(sparse_opt.parse(FILL), "einsum", [dense]).results
    assert (entries.coordinates[:, 1].tolist(), entries.values.tolist()) == (coordinates, values)


def test_a_level_shorter_than_its_groups_is_refused():
    column = np.ones((3, 1))
    with pytest.raises(ValueError, match="too short"):
        sparse_opt.SparseTensor(column, GROUPS)
    with pytest.raises(sparse_opt.SparseOptError, match="too short"):
        sparse_opt.compile(FILL)(column)
    with pytest.raises(ProgramError, match="too short"):
        interpret(sparse_opt.parse(FILL), "einsum", [column])
