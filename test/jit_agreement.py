"""Holds a function under `jit` to the same function without it."""

import warnings

import numpy as np
import scipy.sparse as sp

import sparse_opt


def assert_same(got, want, tolerance=None):
    if isinstance(want, tuple | list):
        assert type(got) is type(want)
        for pair in zip(got, want, strict=True):
            assert_same(*pair, tolerance)
        return
    if sp.issparse(want):
        assert sp.issparse(got)
        assert isinstance(got, sp.spmatrix) == isinstance(want, sp.spmatrix)
        got, want = got.toarray(), want.toarray()
    assert type(got) is type(want)
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want)
    else:
        tolerance = tolerance or 1000 * np.finfo(want.dtype).eps
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def plainly(function, *arguments, **keywords):
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **keywords)


def assert_agrees(function, *arguments, **keywords):
    got = sparse_opt.jit(function, threads=1)(*arguments, **keywords)
    assert_same(got, plainly(function, *arguments, **keywords))
    return got
