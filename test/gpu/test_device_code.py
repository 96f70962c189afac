"""Hand-written kernels: where threads stand, the memory that they have, and what they call."""

import sys

import numpy as np
import pytest
from gpu.launching import DTYPES, launch, rows, run
from support import run_process

pytestmark = pytest.mark.usefixtures("cuda")


def test_each_thread_computes_its_element():
    x, y = np.arange(96, dtype=np.float32), np.ones(96, np.float32)
    body = """
      %a = memref.load %x[%i] : $x
      %b = memref.load %y[%i] : $y
      %c = arith.addf %a, %b : f32
      memref.store %c, %y[%i] : $y"""
    launch(body, grid=3, block=32, x=x, y=y)
    np.testing.assert_array_equal(y, x + 1)


@pytest.mark.parametrize("is_block_known", [True, False])
def test_where_threads_stand(is_block_known):
    grid, block = np.array([2, 3, 2]), np.array([5, 4, 3])
    i = np.arange(grid.prod() * block.prod())
    blocks, threads = np.divmod(i, block.prod())
    block_ids = np.unravel_index(blocks, grid, order="F")
    thread_ids = np.unravel_index(threads, block, order="F")
    expected = {"lane_id": threads % 32, "subgroup_id : index": threads // 32}
    expected |= {"subgroup_size : index": 32, "num_subgroups : index": 2}
    for n, axis in enumerate("xyz"):
        expected |= {f"thread_id {axis}": thread_ids[n], f"block_id {axis}": block_ids[n]}
        expected |= {f"block_dim {axis}": block[n], f"grid_dim {axis} upper_bound 3": grid[n]}
        expected[f"global_id {axis}"] = block_ids[n] * block[n] + thread_ids[n]
    steps = [f"%n# = gpu.{op}\n%r# = arith.index_cast %n# : index to i32" for op in expected]
    out = np.zeros((len(steps), len(i)), np.int32)
    launch(rows(steps), grid=grid, block=block, is_block_known=is_block_known, out=out)
    np.testing.assert_array_equal(out, np.broadcast_arrays(*expected.values()))


SHARED = "#gpu.address_space<workgroup>"


def reversal(type):
    """Each block reverses its part of `%x`, through `%shared`."""
    return f"""
      %v = memref.load %x[%i] : $x
      memref.store %v, %shared[%tx] : {type}
      gpu.barrier
      %last = arith.constant 39 : index
      %mirrored = arith.subi %last, %tx : index
      %w = memref.load %shared[%mirrored] : {type}
      memref.store %w, %x[%i] : $x"""


@pytest.mark.parametrize(
    ("space", "making", "clauses", "definitions"),
    [
        (SHARED, "", "workgroup(%shared : TYPE)", ""),
        ("3", "", "workgroup(%shared : TYPE)", ""),
        ("0", "", "workgroup(%shared : TYPE)", ""),
        (SHARED, "%shared = memref.alloca() : TYPE", "", ""),
        ("3", "%shared = memref.get_global @g : TYPE", "", 'memref.global "private" @g : TYPE'),
        (
            SHARED,
            f"""%bytes = gpu.dynamic_shared_memory : memref<?xi8, {SHARED}>
            %shared = memref.view %bytes[%at0][] : memref<?xi8, {SHARED}> to TYPE""",
            "dynamic_shared_memory_size %room",
            "",
        ),
    ],
)
def test_each_way_to_memory_that_a_block_shares(space, making, clauses, definitions):
    type, x = f"memref<40xf64, {space}>", np.arange(120.0)
    body, clauses, definitions = (t.replace("TYPE", type) for t in (making, clauses, definitions))
    host = "%room = arith.constant 320 : i32"
    settings = {"clauses": clauses, "definitions": definitions, "host": host}
    launch(body + reversal(type), grid=3, block=40, **settings, x=x)
    np.testing.assert_array_equal(x, np.arange(120.0).reshape(3, 40)[:, ::-1].ravel())


def test_private_memory_constants_and_calls():
    own = "memref<4xi32, #gpu.address_space<private>>"
    definitions = f"""
      memref.global "private" constant @primes : memref<4xi32> = dense<[2, 3, 5, 7]>
      func.func private @"1st.fill"(%to: {own}, %factor: i32) {{
        %primes = memref.get_global @primes : memref<4xi32>
        affine.for %n = 0 to 4 {{
          %prime = affine.load %primes[%n] : memref<4xi32>
          %product = arith.muli %prime, %factor : i32
          affine.store %product, %to[%n] : {own}
        }}
        return
      }}
      func.func private @exp(%n: i32) -> i32 attributes {{no_inline}} {{
        %one = arith.constant 1 : i32
        %is_last = arith.cmpi sle, %n, %one : i32
        cf.cond_br %is_last, ^last, ^more
      ^last:
        return %one : i32
      ^more:
        %less = arith.subi %n, %one : i32
        %half = func.call @exp(%less) : (i32) -> i32
        %whole = arith.addi %half, %half : i32
        return %whole : i32
      }}"""
    body = f"""
      %v = memref.load %x[%i] : $x
      %power = func.call @exp(%v) : (i32) -> i32
      func.call @"1st.fill"(%own, %power) : ({own}, i32) -> ()
      %r = memref.load %own[%i] : {own}
      memref.store %r, %x[%i] : $x"""
    x = np.arange(1, 5, dtype=np.int32)
    launch(body, block=4, clauses=f"private(%own : {own})", definitions=definitions, x=x)
    assert x.tolist() == [2, 6, 20, 56]


def test_a_thread_ends_from_inside_loops():
    x = np.zeros(40, np.int64)
    body = """
      scf.for %n = %at0 to %size3 step %at1 {
        %is_own = arith.cmpi eq, %n, %i : index
        scf.if %is_own {
          nvvm.exit
        }
        %count = arith.index_cast %n : index to i64
        memref.store %count, %x[%i] : $x
        gpu.barrier
      }"""
    launch(body, block=40, x=x)
    assert x.tolist() == [0, *range(39)]


def test_arguments_of_each_type():
    arrays = {f"x{n}": np.array([1, 0], dtype) for n, dtype in enumerate(DTYPES.values())}
    host = "\n".join(f"%of_{x} = memref.load %host_{x}[%at0] : $host_{x}" for x in arrays)
    body = "\n".join(f"memref.store %of_{x}, %{x}[%at1] : ${x}" for x in arrays)
    unusual = {
        "i17": "sitofp",
        "i128": "sitofp",
        "i200": "sitofp",
        "vector<3xi8>": "sitofp",
        "vector<5xi1>": "uitofp",
    }
    out = np.zeros(len(unusual), np.float32)
    for n, (type, cast) in enumerate(unusual.items()):
        scalar = type.rstrip(">").split("x")[-1]
        host += f"""
          %wide{n} = arith.extsi %of_x0 : i1 to i256
          %one{n} = arith.trunci %wide{n} : i256 to {scalar}"""
        value = f"%one{n}"
        if scalar != type:
            host += f"\n%all{n} = vector.broadcast %one{n} : {scalar} to {type}"
            body += f"\n%lane{n} = vector.extract %all{n}[2] : {scalar} from {type}"
            value = f"%lane{n}"
        body += f"""
          %float{n} = arith.{cast} {value} : {scalar} to f32
          memref.store %float{n}, %out[%at{n}] : $out"""
    launch(body, block=1, host=host, out=out, **arrays)
    assert all(x.tolist() == [1, 1] for x in arrays.values())
    assert out.tolist() == [-1, -1, -1, -1, 1]


@pytest.mark.parametrize("name", ["step", '"a.b-c"', "sin"])
def test_a_barrier_shows_what_others_wrote_to_a_buffer_without_aliases(name):
    x = np.array([3, 0, 0, 0], np.int32)
    definitions = f"""
      gpu.module @kernels {{
        gpu.func @{name}(%x: $x {{llvm.noalias}}) kernel {{
          %i = gpu.thread_id x
          %zero = arith.constant 0 : index
          %old = memref.load %x[%zero] : $x
          gpu.barrier
          %is_first = arith.cmpi eq, %i, %zero : index
          scf.if %is_first {{
            %doubled = arith.addi %old, %old : i32
            memref.store %doubled, %x[%zero] : $x
          }}
          gpu.barrier
          %new = memref.load %x[%zero] : $x
          gpu.barrier
          memref.store %new, %x[%i] : $x
          gpu.return
        }}
      }}"""
    body = f"""
      %one = arith.constant 1 : index
      %four = arith.constant 4 : index
      %any = memref.cast %x : $x to memref<*xi32>
      gpu.host_register %any : memref<*xi32>
      gpu.launch_func @kernels::@{name} blocks in (%one, %one, %one)
          threads in (%four, %one, %one) args(%x : $x)
      gpu.host_unregister %any : memref<*xi32>"""
    run(body, definitions=definitions, attributes="gpu.container_module", x=x)
    assert x.tolist() == [6] * 4


def test_printing_and_a_failed_assertion():
    """In a process of its own, which can use the card no more."""
    text = """
    func.func @main() {
      %one = arith.constant 1 : index
      %small = arith.constant -3 : i8
      %half = arith.constant 0.5 : f16
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
                 threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
        gpu.printf "plain\\n"
        gpu.printf "%d %.2f %lld\\n", %small, %half, %sx : i8, f16, index
        gpu.terminator
      }
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
                 threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
        %is_second = arith.cmpi eq, %tx, %one : index
        cf.assert %is_second, "not the second thread"
        gpu.terminator
      }
      return
    }"""
    sparse_run = "from sparse_opt.cli.run import main; exit(main())"
    status, out, err = run_process(sys.executable, "-c", sparse_run, "-", stdin=text)
    assert (status, out) == (1, "plain\n-3 0.50 1\n")
    assert ":15" in err and "not the second thread" in err and "Traceback" not in err
