"""Hand-written kernels that LLVM's back end aborts on or gets wrong, unless they are helped."""

import re

import numpy as np
import pytest
from gpu.launching import launch, rows
from support import sparse_opt

pytestmark = pytest.mark.usefixtures("cuda")

LOAD = "%v = memref.load %x[%i] : $x\n"
X = np.array([5, -3, 2**40 + 7, -(2**62)])


def through(element, lanes, middle):
    """Cuts `%v` down to `%a#`, and extends to `%r#` the last lane of the `%b#` of `middle`."""
    type, bits = f"vector<{lanes}x{element}>" if lanes else element, int(element[1:])
    down, up = ("trunci", "extsi") if bits < 64 else ("extsi", "trunci")
    made = f"vector.broadcast %n# : {element} to" if lanes else "arith.ori %n#, %n# :"
    last = f"vector.extract %b#[{lanes - 1}] : {element} from" if lanes else "arith.ori %b#, %b# :"
    return (
        f"""%n# = arith.{down} %v : i64 to {element}
      %a# = {made} {type}
      {middle.replace("TYPE", type)}
      %l# = {last} {type}
      %r# = arith.{up} %l# : {element} to i64""",
        type,
    )


def cut(element):
    unused = max(64 - int(element[1:]), 0)
    return X << unused >> unused


def test_odd_types_pass_through_calls():
    kinds = [("i65", 0), ("i96", 0), ("i1", 2), ("i1", 3), ("i2", 16), ("i17", 3)]
    call = "%w#, %b# = func.call @swap#(%a#, %v) : (TYPE, i64) -> (i64, TYPE)"
    steps, types = zip(*(through(*kind, call) for kind in kinds), strict=True)
    definitions = "".join(
        f"""func.func private @swap{n}(%a: {type}, %b: i64) -> (i64, {type})
            attributes {{no_inline}} {{
          gpu.barrier
          return %b, %a : i64, {type}
        }}"""
        for n, type in enumerate(types)
    )
    out = np.zeros((len(steps), len(X)), int)
    launch(LOAD + rows(steps), block=len(X), definitions=definitions, x=X.copy(), out=out)
    np.testing.assert_array_equal(out, [cut(element) for element, _ in kinds])


def test_vectors_within_a_byte_pass_through_memory():
    bits, out = np.array([[1, 0, 0, 1], [0, 1, 3, 2]], np.int8), np.zeros((2, 4), np.int8)
    shared = "memref<2xvector<4xi1>, 3>"
    body = f"""
      %bytes = vector.load %bits[%i, %at0] : $bits, vector<4xi8>
      %low = arith.trunci %bytes : vector<4xi8> to vector<4xi1>
      memref.store %low, %shared[%i] : {shared}
      gpu.barrier
      %other = arith.xori %i, %at1 : index
      %found = memref.load %shared[%other] : {shared}
      %wide = arith.extui %found : vector<4xi1> to vector<4xi8>
      vector.store %wide, %out[%i, %at0] : $out, vector<4xi8>"""
    launch(body, block=2, clauses=f"workgroup(%shared : {shared})", bits=bits, out=out)
    np.testing.assert_array_equal(out, bits[::-1] & 1)


def test_globals_of_odd_integers():
    elements = ["i17", "i24", "i48", "i96"]
    definitions = "".join(
        f'memref.global "private" constant @g{n} : memref<4x{e}> = dense<{cut(e).tolist()}>\n'
        for n, e in enumerate(elements)
    )
    steps = [
        f"""%g# = memref.get_global @g# : memref<4x{e}>
        %e# = memref.load %g#[%i] : memref<4x{e}>
        %w# = arith.extui %e# : {e} to i128
        %r# = arith.trunci %w# : i128 to i64"""
        for e in elements
    ]
    out = np.zeros((len(steps), len(X)), int)
    launch(rows(steps), block=len(X), definitions=definitions, out=out)
    np.testing.assert_array_equal(out, [X % 2**17, X % 2**24, X % 2**48, X])


