"""The threads of a kernel: what they compute together, and the faults between them."""

import numpy as np
import pytest
from gpu.broadcasts import BROADCASTS, FUNCTIONS, THREADS

import sparse_opt
from sparse_opt.interpreter import ProgramError, interpret

OUT = "memref<128xi32>"
SHARED = "memref<64xi32, #gpu.address_space<workgroup>>"
NUMBERS = (0, 1, 2, 3, 4, 8, 16, 32, 40, 64)
CONSTANTS = "".join(
    f"%c{n} = arith.constant {n} : index\n%i{n} = arith.constant {n} : i32\n" for n in NUMBERS
)
STORE = f"memref.store %r, %out[%g] : {OUT}"
T = np.arange(64)


def module(body, threads=64, blocks=1, around="", options=""):
    """The thread is %t or, as an i32, %v. Its number in the grid is %g."""
    return sparse_opt.parse(
        f"""{around}
func.func @f() -> {OUT} {{
  {CONSTANTS}
  %threads = arith.constant {threads} : index
  %blocks = arith.constant {blocks} : index
  %out = gpu.alloc host_shared () : {OUT}
  gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {options}
      workgroup(%shared : {SHARED})
      private(%own : memref<1xi32, #gpu.address_space<private>>) {{
    %g = gpu.global_id x
    %v = arith.index_cast %t : index to i32
    {body}
    gpu.terminator
  }}
  return %out : {OUT}
}}""",
        name="t",
    )


def computed(body, threads=64, blocks=1, **more):
    (out,) = interpret(module(f"{body}\n{STORE}", threads, blocks, **more), "f").results
    return out[: threads * blocks].tolist()


def fault(body, **more):
    with pytest.raises(ProgramError) as caught:
        interpret(module(body, **more), "f")
    return caught.value.diagnostics[0]


