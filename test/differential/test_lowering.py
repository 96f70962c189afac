"""Lowered programs print what they do through LLVM's lowering, as llvm ops and as LLVM IR."""

import sys
from pathlib import Path

import llvm
import pytest
from support import (
    ROOT,
    assert_same_as_llvm,
    mlir_opt,
    mlir_runner,
    needs_llvm,
    run_process,
    without_addresses,
)
from test_scalar_table import COMPLEX, Case, cases, program

import sparse_opt
from sparse_opt.dialects.arith.attributes import ROUNDING_MODES
from sparse_opt.lowering.llvm_ir import to_llvm_ir

pytestmark = needs_llvm

INPUTS = Path(__file__).parent / "inputs"
LLVM_LOWERING = [
    "--convert-vector-to-scf",
    "--expand-realloc",
    "--expand-strided-metadata",
    "--lower-affine",
    "--affine-expand-index-ops",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-complex-to-standard",
    "--convert-math-to-libm",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def lowered(text):
    module = sparse_opt.parse(text)
    sparse_opt.run_pipeline(module, "convert-to-llvm")
    return module


JIT = """
import ctypes, sys, llvmlite.binding as ll
ll.initialize_native_target(), ll.initialize_native_asmprinter()
for library in sys.argv[1].split(","):
    ll.load_library_permanently(library)
module = ll.parse_assembly(sys.stdin.read())
module.verify()
engine = ll.create_mcjit_compiler(module, ll.Target.from_default_triple().create_target_machine())
engine.finalize_object()
ctypes.CFUNCTYPE(None)(engine.get_function_address("main"))()
"""


def run_as_llvm_ir(module):
    pytest.importorskip("llvmlite")
    command = sys.executable, "-c", JIT, llvm.runner_libraries()
    return run_process(*command, stdin=to_llvm_ir(module)).checked()


@pytest.mark.parametrize("name", ["lowering_vectors.mlir", "lowering_buffers.mlir"])
def test_programs_print_alike(name):
    text = (INPUTS / name).read_text()
    by_llvm = mlir_opt(*LLVM_LOWERING, stdin=text).checked()
    expected = without_addresses(mlir_runner(by_llvm).checked())
    ours = lowered(text)
    assert without_addresses(mlir_runner(str(ours)).checked()) == expected
    assert without_addresses(run_as_llvm_ir(ours)) == expected
    read_back = sparse_opt.parse(by_llvm)
    assert str(read_back).strip() == by_llvm.strip()
    assert without_addresses(run_as_llvm_ir(read_back)) == expected


def test_what_other_front_ends_bring_becomes_llvm_ir():
    text = (INPUTS / "other_front_ends.mlir").read_text()
    assert run_as_llvm_ir(lowered(text)).split() == ["42", "7", "5", "1.5"]


def test_constructors_are_listed_for_the_loader():
    text = """
    llvm.func @early() { llvm.return }
    llvm.mlir.global_ctors ctors = [@early], priorities = [7 : i32], data = [#llvm.zero]
    """
    ir = to_llvm_ir(lowered(text))
    pytest.importorskip("llvmlite.binding").parse_assembly(ir).verify()
    assert "{ i32 7, ptr @early, ptr null }" in ir


def scalar_cases():
    yield from cases()
    for type in ("f16", "bf16"):
        for name in ("arith.divf", "arith.maximumf", "arith.remf", "math.atan2", "math.copysign"):
            yield name, [type] * 2, type
        for name in ("math.sqrt", "math.log1p", "math.tanh", "math.roundeven", "math.absf"):
            yield name, [type], type
        yield "arith.sitofp", ["i32"], f"i32 to {type}"
        yield "arith.truncf", ["f32"], f"f32 to {type}"
    yield "math.isinf", ["f32"], "f32"
    yield "math.isnormal", ["f32"], "f32"
    yield "complex.bitcast", [COMPLEX], f"{COMPLEX} to i64"
    for mode in ROUNDING_MODES:
        yield "arith.truncf", ["f32"], "f32 to f16", mode


def test_scalar_ops_compute_what_the_table_says():
    all_cases = [Case(*case) for case in scalar_cases()]
    module = lowered(program(all_cases))
    printed = mlir_runner(str(module)).checked()
    words = (int(word) % 2**64 for word in printed.split())
    wrong = [
        (case.text, point, expected)
        for case in all_cases
        for point, results in case.expected
        for expected, type in zip(results, case.op.result_types, strict=True)
        if not case.agrees(expected, next(words), type)
    ]
    assert wrong == []


@pytest.mark.parametrize("dialect", ["vector", "llvm"])
@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_syntax_is_alike(dialect, flags):
    assert_same_as_llvm((ROOT / "test" / "dialects" / dialect / "syntax.mlir").read_text(), *flags)


@pytest.mark.parametrize(
    ("path", "flag"),
    [
        ("dialects/vector/canonicalize.mlir", "--canonicalize"),
        ("transforms/sparse_vectorization/loops.mlir", "--sparse-vectorization=vl=4"),
    ],
)
def test_rewrites_are_alike(path, flag):
    assert_same_as_llvm((ROOT / "test" / path).read_text(), flag)
