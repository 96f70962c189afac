"""The kernels of the GPU benchmark: for each its operands, our call, and cuSPARSE's."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matrices import Matrix, dense

import sparse_opt
from sparse_opt.runtime.cuda import cusparse
from sparse_opt.runtime.cuda.devices import device
from sparse_opt.runtime.cuda.driver import DeviceError
from sparse_opt.runtime.cuda.libraries import SpMMAlgorithm, SpMVAlgorithm
from sparse_opt.runtime.cuda.matrices import F64, TRANSPOSED, Dense, Format, Indices, Sparse
from sparse_opt.runtime.cuda.products import Factor
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM
from sparse_opt.runtime.data.on_device import DeviceArray, DeviceTensor
from sparse_opt.runtime.device.session import Session

COLUMNS = 32
_SOFTMAX_GROUPS = 8, 32, 256

Call = Callable[[], Any]
Fastest = Callable[[list[Call]], Call]
"""Chooses among ways to do the same."""


class Case(NamedTuple):
    name: str
    operands: Callable[[Matrix], tuple[Any, ...]]
    ours: Callable[..., Any]
    text: Callable[..., str]
    """Our program for those operands."""
    peer: Callable[..., Call]
    """From `Fastest` and the operands on the device. All that can be is prepared beforehand."""
    aim: float = 1.0


def _einsum(subscripts: str, format: str = "dense") -> tuple[Callable[..., Any], ...]:
    call = partial(sparse_opt.einsum, subscripts, format=format, device="cuda")
    return call, partial(sparse_opt.einsum_ir, subscripts, format=format)


@sparse_opt.jit(device="cuda")
def attention(mask, queries, keys, values):
    """The softmax of each row of scores, over the entries of the mask, weighs the values."""
    weights = mask * np.exp(queries @ keys.T / COLUMNS)
    total = weights.sum(axis=1)
    return (weights @ values) / np.where(total > 0, total, 1)[:, None]


def _empty(shape: tuple[int, ...], dtype: type = np.float64) -> DeviceArray:
    with Session(()) as session:
        return session.keep(session.empty(shape, np.dtype(dtype)))


def _dense(array: DeviceArray) -> Dense:
    return Dense(array.address, array.shape, F64)


def _csr(tensor: DeviceTensor) -> Sparse:
    *indices, values = (array.address for array in tensor.arrays)
    outer, inner = (Indices(address, 4) for address in indices)
    return Sparse(Format.CSR, *tensor.shape, tensor.nnz, outer, inner, values, F64)


def _analysed(kind: Any, *operands: Any, **settings: Any) -> Call:
    product = kind(device(), DEFAULT_STREAM, *operands, adds=False, **settings)
    product.analyse()
    return product.run


def _by_each_algorithm(kind: Any, algorithms: Any, *operands: Any) -> list[Call]:
    """But for those that refuse these operands, or lack the room."""
    runs = []
    for algorithm in algorithms:
        try:
            run = _analysed(kind, *operands, algorithm=algorithm)
            run()
        except (DeviceError, MemoryError):
            if not algorithm:  # The default.
                raise
        else:
            runs.append(run)
    return runs


def _in_turn(steps: list[Call], result: Any) -> Any:
    for step in steps:
        step()
    return result


def _spmv(fastest: Fastest, a: DeviceTensor, x: DeviceArray) -> Call:
    y = _empty(a.shape[:1])
    runs = _by_each_algorithm(cusparse.SpMV, SpMVAlgorithm, Factor(_csr(a)), _dense(x), _dense(y))
    return partial(_in_turn, [fastest(runs)], y)


def _spmm(fastest: Fastest, a: DeviceTensor, b: DeviceArray) -> Call:
    c = _empty((a.shape[0], b.shape[1]))
    operands = Factor(_csr(a)), Factor(_dense(b)), _dense(c)
    runs = _by_each_algorithm(cusparse.SpMM, SpMMAlgorithm, *operands)
    return partial(_in_turn, [fastest(runs)], c)


def _sddmm(_: Fastest, mask: DeviceTensor, u: DeviceArray, v: DeviceArray) -> Call:
    """It has one algorithm, and does not multiply by the values of the mask, which are ones."""
    c = sparse_opt.to_device(mask)
    run = _analysed(cusparse.SDDMM, Factor(_dense(u)), Factor(_dense(v), TRANSPOSED), _csr(c))
    return partial(_in_turn, [run], c)


def _spgemm(_: Fastest, a: DeviceTensor, b: DeviceTensor) -> Call:
    """Its workspaces depend on its first steps, so they come from the pool, as ours do."""

    def multiply() -> DeviceTensor:
        shape, factors = (a.shape[0], b.shape[1]), (Factor(_csr(a)), Factor(_csr(b)))
        like = _csr(a)._replace(cols=b.shape[1])
        with closing(cusparse.SpGEMM(device(), DEFAULT_STREAM, *factors, like)) as product:
            lengths = (shape[0] + 1, np.int32), (product.nnz, np.int32), (product.nnz, np.float64)
            arrays = [_empty((length,), dtype) for length, dtype in lengths]
            c = DeviceTensor(shape, a.encoding, arrays, is_sealed=True)
            product.copy_to(_csr(c))
        return c

    return multiply


def _softmax(group: int) -> sparse_opt.Kernel:
    """In place, with a group of threads for each row. cuSPARSE has none.

    As in `attention`, the scores are small enough to need no shift by their maximum.
    """
    row = "scf.parallel (%p) = (%start) to (%end) step (%one)"
    score = "%score = memref.load %values[%p] : memref<?xf64>"
    text = f"""
    func.func @softmax(%positions: memref<?xi32>, %values: memref<?xf64>, %rows: index) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %nothing = arith.constant 0.0 : f64
      %scale = arith.constant {1 / COLUMNS} : f64
      scf.parallel (%i) = (%zero) to (%rows) step (%one) {{
        %next = arith.addi %i, %one : index
        %first = memref.load %positions[%i] : memref<?xi32>
        %last = memref.load %positions[%next] : memref<?xi32>
        %start = arith.index_castui %first : i32 to index
        %end = arith.index_castui %last : i32 to index
        %total = {row} init (%nothing) -> f64 {{
          {score}
          %scaled = arith.mulf %score, %scale : f64
          %weight = math.exp %scaled : f64
          memref.store %weight, %values[%p] : memref<?xf64>
          scf.reduce(%weight : f64) {{
          ^bb0(%a: f64, %b: f64):
            %c = arith.addf %a, %b : f64
            scf.reduce.return %c : f64
          }}
        }}
        {row} {{
          {score}
          %share = arith.divf %score, %total : f64
          memref.store %share, %values[%p] : memref<?xf64>
        }}
        scf.reduce
      }} {{sparse_opt.group = {group}}}
      return
    }}"""
    return sparse_opt.compile(text, device="cuda")


def _attention(fastest: Fastest, mask: DeviceTensor, *matrices: DeviceArray) -> Call:
    queries, keys, values = matrices
    score = _sddmm(fastest, mask, queries, keys)
    weights = score()
    arguments = weights.arrays[0], weights.values, mask.shape[0]
    softmax = fastest(
        [partial(_softmax(group), *arguments, out=weights.values) for group in _SOFTMAX_GROUPS]
    )
    weigh = _spmm(fastest, weights, values)
    return partial(_in_turn, [score, softmax, weigh], weigh())


def _masked(a: Matrix) -> tuple[Any, ...]:
    mask = Matrix((np.ones(a.nnz), a.indices, a.indptr), shape=a.shape)
    return mask, dense(a.shape[0], COLUMNS), dense(a.shape[1], COLUMNS)[::-1] - 0.25


CASES = [
    Case("SpMV", lambda a: (a, dense(a.shape[1])), *_einsum("ij,j->i"), _spmv),
    Case("SpMM", lambda a: (a, dense(a.shape[1], COLUMNS)), *_einsum("ij,jk->ik"), _spmm),
    Case("SDDMM", _masked, *_einsum("ij,ik,jk->ij", "csr"), _sddmm),
    Case("SpGEMM", lambda a: (a, a), *_einsum("ij,jk->ik", "csr"), _spgemm),
    Case(
        "attention",
        lambda a: (*_masked(a), dense(a.shape[1], COLUMNS) + 1),
        attention,
        attention.ir,
        _attention,
        aim=2.0,
    ),
]