def only(condition, body):
    return f"%if = arith.cmpi {condition} : index\nscf.if %if {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("%r, %ok = gpu.shuffle xor %v, %i3, %i32 : i32", T ^ 3),
        ("%r, %ok = gpu.shuffle idx %v, %i3, %i32 : i32", T // 32 * 32 + 3),
        ("%r, %ok = gpu.rotate %v, 3, 32 : i32", T // 32 * 32 + (T + 3) % 32),
        ("%r = gpu.subgroup_broadcast %v, first_active_lane : i32", T // 32 * 32),
        ("%r = gpu.subgroup_broadcast %v, specific_lane %i4 : i32", T // 32 * 32 + 4),
        ("%r = gpu.subgroup_reduce maxsi %v : (i32) -> i32", T | 31),
        ("%r = gpu.subgroup_reduce add %v cluster(size = 4) : (i32) -> i32", T // 4 * 16 + 6),
        ("%r = gpu.subgroup_reduce or %v cluster(size = 4, stride = 2) : (i32) -> i32", T | 6),
        ("%r = gpu.all_reduce add %v {} : (i32) -> i32", T * 0 + T.sum()),
        (
            """%r = gpu.all_reduce %v { ^bb(%x: i32, %y: i32):
              %z = arith.maxsi %x, %y : i32
              gpu.yield %z : i32 } : (i32) -> i32""",
            T | 63,
        ),
        ("%l = gpu.lane_id\n%r = arith.index_cast %l : index to i32", T % 32),
        ("%l = gpu.subgroup_id : index\n%r = arith.index_cast %l : index to i32", T // 32),
    ],
)
def test_collectives(op, expected):
    assert computed(op, blocks=2) == 2 * expected.tolist()


@pytest.mark.parametrize(("mode", "shift"), [("up", -2), ("down", 2)])
def test_a_shuffle_says_whether_its_lane_is_there(mode, shift):
    body = f"""%x, %ok = gpu.shuffle {mode} %v, %i2, %i8 : i32
      %r = arith.select %ok, %x, %i40 : i32"""
    expected = [t + shift if 0 <= t + shift < 8 else 40 for t in range(8)]
    assert computed(body, 12) == [*expected, 40, 40, 40, 40]


def test_a_partial_subgroup_reduces_the_lanes_that_it_has():
    sums = computed("%r = gpu.subgroup_reduce add %v : (i32) -> i32", 40)
    assert sums == [sum(range(32))] * 32 + [sum(range(32, 40))] * 8


def test_clusters_may_diverge():
    body = """%n = arith.divui %t, %c4 : index
      %r = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %i0) -> i32 {
        %part = gpu.subgroup_reduce add %v cluster(size = 4) : (i32) -> i32
        %next = arith.addi %sum, %part : i32
        scf.yield %next : i32 }"""
    assert computed(body) == (T // 4 * (T // 4 * 16 + 6)).tolist()


WRITE = f"memref.store %v, %shared[%t] : {SHARED}"
READ = f"%u = arith.xori %t, %c1 : index\n%r = memref.load %shared[%u] : {SHARED}"
WARP_SYNC = "%all = arith.constant -1 : i32\nnvvm.bar.warp.sync %all : i32"


@pytest.mark.parametrize(
    "between",
    [
        "gpu.barrier",
        WARP_SYNC,
        "scf.execute_region { cf.br ^a\n^a: gpu.barrier\nscf.yield }",
        "affine.for %k = 0 to 2 { affine.if affine_set<(k) : (k == 0)>(%k) { gpu.barrier } }",
        "scf.index_switch %b case 0 { gpu.barrier\nscf.yield } default { gpu.barrier }",
        """scf.while (%k = %c0) : (index) -> () { %go = arith.cmpi eq, %k, %c0 : index
          scf.condition(%go) } do { gpu.barrier\nscf.yield %c1 : index }""",
    ],
)
def test_a_barrier_orders_shared_memory(between):
    assert computed(f"{WRITE}\n{between}\n{READ}", blocks=2) == 2 * (T ^ 1).tolist()


def test_each_thread_keeps_its_values_and_stack_through_recursive_calls():
    around = """func.func private @swap(%x: i32, %n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %all = arith.constant 32 : i32
      %cell = memref.alloca() : memref<i32>
      memref.store %x, %cell[] : memref<i32>
      %y, %ok = gpu.shuffle xor %x, %n, %all : i32
      %more = arith.cmpi ugt, %n, %one : i32
      %z = scf.if %more -> i32 {
        %m = arith.shrui %n, %one : i32
        %w = func.call @swap(%y, %m) : (i32, i32) -> i32
        scf.yield %w : i32 } else { scf.yield %y : i32 }
      %kept = memref.load %cell[] : memref<i32>
      %s = arith.addi %z, %kept : i32
      %r = arith.addi %s, %x : i32
      return %r : i32 }"""
    sums = computed("%r = func.call @swap(%v, %i2) : (i32, i32) -> i32", around=around)
    assert sums == (2 * T + 2 * (T ^ 2) + (T ^ 3)).tolist()


def test_private_memory_is_each_threads_own():
    own = "%own[%c0] : memref<1xi32, #gpu.address_space<private>>"
    assert computed(f"memref.store %v, {own}\ngpu.barrier\n%r = memref.load {own}") == T.tolist()


BYTES = "memref<?xi8, #gpu.address_space<workgroup>>"
DYNAMIC = f"""%bytes = gpu.dynamic_shared_memory : {BYTES}
  %view = memref.view %bytes[%c0][] : {BYTES} to {SHARED}"""


def test_dynamic_shared_memory():
    options = {"options": "dynamic_shared_memory_size %i64"}
    head = DYNAMIC.replace("64x", "16x")
    write, read = (s.replace("%shared", "%view").replace("64x", "16x") for s in (WRITE, READ))
    body = f"{head}\n{write}\ngpu.barrier\n{read}"
    assert computed(body, 16, **options) == (T[:16] ^ 1).tolist()
    assert "the threads race" in fault(f"{head}\n{write}\n{read}", threads=16, **options).message
    assert "out of bounds" in fault(DYNAMIC, **options).message


def test_a_global_in_shared_memory_is_each_blocks_own():
    around = f'memref.global "private" @tile : {SHARED} = uninitialized'
    body = f"%tile = memref.get_global @tile : {SHARED}\n{WRITE}\ngpu.barrier\n{READ}"
    body = body.replace("%shared", "%tile")
    assert computed(body, blocks=2, around=around) == 2 * (T ^ 1).tolist()


ADD = f"%old = memref.atomic_rmw addi %i1, %out[%c0] : (i32, {OUT}) -> i32"


def test_atomics_do_not_race():
    assert interpret(module(ADD, blocks=2), "f").results[0][0] == 128


@pytest.mark.parametrize(
    ("body", "blocks", "other"),
    [
        (f"{WRITE}\n{READ}", 1, "reads"),
        (f"{READ}\n%x, %ok = gpu.shuffle xor %v, %i1, %i32 : i32\n{WRITE}", 1, "reads"),
        (f"{WRITE}\n{WARP_SYNC}\n{READ.replace('%c1', '%c32')}", 1, "writes"),
        (f"{WRITE}\ngpu.barrier\n{READ}\n{WRITE}", 1, "writes"),
        (f"memref.store %v, %out[%c0] : {OUT}", 1, "writes"),
        (f"gpu.barrier\nmemref.store %v, %out[%t] : {OUT}\ngpu.barrier", 2, "writes"),
        (f"{ADD}\n%r = memref.load %out[%c0] : {OUT}", 1, "reads"),
        # The first reader and the last are ordered before the write, but not those between.
        (
            f"%r = memref.load %shared[%c0] : {SHARED}\n%low = arith.constant 0x80000001 : i32\n"
            f"%end = arith.constant 31 : index\n%m = arith.remui %t, %end : index\n"
            + only("eq, %m, %c0", "nvvm.bar.warp.sync %low : i32\n" + WRITE.replace("%t", "%m")),
            1,
            "reads",
        ),
    ],
)
def test_races(body, blocks, other):
    found = fault(body, blocks=blocks, threads=32 if "%low" in body else 64)
    assert found.message.endswith("the threads race")
    access, launch = found.notes
    assert access.message == f"that thread {other} it here"
    assert access.location.file_location().line > launch.location.file_location().line
    assert launch.message.startswith("in thread [")


def test_warp_syncs_order_through_a_third_lane():
    def sync(name, mask, lanes):
        return f"""%m{name} = arith.constant {mask} : i32
          %in{name} = arith.cmpi ne, %t, %c{lanes} : index
          scf.if %in{name} {{ nvvm.bar.warp.sync %m{name} : i32 }}"""

    cell = f"%shared[%c0] : {SHARED}"
    first = only("eq, %t, %c0", f"memref.store %i8, {cell}").replace("%if", "%first")
    last = only("eq, %t, %c2", f"%r = memref.load {cell}\n{STORE}")
    steps = [sync("x", 0b011, 2), sync("y", 0b110, 0)]
    assert interpret(module("\n".join([first, *steps, last]), 3), "f").results[0][2] == 8
    assert "race" in fault("\n".join([first, *steps[::-1], last]), threads=3).message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (only("ult, %t, %c40", "gpu.barrier"), "thread [40, 0, 0] of block [0, 0, 0] has returned"),
        (only("ult, %t, %c4", "gpu.barrier") + " else { gpu.barrier }", "waits for others"),
        (only("ne, %t, %c3", "%r, %ok = gpu.shuffle up %v, %i1, %i32 : i32"), "[3, 0, 0]"),
        (only("ne, %t, %c3", "%r = gpu.subgroup_reduce add %v : (i32) -> i32"), "not reached"),
        (only("ne, %t, %c3", WARP_SYNC), "not reached"),
        ("nvvm.bar.warp.sync %i3 : i32", "lane 2 runs it"),
        ("%x = gpu.thread_id x upper_bound 32", "gives 32, but promises an upper bound of 32"),
        ('%ok = arith.cmpi ne, %t, %c3 : index\ncf.assert %ok, "three"', "fails: three"),
        ("%m = gpu.alloc () : memref<1xi8>", "only the host can queue work"),
        ('gpu.printf "%d"', "has no argument"),
    ],
)
def test_faults(body, message):
    assert message in fault(body).message


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"blocks": -1}, "has a grid of -1x1x1"),
        ({"blocks": 2**31}, "has a grid of 2147483648x1x1"),
        ({"threads": 1025}, "has a block of 1025x1x1"),
    ],
)
def test_bad_sizes(sizes, message):
    assert message in fault("", **sizes).message


