"""Which loops may be vectorized, and the reason given for the others."""

import pytest

import sparse_opt
from sparse_opt.dialects import scf
from sparse_opt.transforms.kernels.sparse_vectorization import Plan, analyze

PROGRAM = """
#Unique = #sparse_tensor.encoding<{{map = (i) -> (i : compressed)}}>
#Repeating = #sparse_tensor.encoding<{{map = (i) -> (i : compressed(nonunique))}}>
func.func @f(%t: tensor<?xi32>, %u: tensor<?xi32, #Unique>, %r: tensor<?xi32, #Repeating>,
             %y: {V}, %m: memref<?x?xi32>, %apart: memref<?xi32, strided<[2]>>,
             %bits: memref<?xi1>, %bit: i1, %n: index, %k: i32) {{
  %c1 = arith.constant 1 : index
  %x = bufferization.to_buffer %t : tensor<?xi32> to {V}
  %same = bufferization.to_buffer %t : tensor<?xi32> to {V}
  %unique = sparse_tensor.coordinates %u {{level = 0 : index}} : tensor<?xi32, #Unique> to {C}
  %repeating = sparse_tensor.coordinates %r {{level = 0 : index}} : tensor<?xi32, #Repeating> to {C}
  scf.for %i = %c1 to %n step %c1 {carried} {{
    {body}
  }} {{"Emitted from" = "linalg.generic"}}
  return
}}
"""
V, C = "memref<?xi32>", "memref<?xindex>"
NEXT = "%j = arith.addi %i, %c1 : index"
TERM = f"%a = memref.load %x[%i] : {V}"


def copy(source, target):
    return f"%a = memref.load {source} : {V} memref.store %a, {target} : {V}"


def through(coordinates):
    return f"%j = memref.load {coordinates}[%i] : {C}"


def total(*steps):
    return " ".join([TERM, *(f"{step} : i32" for step in steps), "scf.yield %new : i32"])


def verdict(body):
    carried = "iter_args(%old = %k) -> i32" if "%old" in body else ""
    module = sparse_opt.parse(PROGRAM.format(V=V, C=C, carried=carried, body=body))
    return analyze(module.find_all(scf.ForOp)[0])


@pytest.mark.parametrize(
    "body",
    [
        copy("%same[%i]", "%x[%i]"),
        f"{NEXT} {copy('%y[%i]', '%x[%j]')}",
        through("%unique") + copy("%x[%j]", "%x[%j]"),
        through("%repeating") + copy("%y[%j]", "%x[%j]"),
        total("%new = arith.subi %old, %a"),
    ],
)
def test_independent_iterations(body):
    assert isinstance(verdict(body), Plan)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"{NEXT} {copy('%x[%i]', '%x[%j]')}", "an earlier iteration stored"),
        (f"{NEXT} {copy('%same[%i]', '%x[%j]')}", "an earlier iteration stored"),
        (through("%repeating") + copy("%x[%j]", "%x[%j]"), "update the same element"),
        (f"memref.store %k, %y[%n] : {V} memref.store %k, %x[%i] : {V}", "keep their order"),
        ("memref.store %k, %apart[%i] : memref<?xi32, strided<[2]>>", "not next to each other"),
        ("memref.store %k, %m[%i, %i] : memref<?x?xi32>", "other than the last"),
        ("memref.store %bit, %bits[%i] : memref<?xi1>", "takes a byte"),
        (total("%new = arith.subi %a, %old"), "sign alternates"),
        (total("%b = arith.muli %a, %old", "%new = arith.addi %old, %b"), "total so far"),
        (total("%new = arith.maxsi %old, %a"), "not a sum"),
        (f"memref.store %k, %y[%i] : {V} " + total("%new = arith.addi %old, %a"), "their order"),
    ],
)
def test_refusals(body, reason):
    assert reason in verdict(body).reason
