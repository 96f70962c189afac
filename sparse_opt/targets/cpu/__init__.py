"""Processors with vector registers, caches and threads: which passes speed code up for them."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.passes import Nested, Step
from sparse_opt.passes.registry import named_pass
from sparse_opt.targets import Target


def on_kernels(target: Target) -> Iterator[Step]:
    yield from ()


def on_tensors(target: Target) -> Iterator[Step]:
    yield Nested("func.func", (named_pass("sparse-counting-sort", target=target),))


def on_dense_kernels(*, parallel: bool) -> Iterator[Step]:
    yield named_pass("sparse-tile-dense", parallel=parallel)


def on_buffers(target: Target) -> Iterator[Step]:
    yield named_pass("sparse-hold-elements")
    yield named_pass("cse")
    yield named_pass("sparse-sink-fills")
    yield named_pass("sparse-register-tiling", target=target)
    yield named_pass("sparse-narrow-stores")
    yield named_pass("sparse-vectorize-sums", target=target)
    yield named_pass("sparse-unroll-loops")
    yield named_pass("sparse-prefetch", target=target)
    yield named_pass("sparse-batch-sums", target=target)
    yield named_pass("sparse-bypass-cache", target=target)
    yield named_pass("sparse-fuse-multiply-add")
    yield named_pass("loop-invariant-code-motion")


def to_device(target: Target) -> Iterator[Step]:
    yield from ()
