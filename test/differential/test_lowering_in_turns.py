"""The passes that lower one dialect each: alone, in any order, and taking turns with mlir-opt."""

import random
from functools import cache

import pytest
from support import (
    assert_same_as_llvm,
    mlir_opt,
    mlir_runner,
    needs_llvm,
    sparse_opt,
    without_addresses,
)
from test_lowering import INPUTS, LLVM_LOWERING

pytestmark = needs_llvm

GENERIC = "--mlir-print-op-generic"
STRUCTURE = [*LLVM_LOWERING[:7], "--convert-complex-to-standard", "--convert-math-to-libm"]
CONVERSIONS = [
    "--convert-vector-to-llvm",
    "--finalize-memref-to-llvm",
    *(f"--convert-{name}-to-llvm" for name in ("math", "complex", "func", "index", "arith")),
    *("--convert-cf-to-llvm", "--convert-ub-to-llvm"),
]
RECONCILE = "--reconcile-unrealized-casts"
PROGRAMS = ["lowering_vectors.mlir", "lowering_buffers.mlir"]


def printed(text, *turns):
    for tool, *flags in turns:
        text = tool(GENERIC, *flags, stdin=text).checked()
    return without_addresses(mlir_runner(text).checked())


@cache
def source_and_output(name):
    text = (INPUTS / name).read_text()
    return text, printed(text, (mlir_opt, *LLVM_LOWERING))


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("seed", range(3))
def test_any_order_while_loops_remain(name, seed):
    text, expected = source_and_output(name)
    flags = [*CONVERSIONS, "--convert-scf-to-cf", "--convert-complex-to-standard"]
    flags = ["--lower-affine", *random.Random(seed).sample(flags, len(flags))]
    rest = ["--convert-scf-to-cf", "--convert-math-to-libm", *CONVERSIONS, RECONCILE]
    assert printed(text, (sparse_opt, *flags, *rest)) == expected


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("tools", [(sparse_opt, mlir_opt), (mlir_opt, sparse_opt)])
def test_the_tools_take_turns(name, tools):
    text, expected = source_and_output(name)
    # mlir-opt lowers a generic_atomic_rmw only once its body is lowered.
    flags = [*sorted(CONVERSIONS, key=lambda flag: "memref" in flag), RECONCILE]
    turns = zip(tools * len(flags), flags, strict=False)
    assert printed(text, (mlir_opt, *STRUCTURE), *turns) == expected


def test_convert_to_llvm_finishes_what_mlir_opt_began():
    text, expected = source_and_output("lowering_buffers.mlir")
    begun = (mlir_opt, *STRUCTURE, "--finalize-memref-to-llvm", "--convert-func-to-llvm")
    assert printed(text, begun, (sparse_opt, "--convert-to-llvm")) == expected


CALLS = """
func.func @bump(%m: memref<2x3xindex SPACE>, %i: index) -> (memref<2x3xindex SPACE>, index) {
  %old = memref.load %m[%i, %i] : memref<2x3xindex SPACE>
  %new = index.add %old, %i
  memref.store %new, %m[%i, %i] : memref<2x3xindex SPACE>
  cf.br ^done(%m, %old : memref<2x3xindex SPACE>, index)
^done(%same: memref<2x3xindex SPACE>, %was: index):
  return %same, %was : memref<2x3xindex SPACE>, index
}
func.func @main() {
  %one = arith.constant 1 : index
  %six = arith.constant 6 : index
  %m = memref.alloc() : memref<2x3xindex SPACE>
  memref.store %six, %m[%one, %one] : memref<2x3xindex SPACE>
  %r:2 = call @bump(%m, %one) : (memref<2x3xindex SPACE>, index) -> (memref<2x3xindex SPACE>, index)
  %now = memref.load %r#0[%one, %one] : memref<2x3xindex SPACE>
  %any = memref.cast %m : memref<2x3xindex SPACE> to memref<*xindex SPACE>
  %columns = memref.dim %any, %one : memref<*xindex SPACE>
  %bits = index.sizeof
  %product = arith.muli %now, %r#1 : index
  %sum = arith.addi %product, %columns : index
  %0 = arith.index_cast %sum : index to i32
  %1 = arith.index_cast %bits : index to i32
  vector.print %0 : i32
  vector.print %1 : i32
  DEALLOC
  return
}
"""
NARROW = {
    flag: "=index-bitwidth=32"
    for flag in CONVERSIONS
    if not any(name in flag for name in ("vector", "math", "complex"))
}


@pytest.mark.parametrize(
    ("options", "space"),
    [
        (NARROW, ""),
        ({}, ", 1"),
        ({"--convert-func-to-llvm": "=use-bare-ptr-memref-call-conv"}, ""),
        ({"--finalize-memref-to-llvm": "=use-aligned-alloc"}, ""),
    ],
)
@pytest.mark.parametrize("tools", [(sparse_opt, mlir_opt), (mlir_opt, sparse_opt)])
def test_options_give_the_types_of_mlir_opt(options, space, tools):
    # mlir-opt cannot free in another memory space.
    text = CALLS.replace("DEALLOC", "" if space else "memref.dealloc %m : memref<2x3xindex>")
    flags = [flag + options.get(flag, "") for flag in CONVERSIONS]
    turns = (tools[0], *flags[:2], flags[-2]), (tools[1], *flags[2:], RECONCILE)
    bits = "32" if options is NARROW else "64"
    assert printed(text.replace(" SPACE", space), *turns).split() == ["45", bits]


