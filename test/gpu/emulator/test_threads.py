"""The emulator runs threads as a card does, and shows the faults that a card may hide."""

import numpy as np
import pytest

from .kernels import DriverError, compile_ir, ptx_kernel, run

pytestmark = pytest.mark.usefixtures("context")

LANES = np.arange(32, dtype=np.int32)
TILE = ".shared .align 4 .b8 tile[256];"


def per_thread(body, threads=32, declarations="", **shape):
    """What each thread leaves in %r0."""
    data = np.zeros(threads, np.int32)
    kernel = ptx_kernel(f"{body} st.global.b32 [%own], %r0;", declarations)
    run(kernel, data, block=threads, **shape)
    return data


def test_each_thread_of_each_block_runs_once():
    lines, index = [], "0"
    for register, size in ("ctaid", "nctaid"), ("tid", "ntid"):
        for axis in "zyx":
            name = f"%{register}{axis}"
            lines += [
                f"{name} = call i32 @llvm.nvvm.read.ptx.sreg.{register}.{axis}()",
                f"{name}.size = call i32 @llvm.nvvm.read.ptx.sreg.{size}.{axis}()",
                f"{name}.start = mul i32 {index}, {name}.size",
                f"{name}.index = add i32 {name}.start, {name}",
            ]
            index = f"{name}.index"
    body = "\n".join(lines)
    kernel = f"""define ptx_kernel void @kernel(ptr %data) {{
      {body}
      %own = getelementptr i32, ptr %data, i32 {index}
      atomicrmw add ptr %own, i32 {index} monotonic
      ret void
    }}"""
    data = np.ones(50 * 4 * 6 * 7 * 5 * 3, np.int32)
    run(compile_ir(kernel), data, grid=(50, 4, 6), block=(7, 5, 3))
    assert np.array_equal(data, np.arange(data.size) + 1)


@pytest.mark.parametrize("shape", [{"block": 64}, {"grid": 64}])
def test_only_an_atomic_update_counts_every_thread(emulator, shape):
    emulator.configure(races=False)
    racing, atomic = np.zeros(1, np.int32), np.zeros(1, np.int32)
    race = "ld.global.b32 %r0, [%data]; add.s32 %r0, %r0, 1; st.global.b32 [%data], %r0;"
    run(ptx_kernel(race), racing, **shape)
    run(ptx_kernel("red.global.add.s32 [%data], 1;"), atomic, **shape)
    assert racing[0] < atomic[0] == 64


def reversal(barrier, threads):
    return f"""
      mov.u64 %rd0, tile; mad.wide.u32 %rd1, %t, 4, %rd0; st.shared.b32 [%rd1], %t;
      {barrier}
      xor.b32 %r1, %t, {threads - 1}; mad.wide.u32 %rd1, %r1, 4, %rd0; ld.shared.b32 %r0, [%rd1];
    """


@pytest.mark.parametrize(
    ("barrier", "threads"),
    [("bar.sync 0;", 64), ("barrier.sync 3;", 64), ("bar.warp.sync -1;", 32)],
)
def test_a_barrier_orders_shared_memory(barrier, threads):
    assert per_thread(reversal(barrier, threads), threads, TILE).tolist() == [*range(threads)][::-1]


def test_a_missing_barrier_gives_a_wrong_result(emulator):
    emulator.configure(races=False)
    assert not np.array_equal(per_thread(reversal("", 32), 32, TILE), 31 - LANES)


READ = "ld.shared.b32 %r0, [tile];"
ONE_WRITES = "setp.eq.u32 %p0, %t, 9; @%p0 st.shared.b32 [tile], 1;"
SHUFFLE = "shfl.sync.bfly.b32 %r1, %t, 1, 31, -1;"
HALVES = "and.b32 %r2, %t, 16; shl.b32 %r2, 0xFFFF, %r2; bar.warp.sync %r2;"


@pytest.mark.parametrize(
    ("body", "threads", "blocks"),
    [
        (reversal("bar.warp.sync -1;", 64), 64, 1),
        (reversal(HALVES, 32), 32, 1),
        (f"{ONE_WRITES} {SHUFFLE} {READ}", 32, 1),
        (f"{READ} {ONE_WRITES}", 32, 1),
        (f"{READ} bar.warp.sync -1; {ONE_WRITES}", 64, 1),
        (f"{ONE_WRITES} red.shared.add.s32 [tile], 1;", 32, 1),
        ("mov.u32 %r0, %ctaid.x; add.s32 %r0, %r0, 1; bar.sync 0;", 1, 2),
    ],
)
def test_a_race_is_found_in_any_order(emulator, body, threads, blocks):
    for seed in range(20):
        emulator.reset()
        emulator.configure(seed=seed)
        with pytest.raises(DriverError, match="LAUNCH_FAILED"):
            per_thread(body, threads, TILE, grid=blocks)
        assert "a race" in emulator.errors()[0]