def test_an_empty_grid_runs_nothing():
    assert interpret(module('gpu.printf "ran"', blocks=0), "f").printed == ""


def test_threads_that_exit_are_not_waited_for():
    body = f"""{only("ult, %t, %c3", "nvvm.exit")}
      gpu.barrier
      {WARP_SYNC}
      {only("eq, %t, %c40", "nvvm.exit").replace("%if", "%late")}
      %r = gpu.all_reduce add %v {{}} : (i32) -> i32"""
    assert computed(body) == [0 if t < 3 or t == 40 else T.sum() - 43 for t in T]
    assert computed(only("ult, %t, %c3", "nvvm.exit") + "%r = arith.addi %v, %i1 : i32", 4) == [
        *(0, 0, 0, 4)
    ]


def test_ids_count_x_fastest():
    text = """func.func @f() {
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      gpu.launch clusters(%cx, %cy, %cz) in (%kx = %c1, %ky = %c1, %kz = %c2)
          blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c2)
          threads(%x, %y, %z) in (%sx = %c2, %sy = %c2, %sz = %c1) {
        %lane = gpu.lane_id
        %inner = gpu.cluster_block_id z
        gpu.printf "%ld%ld%ld%ld%ld%ld ", %cz, %inner, %bz, %y, %x, %lane
          : index, index, index, index, index, index
        gpu.terminator }
      return }"""
    expected = [f"0{b}{b}{lane // 2}{lane % 2}{lane}" for b in range(2) for lane in range(4)]
    assert interpret(sparse_opt.parse(text), "f").printed.split() == expected