@pytest.mark.parametrize("flags", [["--convert-to-llvm"], [*CONVERSIONS, RECONCILE]])
def test_a_reshape_to_an_unknown_rank(flags):
    text = """
    memref.global constant @data : memref<6xi32> = dense<[1, 2, 3, 4, 5, 6]>
    memref.global constant @shape : memref<3xi32> = dense<[3, 1, 2]>
    func.func private @printMemrefI32(memref<*xi32>)
    func.func @main() {
      %data = memref.get_global @data : memref<6xi32>
      %three = memref.get_global @shape : memref<3xi32>
      %shape = memref.cast %three : memref<3xi32> to memref<?xi32>
      %any = memref.reshape %data(%shape) : (memref<6xi32>, memref<?xi32>) -> memref<*xi32>
      call @printMemrefI32(%any) : (memref<*xi32>) -> ()
      return
    }
    """
    # mlir-opt reads any shape as if it held indices.
    expected = printed(
        text.replace("3xi32", "3xi64").replace("?xi32", "?xi64"), (mlir_opt, *LLVM_LOWERING)
    )
    assert printed(text, (sparse_opt, *flags)) == expected


def test_scalable_vectors_are_lowered_to_valid_code():
    text = """
    func.func @f(%v: vector<[4]xi1>, %part: vector<2xi1>) -> vector<[8]xi1> {
      %0 = vector.broadcast %v : vector<[4]xi1> to vector<2x[4]xi1>
      %1 = vector.shape_cast %0 : vector<2x[4]xi1> to vector<[8]xi1>
      %2:2 = vector.deinterleave %1 : vector<[8]xi1> -> vector<[4]xi1>
      %3 = vector.scalable.extract %1[4] : vector<[4]xi1> from vector<[8]xi1>
      %4 = vector.interleave %2#0, %3 : vector<[4]xi1> -> vector<[8]xi1>
      %5 = vector.scalable.insert %part, %4[2] : vector<2xi1> into vector<[8]xi1>
      return %5 : vector<[8]xi1>
    }
    """
    lowered = sparse_opt("--convert-vector-to-llvm", stdin=text).checked()
    assert " vector." not in mlir_opt(stdin=lowered).checked()


def test_calls_of_libm_are_spelled_alike():
    text = """
    func.func @f(%h: f16, %v: vector<2x2xf32>, %s: vector<f64>, %z: complex<f64>) -> f32 {
      %0 = math.powf %h, %h fastmath<fast> : f16
      %1 = math.erf %v : vector<2x2xf32>
      %2 = math.fma %s, %s, %s : vector<f64>
      %half = arith.constant 0.5 : f32
      %3 = math.sin %half : f32
      %4 = complex.pow %z, %z : complex<f64>
      %5 = complex.angle %4 : complex<f64>
      %6 = complex.exp %z : complex<f64>
      return %3 : f32
    }
    """
    assert_same_as_llvm(text, "--convert-math-to-libm", "--convert-complex-to-libm")


def test_libm_gets_the_parts_of_a_complex_float_and_has_no_rsqrt():
    text = """
    func.func @show(%z: complex<f32>) {
      %sine = complex.sin %z : complex<f32>
      %part = complex.im %sine : complex<f32>
      vector.print %part : f32
      %real = complex.re %z : complex<f32>
      %root = math.rsqrt %real : f32
      vector.print %root : f32
      return
    }
    func.func @main() {
      %z = complex.constant [0.25 : f32, 2.0 : f32] : complex<f32>
      call @show(%z) : (complex<f32>) -> ()
      return
    }
    """
    flags = "--convert-complex-to-libm", "--convert-math-to-libm", *CONVERSIONS, RECONCILE
    assert printed(text, (sparse_opt, *flags)).split() == ["3.51411", "2"]


def test_a_function_named_like_one_of_libm_does_not_call_itself():
    text = """
    func.func @cbrt(%x: f64) -> f64 {
      %root = math.cbrt %x : f64
      %sum = arith.addf %root, %x : f64
      return %sum : f64
    }
    func.func @main() {
      %eight = arith.constant 8.0 : f64
      %ten = call @cbrt(%eight) : (f64) -> f64
      vector.print %ten : f64
      return
    }
    """
    assert printed(text, (sparse_opt, "--convert-math-to-libm", *CONVERSIONS, RECONCILE)) == "10\n"


def test_casts_are_reconciled_alike():
    text = """
    %a = builtin.unrealized_conversion_cast %b : i8 to i16
    %b = builtin.unrealized_conversion_cast %a : i16 to i8
    func.func @f(%x: i64, %y: i1) -> (i64, i1, i32, i1) {
      %0:2 = builtin.unrealized_conversion_cast %x, %y : i64, i1 to f32, f32
      %1 = builtin.unrealized_conversion_cast %0#0, %0#1 : f32, f32 to i32
      %2:2 = builtin.unrealized_conversion_cast %1 : i32 to i64, i1
      %3 = builtin.unrealized_conversion_cast %0#1 : f32 to i1
      %unused = builtin.unrealized_conversion_cast %x : i64 to index
      return %2#0, %2#1, %1, %3 : i64, i1, i32, i1
    }
    """
    assert_same_as_llvm(text[text.index("func.func") :], RECONCILE)
    assert "i16" not in sparse_opt(RECONCILE, stdin=text).checked()


def test_c_interfaces_are_requested_alike():
    text = "func.func private @declared()\nfunc.func @defined() { return }"
    assert_same_as_llvm(text, "--llvm-request-c-wrappers")