@pytest.mark.parametrize(
    "body",
    [
        f"{ONE_WRITES} {HALVES} setp.lt.u32 %p1, %t, 16; mov.b32 %r0, 1; @%p1 {READ}",
        f"st.shared.b32 [tile], 1; {READ}",
        f"{READ} {SHUFFLE} {ONE_WRITES} bar.sync 0; {READ}",
    ],
)
def test_what_is_no_race(body):
    assert (per_thread(body, 32, TILE) == 1).all()


def test_the_seed_decides_the_order(emulator):
    def order(seed):
        emulator.configure(seed=seed)
        ticket = "atom.global.add.s32 %r0, [counter], 1;"
        return per_thread(ticket, declarations=".global .u32 counter;").tolist()

    assert order(1) == order(1) != order(2)


def test_dynamic_shared_memory():
    tile = ".extern .shared .align 4 .b8 tile[];"
    assert np.array_equal(per_thread(reversal("bar.sync 0;", 32), 32, tile, shared=128), 31 - LANES)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", LANES ^ 5),
        ("shfl.sync.down.b32 %r0, %t, 3, 31, -1;", np.where(LANES < 29, LANES + 3, LANES)),
        ("shfl.sync.up.b32 %r0, %t, 3, 0, -1;", np.where(LANES >= 3, LANES - 3, LANES)),
        ("shfl.sync.idx.b32 %r0, %t, 2, 0x181F, -1;", LANES // 8 * 8 + 2),
        ("shfl.sync.down.b32 %r1|%p0, %t, 3, 0x181F, -1; selp.b32 %r0, 1, 0, %p0;", LANES % 8 < 5),
        (
            "and.b32 %r1, %t, 24; shl.b32 %r1, 255, %r1; redux.sync.add.s32 %r0, %t, %r1;",
            LANES // 8 * 64 + 28,
        ),
        ("setp.lt.u32 %p0, %t, 5; vote.sync.ballot.b32 %r0, %p0, -1;", 31),
        ("setp.lt.u32 %p0, %t, 5; vote.sync.any.pred %p1, %p0, -1; selp.b32 %r0, 7, 8, %p1;", 7),
        ("setp.lt.u32 %p0, %t, 5; vote.sync.all.pred %p1, %p0, -1; selp.b32 %r0, 7, 8, %p1;", 8),
        ("setp.lt.u32 %p0, %t, 5; bar.red.popc.u32 %r0, 0, !%p0;", 27),
        (
            "shr.u32 %r1, %t, 4; match.any.sync.b32 %r0, %r1, -1;",
            np.where(LANES < 16, 65535, -65536),
        ),
        (
            "setp.ge.u32 %p0, %t, 4; @%p0 exit; bar.sync 0; redux.sync.max.s32 %r0, %t, -1;",
            (LANES < 4) * 3,
        ),
    ],
)
def test_operations_of_a_warp(body, expected):
    assert np.array_equal(per_thread(body), np.broadcast_to(expected, 32))


def test_what_is_undefined_is_poison(emulator):
    absent_lane = "shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;"
    for body in absent_lane, "ld.shared.b32 %r0, [tile];", "":
        assert np.isnan(per_thread(body, 16, TILE).view(np.float32)).all()