def test_odd_integers_in_the_memory_of_a_block():
    step = """%n# = arith.trunci %v : i64 to i17
      %sum# = gpu.all_reduce add %n# {} : (i17) -> i17
      %r# = arith.extui %sum# : i17 to i64"""
    out = np.zeros((1, len(X)), int)
    launch(LOAD + rows([step]), block=len(X), x=X.copy(), out=out)
    assert (out == X.sum() % 2**17).all()


def test_an_atomic_on_the_last_byte_of_a_global():
    x = np.arange(3, dtype=np.int8)
    body = """
      %g = memref.get_global @g : memref<3xi8>
      %old = memref.atomic_rmw addi %v, %g[%i] : (i8, memref<3xi8>) -> i8
      %new = memref.load %g[%i] : memref<3xi8>
      memref.store %new, %x[%i] : $x"""
    definitions = 'memref.global "private" @g : memref<3xi8> = dense<[10, 20, 30]>'
    launch(LOAD + body, block=3, definitions=definitions, x=x)
    assert x.tolist() == [10, 21, 32]


def test_an_aligned_masked_load_fills_and_reads_no_further():
    x, out = np.array([1, 2], np.int32), np.zeros(4, np.int32)
    body = """
      %mask = vector.constant_mask [2] : vector<4xi1>
      %filler = arith.constant dense<9> : vector<4xi32>
      %r = vector.maskedload %x[%i], %mask, %filler {alignment = 16}
          : $x, vector<4xi1>, vector<4xi32> into vector<4xi32>
      vector.store %r, %out[%i] : $out, vector<4xi32>"""
    launch(body, block=1, x=x, out=out)
    assert out.tolist() == [1, 2, 9, 9]


@pytest.mark.parametrize("attributes", ["", "attributes {no_inline}"])
def test_a_function_updates_private_or_common_memory_atomically(attributes):
    x, total = np.arange(1, 9, dtype=np.int32), np.ones(1, np.int32)
    definitions = f"""
      func.func private @scale(%m: memref<?xi32>, %at: index, %by: i32) {attributes} {{
        %old = memref.atomic_rmw muli %by, %m[%at] : (i32, memref<?xi32>) -> i32
        return
      }}"""
    body = """
      %own = memref.alloca() : memref<2xi32>
      %odd = arith.andi %i, %at1 : index
      memref.store %v, %own[%odd] : memref<2xi32>
      %first = memref.cast %own : memref<2xi32> to memref<?xi32>
      %second = memref.cast %total : $total to memref<?xi32>
      func.call @scale(%first, %odd, %v) : (memref<?xi32>, index, i32) -> ()
      func.call @scale(%second, %at0, %v) : (memref<?xi32>, index, i32) -> ()
      %square = memref.load %own[%odd] : memref<2xi32>
      memref.store %square, %x[%i] : $x"""
    launch(LOAD + body, block=8, definitions=definitions, x=x, total=total)
    assert x.tolist() == [n * n for n in range(1, 9)] and total == 40320


def test_calls_by_address_of_functions_that_only_a_device_can_run():
    """One has the name that its kernel would get."""
    definitions = "".join(
        f"""func.func private @{name}() -> index {{
          %n = gpu.{op} x
          return %n : index
        }}"""
        for name, op in (("main_kernel", "thread_id"), ("size", "block_dim"))
    )
    body = """
      %first = func.constant @main_kernel : () -> index
      %second = func.constant @size : () -> index
      %is_early = arith.cmpi ult, %i, %at2 : index
      %chosen = arith.select %is_early, %first, %second : () -> index
      %n = func.call_indirect %chosen() : () -> index
      %r = arith.index_cast %n : index to i64
      memref.store %r, %out[%i] : $out"""
    out = np.zeros(4, int)
    launch(body, block=4, definitions=definitions, out=out)
    assert out.tolist() == [0, 1, 4, 4]


def test_a_constant_tensor():
    out = np.zeros(3, np.int32)
    body = """
      %table = arith.constant dense<[7, 8, 9]> : tensor<3xi32>
      %r = tensor.extract %table[%i] : tensor<3xi32>
      memref.store %r, %out[%i] : $out"""
    launch(body, block=3, out=out)
    assert out.tolist() == [7, 8, 9]


