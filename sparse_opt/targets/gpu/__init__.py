"""NVIDIA's GPUs: which passes map a program to a grid of threads, and move it to the device."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.dialects.gpu import ON_DEVICE as ON_DEVICE
from sparse_opt.passes import Nested, Step
from sparse_opt.passes.registry import named_pass
from sparse_opt.targets import Target


def on_kernels(target: Target) -> Iterator[Step]:
    yield Nested("func.func", (named_pass("sparse-match-patterns"), named_pass("sparse-plan-grid")))


def on_tensors(target: Target) -> Iterator[Step]:
    yield from ()


def on_dense_kernels(*, parallel: bool) -> Iterator[Step]:
    yield named_pass("sparse-dense-to-grid")


def on_buffers(target: Target) -> Iterator[Step]:
    yield named_pass("cse")
    yield named_pass("sparse-fuse-multiply-add")
    yield named_pass("loop-invariant-code-motion")


def to_device(target: Target) -> Iterator[Step]:
    before_fusion = "lower-affine", "cse", "sparse-equate-sizes", "cse", "sparse-forward-fills"
    yield Nested("func.func", tuple(map(named_pass, before_fusion)))
    yield named_pass("sparse-fuse-launches")
    yield named_pass("sparse-offload")
    yield Nested("func.func", (named_pass("canonicalize"), named_pass("cse")))
    yield named_pass("gpu-launch-sink-index-computations")
    yield named_pass("gpu-kernel-outlining")
    yield named_pass("symbol-dce")
    yield named_pass("sparse-mark-kernel-arguments")