DIVERGE = "setp.lt.u32 %p0, %t, 7;"


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("st.global.b32 [%data+128], 0;", "ILLEGAL_ADDRESS", "offset 128 of 128 bytes"),
        ("ld.b32 %r0, [%data+-4];", "ILLEGAL_ADDRESS", "offset -4 of 128 bytes"),
        ("mov.b64 %rd0, 0; ld.b32 %r0, [%rd0];", "ILLEGAL_ADDRESS", "no device memory"),
        ("ld.shared.b32 %r0, [tile+256];", "ILLEGAL_ADDRESS", "shared memory"),
        ("ld.b32 %r0, [tile];", "ILLEGAL_ADDRESS", "no device memory"),
        (".local .b32 x; st.local.b32 [x+4], 0;", "ILLEGAL_ADDRESS", "local memory"),
        ("ld.global.v2.b32 {%r0, %r1}, [%data+4];", "MISALIGNED", "a misaligned read of 8 bytes"),
        (
            "shfl.sync.bfly.b32 %r0, %t, 1, 31, 0xFFFF;",
            "ILLEGAL_INSTRUCTION",
            "leaves out the lane",
        ),
        (f"{DIVERGE} @%p0 bar.warp.sync -1; bar.sync 0;", "LAUNCH_FAILED", "a deadlock"),
        (
            f"{DIVERGE} selp.b32 %r1, 255, -1, %p0; bar.warp.sync %r1;",
            "LAUNCH_FAILED",
            "a deadlock",
        ),
        (f"{DIVERGE} @%p0 bar.sync 0; @!%p0 bar.sync 0;", "LAUNCH_FAILED", "different barriers"),
        ("st.b32 [%own], 1; ld.global.nc.b32 %r0, [%own];", "LAUNCH_FAILED", "non-coherent"),
        ("trap;", "LAUNCH_FAILED", "a trap"),
        ("again: bra again;", "LAUNCH_TIMEOUT", "does not end"),
        ("wgmma.fence.sync.aligned;", "INVALID_PTX", "'wgmma.fence.sync.aligned' is unknown"),
        ("prmt.b32.f4e %r0, %t, %t, %t;", "INVALID_PTX", "'prmt.b32.f4e' is unknown"),
        (".shared .b8 more[49153]; st.shared.b8 [more], 0;", "INVALID_PTX", "too much shared"),
    ],
)
def test_faults(emulator, body, status, message):
    emulator.configure(branches=1000)
    with pytest.raises(DriverError, match=status):
        per_thread(body, declarations=TILE)
    (error,) = emulator.errors()
    assert message in error


def test_calls_local_memory_and_jump_tables():
    cases = " ".join(f"i32 {i}, label %case{i}" for i in range(6))
    blocks = "\n".join(f"case{i}: store volatile i32 {i * i}, ptr %p\n ret void" for i in range(6))
    kernel = f"""
    @table = addrspace(4) constant [2 x i32] [i32 100, i32 200]
    define void @square(i32 %n, ptr %p) noinline {{
      switch i32 %n, label %other [{cases}]
      {blocks}
    other:
      ret void
    }}
    define {{i32, i8}} @sum_of_squares(i32 %n) noinline {{
      %slot = alloca i32
      %is_last = icmp eq i32 %n, 0
      br i1 %is_last, label %last, label %more
    last:
      %entry = getelementptr i32, ptr addrspace(4) @table, i32 1
      %base = load volatile i32, ptr addrspace(4) %entry
      %first = insertvalue {{i32, i8}} zeroinitializer, i32 %base, 0
      ret {{i32, i8}} %first
    more:
      call void @square(i32 %n, ptr %slot)
      %m = sub i32 %n, 1
      %pair = call {{i32, i8}} @sum_of_squares(i32 %m)
      %rest = extractvalue {{i32, i8}} %pair, 0
      %square = load i32, ptr %slot
      %sum = add i32 %rest, %square
      %result = insertvalue {{i32, i8}} %pair, i32 %sum, 0
      ret {{i32, i8}} %result
    }}
    define ptx_kernel void @kernel(ptr %data) {{
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %pair = call {{i32, i8}} @sum_of_squares(i32 %t)
      %sum = extractvalue {{i32, i8}} %pair, 0
      %own = getelementptr i32, ptr %data, i32 %t
      store i32 %sum, ptr %own
      ret void
    }}"""
    data = np.zeros(6, np.int32)
    run(compile_ir(kernel), data, block=6)
    assert data.tolist() == [200, 201, 205, 214, 230, 255]


def test_printing_and_asserting(emulator, capfd):
    kernel = r"""
    @format = addrspace(1) constant [20 x i8] c"%d%% %5.2f %lld %s\0A\00"
    @word = addrspace(1) constant [5 x i8] c"word\00"
    declare i32 @vprintf(ptr, ptr)
    declare void @__assertfail(ptr, ptr, i32, ptr, i64)
    define ptx_kernel void @kernel() {
      %format = addrspacecast ptr addrspace(1) @format to ptr
      %word = addrspacecast ptr addrspace(1) @word to ptr
      %list = alloca {i32, double, i64, ptr}
      %all = insertvalue {i32, double, i64, ptr} {i32 -3, double 1.5, i64 8589934592, ptr null},
          ptr %word, 3
      store {i32, double, i64, ptr} %all, ptr %list
      call i32 @vprintf(ptr %format, ptr %list)
      call void @__assertfail(ptr %word, ptr %word, i32 12, ptr %word, i64 1)
      ret void
    }"""
    with pytest.raises(DriverError, match="ASSERT"):
        run(compile_ir(kernel))
    assert capfd.readouterr().out == "-3%  1.50 8589934592 word\n"
    assert "word:12: the assertion `word` failed" in emulator.errors()[0]