def program(body, definitions="", host=""):
    return f"""{definitions}
    func.func @main(%n: index, %x: i32, %out: memref<?xi32>) {{ {host}
      gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n)
          threads(%i, %j, %k) in (%l = %n, %m = %n, %o = %n) {{ {body}
        gpu.terminator
      }}
      return
    }}"""


def stored(making, type):
    return f"%own = {making} : {type} memref.store %x, %own[%i] : {type}"


def test_the_stack_grows_on_any_target():
    body = """
      %any = memref.reshape %out(%sizes) : (memref<?xi32>, memref<?xindex>) -> memref<*xi32>
      %flat = memref.cast %any : memref<*xi32> to memref<?xi32>
      %size = memref.dim %any, %j : memref<*xi32>
      memref.store %x, %flat[%size] : memref<?xi32>"""
    text = program(body, host="%sizes = gpu.alloc (%n) : memref<?xindex>")
    flags = "--gpu-kernel-outlining", "--nvvm-attach-target=chip=sm_75", "--convert-to-llvm"
    assert "alloca.u64" in sparse_opt(*flags, stdin=text).checked()


def test_the_full_product_of_bits_without_optimising():
    body = """
      %bits = vector.load %out[%i] : memref<?xi32>, vector<5xi32>
      %bit = arith.trunci %bits : vector<5xi32> to vector<5xi1>
      %ones = arith.constant dense<1> : vector<5xi32>
      %other = arith.cmpi sgt, %bits, %ones : vector<5xi32>
      %low, %high = arith.mulsi_extended %bit, %other : vector<5xi1>
      %r = arith.extui %high : vector<5xi1> to vector<5xi32>
      vector.store %r, %out[%i] : memref<?xi32>, vector<5xi32>"""
    flags = "--gpu-kernel-outlining", "--nvvm-attach-target=chip=sm_80 O=0", "--convert-to-llvm"
    assert ".entry" in sparse_opt(*flags, stdin=program(body)).checked()


CARRIED = """
  %first = memref.alloca() : memref<4xi32>
  %last = scf.for %p = %i to %n step %j iter_args(%old = %first) -> memref<4xi32> {
    %new = memref.alloca() : memref<4xi32>
    scf.yield %new : memref<4xi32>
  }"""


@pytest.mark.parametrize(
    ("message", "parts"),
    [
        ("'vector.vscale' cannot", ["%s = vector.vscale"]),
        ("'arith.trunci' works on i0", ["%s = arith.trunci %x : i32 to i0"]),
        ("'memref.alloca' .* space 2", [stored("memref.alloca()", "memref<4xi32, 2>")]),
        ("'memref.alloca' .* global memory", [stored("memref.alloca()", "memref<4xi32, 1>")]),
        ("the next round of its loop", [CARRIED]),
        ("4000000 bytes of private", [stored("memref.alloca()", "memref<1000000xi32>")]),
        (
            "'memref.store' .* constant memory",
            [
                stored("memref.get_global @g", "memref<4xi32, 4>"),
                'memref.global "private" @g : memref<4xi32, 4> = dense<1>',
            ],
        ),
        (
            "'memref.get_global' names @g, which is written",
            [
                stored("memref.get_global @g", "memref<4xi32>"),
                'memref.global "private" @g : memref<4xi32> = dense<1>',
                "%seen = memref.get_global @g : memref<4xi32>",
            ],
        ),
        (
            "'memref.copy' needs the ranks",
            [
                """%any = memref.cast %out : memref<?xi32> to memref<*xi32>
                memref.copy %any, %any : memref<*xi32> to memref<*xi32>"""
            ],
        ),
        (
            "launched with a function",
            [
                "func.call_indirect %g() : () -> ()",
                "func.func private @get() -> (() -> ())",
                "%g = func.call @get() : () -> (() -> ())",
            ],
        ),
    ],
)
def test_what_a_gpu_cannot_do(message, parts):
    outcome = sparse_opt("--convert-to-llvm", stdin=program(*parts))
    assert outcome.status == 1 and re.match(rf"<stdin>:\d+:\d+: error: .*{message}", outcome.err)
