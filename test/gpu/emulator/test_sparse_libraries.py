"""The stand-in for cuSPARSE holds its callers to the rules. test/gpu checks its results."""

import contextlib
import ctypes
from ctypes import byref, c_double, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from cuda.bindings import driver as cu
from cuda.pathfinder import load_nvidia_dynamic_lib

from .kernels import DriverError, ok, on_device

pytestmark = pytest.mark.usefixtures("emulator", "context")

F32, F64, I32, I64 = 0, 1, 2, 3
INVALID_VALUE, NOT_SUPPORTED = 3, 10
ONE, ZERO = byref(c_double(1)), byref(c_double(0))


class Cusparse(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.library = ctypes.CDLL(load_nvidia_dynamic_lib("cusparse").abs_path)
        self.handle = self.make("Create", "Destroy")

    def call(self, name, *arguments):
        wide = [c_int64(value) if isinstance(value, int) else value for value in arguments]
        return getattr(self.library, f"cusparse{name}")(*wide)

    def make(self, create, destroy, *arguments):
        made = c_void_p()
        assert self.call(create, byref(made), *arguments) == 0
        self.callback(self.call, destroy, made)
        return made

    def matrix(self, offsets=(0, 2, 3), columns=(0, 1, 1)):
        arrays = np.int32(offsets), np.int32(columns), np.float64([1, 2, 3])
        addresses = self.enter_context(on_device(*arrays))
        return self.make("CreateCsr", "DestroySpMat", 2, 2, 3, *addresses, I32, I32, 0, F64)

    def spmv(self, matrix, x, y, compute=F64, lacking=0):
        vectors = [self.make("CreateDnVec", "DestroyDnVec", 2, v, F64) for v in (x, y)]
        arguments = self.handle, 0, ONE, matrix, vectors[0], ZERO, vectors[1], compute, 0
        size = c_size_t()
        if status := self.call("SpMV_bufferSize", *arguments, byref(size)):
            return status
        (workspace,) = self.enter_context(on_device(np.zeros(size.value - lacking, np.int8)))
        return self.call("SpMV", *arguments, workspace)


def test_a_product_is_queued():
    y = np.full(2, np.nan)
    with Cusparse() as cusparse, on_device(np.float64([10, 100])) as (x,):
        ok(cu.cuMemHostRegister(y.ctypes.data, y.nbytes, 0))
        assert cusparse.spmv(cusparse.matrix(), x, y.ctypes.data) == 0
        assert np.isnan(y).all()
        ok(cu.cuCtxSynchronize())
        ok(cu.cuMemHostUnregister(y.ctypes.data))
    assert y.tolist() == [210, 300]


@pytest.mark.parametrize(
    ("pattern", "lacking", "message"),
    [
        ({}, 1, "the library needs 80 aligned bytes"),
        ({"columns": (0, 2, 1)}, 0, "entry 1 lies outside"),
        ({"offsets": (0, 1, 2)}, 0, "do not run from 0 to 3"),
    ],
)
def test_faults(emulator, pattern, lacking, message):
    with pytest.raises(DriverError, match="ILLEGAL_ADDRESS"), Cusparse() as cusparse:
        vectors = cusparse.enter_context(on_device(np.ones(2), np.ones(2)))
        assert cusparse.spmv(cusparse.matrix(**pattern), *vectors, lacking=lacking) == 0
    assert message in emulator.errors()[0]


def test_mixed_types_are_refused():
    with Cusparse() as cusparse, on_device(np.ones(2), np.ones(2)) as vectors:
        assert cusparse.spmv(cusparse.matrix(), *vectors, compute=F32) == NOT_SUPPORTED
        mixed = byref(c_void_p()), 2, 2, 0, None, None, None, I32, I64, 0, F64
        assert cusparse.call("CreateCsr", *mixed) == NOT_SUPPORTED


def test_no_step_of_spgemm_can_be_left_out():
    with Cusparse() as cusparse:
        a, c = cusparse.matrix(), cusparse.matrix()
        work = cusparse.make("SpGEMM_createDescr", "SpGEMM_destroyDescr")
        arguments = cusparse.handle, 0, 0, ONE, a, a, ZERO, c, F64, 0, work
        assert cusparse.call("SpGEMM_workEstimation", *arguments, byref(c_size_t()), None) == 0
        assert cusparse.call("SpGEMM_compute", *arguments, byref(c_size_t()), None) == INVALID_VALUE
        assert cusparse.call("SpGEMM_copy", *arguments) == INVALID_VALUE
