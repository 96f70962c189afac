"""The passes that rewrite structure print what mlir-opt prints."""

from pathlib import Path

import pytest
from support import SPLIT, assert_same_as_llvm, needs_llvm

pytestmark = needs_llvm

INPUTS = Path(__file__).parent / "inputs" / "structure"
BUFFERIZE = "one-shot-bufferize=bufferize-function-boundaries"
CASES = {
    "loops": ["convert-scf-to-cf", "lower-affine", "strip-debuginfo"],
    "views": [
        *("expand-realloc", "expand-realloc=emit-deallocs=false"),
        *("memref-expand", "expand-strided-metadata"),
    ],
    "vectors": [
        f"convert-vector-to-scf={options}"
        for options in ("", "full-unroll lower-tensors", "lower-tensors target-rank=0")
    ],
    "kernels": ["convert-linalg-to-affine-loops", "convert-linalg-to-loops"],
    "tensors": ["convert-elementwise-to-linalg", "convert-tensor-to-linalg"],
    "unit_dims": [f"linalg-fold-unit-extent-dims={o}" for o in ("", "use-rank-reducing-slices")],
    "ownership": ["ownership-based-buffer-deallocation", "buffer-deallocation-pipeline"],
    "deallocs": ["convert-bufferization-to-memref", "bufferization-lower-deallocations"],
    "conflicts": [
        f"{BUFFERIZE} {options}"
        for options in (
            *("test-analysis-only print-conflicts", "test-analysis-only dump-alias-sets"),
            *("use-encoding-for-memory-space", "no-analysis-func-filter=b"),
            "analysis-heuristic=bottom-up-from-terminators",
        )
    ],
}


@pytest.mark.parametrize(("name", "flag"), [(n, f) for n, flags in CASES.items() for f in flags])
def test_passes(name, flag):
    text = (INPUTS / f"{name}.mlir").read_text()
    flags = ["--mlir-print-debuginfo"] * (flag == "strip-debuginfo")
    assert_same_as_llvm(text, "--allow-unregistered-dialect", f"--{flag}", *flags)


def test_bufferizing_what_front_ends_emit():
    chunks = (INPUTS / "tensors.mlir").read_text().split(SPLIT)[2:]
    assert_same_as_llvm(SPLIT.join(chunks), f"--{BUFFERIZE}")


def function(op, types, result, rest):
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types))
    operands = ", ".join(f"%a{n}" for n in range(len(types)))
    body = f"%r = {op} {operands} {rest}\nreturn %r : {result}"
    return f"func.func @f({arguments}) -> {result} {{\n{body}\n}}"


@pytest.mark.parametrize("flags", ["", "fastmath<nnan,contract>", "fastmath<fast>"])
@pytest.mark.parametrize(("part", "option"), [("f32", "improved"), ("f64", "basic")])
def test_complex_formulas(part, option, flags):
    z = f"complex<{part}>"
    groups = [
        ("conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh", [z], z, f"{flags} : {z}"),
        ("abs angle", [z], part, f"{flags} : {z}"),
        ("add atan2 div mul pow sub", [z, z], z, f"{flags} : {z}"),
        ("eq neq", [z, z], "i1", f": {z}"),
        ("powi", [z, "i32"], z, f"{flags} : {z}, i32"),
    ]
    cases = [function(f"complex.{op}", *rest) for ops, *rest in groups for op in ops.split()]
    assert_same_as_llvm(SPLIT.join(cases), f"--convert-complex-to-standard=complex-range={option}")


@pytest.mark.parametrize("options", ["", "include-bf16 include-f8e8m0 include-f4e2m1"])
@pytest.mark.parametrize("shape", ["{}", "vector<4x{}>"])
def test_arith_expansions(shape, options):
    integer, real, half = map(shape.format, ("i32", "f32", "f16"))
    cases = [
        function(f"arith.{op}", [type] * 2, type, f": {type}")
        for type, ops in (
            (integer, "ceildivsi ceildivui floordivsi maxsi maxui minsi minui"),
            (real, "maximumf minimumf maxnumf minnumf"),
        )
        for op in ops.split()
    ]
    for small in map(shape.format, ("bf16", "f8E8M0FNU", "f4E2M1FN")):
        cases += [
            function("arith.extf", [small], real, f": {small} to {real}"),
            function("arith.truncf", [real], small, f": {real} to {small}"),
            function("arith.scaling_extf", [small, half], real, f": {small}, {half} to {real}"),
            function("arith.scaling_truncf", [real, half], small, f": {real}, {half} to {small}"),
        ]
    assert_same_as_llvm(SPLIT.join(cases), f"--arith-expand={options}")
