"""The target, as an option and as what the passes for CPUs ask."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
from support import sparse_opt

from sparse_opt import einsum, einsum_ir
from sparse_opt.runtime import cache, compiled
from sparse_opt.runtime.compiler import sparsifier_for
from sparse_opt.targets import Target
from sparse_opt.targets.cpu.host import host

A = sp.random_array((9, 7), density=0.7, format="csr", rng=0)


def optimized(target):
    text = einsum_ir("ij,jk->ik", A, np.ones((7, 3)))
    flag = f"--sparsification-and-bufferization=optimize target={target}"
    return sparse_opt(flag, stdin=text)


@pytest.mark.parametrize("target", [Target(), Target(vector_bits=128, threads=3), host()])
def test_a_target_reads_back(target):
    assert Target.from_text(str(target)) == target


@pytest.mark.parametrize(
    ("target", "widths"),
    [
        ("cpu", {8, 16, 32}),
        ("cpu,vector-bits=256", {4, 8, 16, 32}),
        ("cpu,vector-bits=128,vector-registers=16", {2, 4, 8, 16}),
    ],
)
def test_tiles_follow_the_registers(target, widths):
    printed = optimized(target).checked()
    assert set(map(int, re.findall(r"vector<(\d+)xf64>", printed))) == widths


def test_limits_follow_the_caches():
    printed = optimized("cpu,core-cache-bytes=1234,shared-cache-bytes=4000").checked()
    assert "constant 1234 : index" in printed
    assert "constant 3000 : index" in printed


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("tpu", "must start with one of host, cpu, gpu, not 'tpu'"),
        ("cpu,vector-bit=128", "has no setting 'vector-bit'"),
        ("cpu,vector-bits=100", "needs a power of two from 64 to 2048 for vector-bits, not '100'"),
        ("host,threads=0", "needs a number from 1 to 1024 for threads, not '0'"),
        ("cpu,threads", "for threads, not ''"),
    ],
)
def test_a_bad_target_is_an_error(target, message):
    outcome = optimized(target)
    assert outcome.status == 1
    assert message in outcome.err


def test_running_takes_the_host_with_the_threads_asked_for():
    assert sparsifier_for(compiled.Options(threads=5)).target == host()._replace(threads=5)


def test_another_host_has_another_key(monkeypatch):
    keys, on_disk = [], cache.on_disk
    monkeypatch.setattr(
        cache, "on_disk", lambda key, build: keys.append(key) or on_disk(key, build)
    )
    source = compiled.Source("f", "func.func @f() { return }")
    firsts = []
    for size in 1, 1, 2:
        monkeypatch.setattr(compiled, "host", lambda size=size: Target(core_cache_bytes=size))
        keys.clear()
        compiled.compile_source(source, compiled.Options())
        firsts.append(keys[0])
    assert firsts[0] == firsts[1] != firsts[2]


@pytest.mark.parametrize("target", ["cpu,vector-bits=64,line-bytes=16", "cpu,vector-bits=256"])
def test_a_target_does_not_change_the_answer(target):
    rng, options = np.random.default_rng(0), f"target={target}"
    for columns in 3, 32, 45:
        u, v = rng.random((9, columns)), rng.random((7, columns))
        np.testing.assert_allclose(einsum("ij,jk->ik", A, v, options=options), A @ v)
        sampled = einsum("ij,ik,jk->ij", A, u, v, format="csr", options=options)
        np.testing.assert_allclose(sampled.toarray(), A.toarray() * (u @ v.T))