def test_printf():
    body = r"""%x = arith.constant 1.5 : f32
      %n = arith.constant -1 : i32
      gpu.printf "%lld: %5.2f %d %x 100%%\n", %t, %x, %n, %n : index, f32, i32, i32"""
    lines = interpret(module(body, 2), "f").printed.splitlines()
    assert lines == [f"{t}:  1.50 -1 ffffffff 100%" for t in range(2)]


@pytest.mark.parametrize("name", BROADCASTS)
def test_a_broadcast_meets_the_lanes_of_one_call_and_round(name):
    body, expected = BROADCASTS[name]
    assert computed(body, THREADS, around=FUNCTIONS) == expected


def test_an_alloca_in_workgroup_memory_is_one_for_each_block():
    body = f"""
      %made = memref.alloca() : {SHARED}
      %own_number = arith.index_cast %g : index to i32
      memref.store %own_number, %made[%t] : {SHARED}
      gpu.barrier
      %other = arith.xori %t, %c1 : index
      %r = memref.load %made[%other] : {SHARED}"""
    assert computed(body, blocks=2) == [n ^ 1 for n in range(128)]


def test_a_function_that_is_called_by_address_knows_its_thread():
    around = "func.func @id() -> index { %n = gpu.thread_id x return %n : index }"
    body = """
      %f = func.constant @id : () -> index
      %n = func.call_indirect %f() : () -> index
      %r = arith.index_cast %n : index to i32"""
    assert computed(body, around=around) == T.tolist()
