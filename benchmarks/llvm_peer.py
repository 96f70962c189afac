"""LLVM 22's sparsifier as a peer, compiled ahead of time for this processor and exact shapes."""

from __future__ import annotations

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cases import Case
from racing import Contender, UnavailableError
from scipy import sparse

_VECTOR_LENGTHS = (0, 4, 8, 16)
_BUILD = Path(__file__).resolve().parent.parent / "build" / "benchmarks"
_CSR_ARRAYS = (ctypes.c_int32, ctypes.c_int32, ctypes.c_double)
_VECTOR_WORDS = 5

_libc = ctypes.CDLL(None)
_libc.free.argtypes = [ctypes.c_void_p]


def variants(case: Case, operands: Sequence[Any], threads: int) -> Iterator[Contender]:
    """One for each vector length that gives other code."""
    program = case.program
    is_dense = program.formats[-1] == "dense"
    if threads > 1 and not is_dense:
        raise UnavailableError("on two threads only, since it builds sparse results serially")
    shapes = zip(program.terms, (operand.shape for operand in operands), strict=False)
    sizes = {i: size for term, shape in shapes for i, size in zip(term, shape, strict=True)}
    shape = tuple(sizes[i] for i in program.terms[-1])
    libraries: dict[Path, int] = {}
    for vl in _VECTOR_LENGTHS:
        libraries.setdefault(_build(_lower(program.text(sizes), vl, threads)), vl)
    for library, vl in libraries.items():
        kernel = _Kernel(library, operands, shape)
        call, read = (kernel.dense, np.asarray) if is_dense else (kernel.sparse, _Csr.read)
        yield Contender("LLVM", threads, call, read, kernel.restore, f"vl={vl}")


def _tool(name: str) -> str:
    folder = os.environ.get("SPARSE_OPT_LLVM")
    path = shutil.which(f"{name}-22", path=folder) or (folder and shutil.which(name, path=folder))
    if not path:
        raise UnavailableError(f"{name}-22 is missing; install mlir-22-tools and llvm-22")
    return path


def _run(*command: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    except FileNotFoundError:
        raise UnavailableError(f"{command[0]} is missing") from None
    except subprocess.CalledProcessError as failure:
        reason = failure.stderr.partition("\n")[0][:200]
        raise UnavailableError(f"{Path(command[0]).name} fails: {reason}") from None


def _lower(text: str, vl: int, threads: int) -> str:
    mlir_opt = _tool("mlir-opt")
    options = f"enable-runtime-library=false vl={vl} reassociate-fp-reductions"
    flags = ["--sparse-assembler=direct-out=true", f"--sparsifier={options}"]
    if threads > 1:
        flags[1] += " parallelization-strategy=dense-outer-loop"
        dump = _run(mlir_opt, *flags, "--dump-pass-pipeline").stderr.partition("\n")[2]
        openmp = r"convert-scf-to-openmp,canonicalize,\g<0>"
        pipeline = re.sub(r"func\.func\(\s*convert-scf-to-cf", openmp, dump)
        # The dump of this pass omits enable-runtime-library, which is off by default there.
        flags = [f"--pass-pipeline={' '.join(pipeline.split())}"]
    return _run(mlir_opt, *flags, stdin=text).stdout


def _build(lowered: str) -> Path:
    library = _BUILD / f"{hashlib.sha256(lowered.encode()).hexdigest()[:20]}.so"
    if not library.exists():
        _BUILD.mkdir(parents=True, exist_ok=True)
        code, llc = library.with_suffix(".o"), _tool("llc")
        triple = _run(_tool("llvm-config"), "--host-target").stdout.strip()
        target = "-O3", f"-mtriple={triple}", "-mcpu=native"
        ir = _run(_tool("mlir-translate"), "--mlir-to-llvmir", stdin=lowered).stdout
        ir = _run(_tool("opt"), *target, "-S", stdin=ir).stdout
        _run(llc, *target, "-relocation-model=pic", "-filetype=obj", "-o", code, stdin=ir)
        folder = Path(llc).resolve().parent.parent / "lib"
        openmp = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lomp"] if "__kmpc" in ir else []
        _run("cc", "-shared", code, "-o", library, *openmp)
    return library


def _arrays(operand: Any) -> list[np.ndarray]:
    if isinstance(operand, np.ndarray):
        return [operand]
    if not sparse.issparse(operand):
        return list(operand.arrays)
    if operand.format == "coo":
        return [np.array([0, operand.nnz], np.int32), np.stack(operand.coords, 1), operand.data]
    return [operand.indptr, operand.indices, operand.data.ravel()]


def _descriptor(array: np.ndarray) -> ctypes.Array[ctypes.c_int64]:
    """It has no allocated pointer, since LLVM may free an argument."""
    strides = (stride // array.itemsize for stride in array.strides)
    words = (0, array.ctypes.data, 0, *array.shape, *strides)
    return (ctypes.c_int64 * len(words))(*words)


class _Kernel:
    def __init__(self, library: Path, operands: Sequence[Any], shape: tuple[int, ...]) -> None:
        self._function = ctypes.CDLL(str(library))._mlir_ciface_kernel
        self._shape = shape
        self._originals = self._arrays = [a for operand in operands for a in _arrays(operand)]
        if getattr(operands[0], "format", "") == "coo":
            self._arrays = [array.copy() for array in self._originals]
        self._arguments = list(map(_descriptor, self._arrays))

    def restore(self) -> None:
        """LLVM may sort a COO argument in place."""
        if self._arrays is not self._originals:
            for array, original in zip(self._arrays, self._originals, strict=True):
                np.copyto(array, original)

    def dense(self) -> np.ndarray:
        out = np.zeros(self._shape)
        buffer = _descriptor(out)
        self._function(type(buffer)(), *self._arguments, buffer)
        return out

    def sparse(self) -> _Csr:
        result = _Csr(self._shape)
        self._function(result.words, *self._arguments)
        return result


class _Csr:
    """Owns the three buffers of a result."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.words = (ctypes.c_int64 * (len(_CSR_ARRAYS) * _VECTOR_WORDS))()

    def read(self) -> sparse.csr_array:
        addresses, sizes = self.words[1::_VECTOR_WORDS], self.words[3::_VECTOR_WORDS]
        arrays = [
            np.array((type * size).from_address(address))
            for type, address, size in zip(_CSR_ARRAYS, addresses, sizes, strict=True)
        ]
        return sparse.csr_array(tuple(reversed(arrays)), shape=self.shape)

    def __del__(self) -> None:
        for block in self.words[::_VECTOR_WORDS]:
            _libc.free(block)
