"""The gpu dialect and its general passes print, and refuse, what mlir-opt does."""

import random

import pytest
from support import ROOT, SPLIT, assert_same_as_llvm, mlir_opt, needs_llvm

pytestmark = needs_llvm

SYNTAX = "dialects/gpu/syntax"
OUTLINING = "transforms/gpu_kernel_outlining/outlining"
SINKING = "transforms/gpu_launch_sink_index_computations/sinking"
CASES = {
    SYNTAX: ["", "--mlir-print-op-generic", "--mlir-print-debuginfo", "--canonicalize", "--cse"],
    "dialects/gpu/canonicalize": ["--canonicalize", "--cse"],
    "differential/inputs/gpu_symbols": [
        *("--inline", "--sccp", "--symbol-dce", "--loop-invariant-code-motion"),
        "--pass-pipeline=builtin.module(gpu.module(gpu.func(canonicalize),symbol-dce))",
    ],
    OUTLINING: [
        "--gpu-kernel-outlining --mlir-print-debuginfo",
        "--gpu-launch-sink-index-computations --gpu-kernel-outlining --gpu-async-region",
    ],
    SINKING: ["--gpu-launch-sink-index-computations --mlir-print-debuginfo"],
    "transforms/gpu_async_region/chains": ["--gpu-async-region"],
    "transforms/gpu_map_parallel_loops/mapping": [
        f"--gpu-map-parallel-loops=mapping-policy={end}most-first" for end in ("outer", "inner")
    ],
    "transforms/nvvm_attach_target/targets": ["--nvvm-attach-target=chip=sm_80"],
}


def source(name):
    return (ROOT / "test" / f"{name}.mlir").read_text()


@pytest.mark.parametrize(("name", "flags"), [(n, f) for n, each in CASES.items() for f in each])
def test_same_text(name, flags):
    assert_same_as_llvm(source(name), *flags.split())


def test_mlir_opt_refuses_what_we_refuse():
    chunks = source("dialects/gpu/invalid").split(SPLIT)
    assert len(chunks) > 50
    assert [chunk for chunk in chunks if mlir_opt(stdin=chunk).status == 0] == []


def transfers(seed):
    """Random waits, allocations and copies, each with or without tokens."""
    rng = random.Random(seed)
    tokens, buffers, lines = ["%t"], ["%m"], []
    for n in range(rng.randint(2, 10)):
        first, second = rng.choice(buffers), rng.choice(buffers)
        name, rest = rng.choice(
            [
                *[("wait", "")] * 3,
                ("alloc", "(%n) : !M"),
                ("memcpy", f"{first}, {second} : !M, !M"),
                ("memset", f"{first}, %x : !M, f32"),
                ("dealloc", f"{first} : !M"),
            ]
        )
        after = ", ".join(rng.choices(tokens[-3:], k=rng.choice([0, 1, 1, 2])))
        made, token = [f"%m{n}"] * (name == "alloc"), [f"%t{n}"] * (rng.random() < 0.7)
        results = f"{', '.join(made + token)} = " if made + token else ""
        lines.append(f"{results}gpu.{name} {'async' * len(token)} [{after}] {rest}")
        tokens, buffers = tokens + token, buffers + made
    header = "!M = memref<?xf32>\nfunc.func @f(%t: !gpu.async.token, %m: !M, %n: index, %x: f32) {"
    return "\n".join([header, *lines, "return }"])


@pytest.mark.parametrize("flag", ["--canonicalize", "--cse", "--gpu-async-region"])
def test_random_transfers(flag):
    assert_same_as_llvm(SPLIT.join(map(transfers, range(200))), flag)
