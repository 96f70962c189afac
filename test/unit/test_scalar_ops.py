"""The errors, builders and values of scalar ops, where LLVM's tools cannot vouch for them."""

import math

import pytest

import sparse_opt
from sparse_opt.dialects import arith
from sparse_opt.dialects.scalar_table import Undefined, evaluator
from sparse_opt.ir import (
    Block,
    Builder,
    ComplexType,
    VectorType,
    bf16,
    end_of,
    f16,
    f32,
    f64,
    i8,
    i32,
    index,
    verify,
)

ARGUMENTS = "%i: i32, %f: f32, %h: f16, %z: complex<f32>, %v: vector<2xi32>"


def parse_op(text):
    return sparse_opt.parse(f"func.func @f({ARGUMENTS}) {{\n{text}\nreturn\n}}").walk()[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arith.addi %f, %f : f32", "must be a signless integer"),
        ("arith.addi %i : i32", "2:15: error: expected ',', but found ':'"),
        ("arith.addi %i, %i fastmath<fast> : i32", "or 'overflow', but found 'fastmath'"),
        ("arith.addf %f, %f fastmath<quick> : f32", "'quick' is not one of"),
        ("arith.addf %f, %f fastmath : f32", "2:28: error: expected '<'"),
        ("arith.andi %i, %i exact : i32", "2:19: error: .* but found 'exact'"),
        ("arith.divsi %i, %i exact exact : i32", "2:26: error: .* but found 'exact'"),
        ("arith.cmpi olt, %i, %i : i32", "'olt' is not one of"),
        ('"arith.cmpi"(%i, %i) <{predicate = 10}> : (i32, i32) -> i1', "from 0 .eq. to 9"),
        ('"arith.cmpi"(%v, %v) <{predicate = 0}> : (vector<2xi32>, vector<2xi32>) -> i1', "vector"),
        ("arith.extsi %i : i32 to i8", "needs a result that is wider"),
        ("arith.bitcast %i : i32 to f64", "needs a result that is as wide"),
        ("arith.index_cast %i : i32 to i64", "between index and an integer"),
        ("arith.sitofp %v : vector<2xi32> to vector<3xf32>", "same shape"),
        ("arith.constant 1 : ui8", "use the signless i8"),
        ("arith.constant [1]", "expected a constant with a type"),
        ('"arith.constant"() <{value = 1 : i8}> : () -> i32', "be i8 to match 'value'"),
        ("arith.addui_extended %i, %i : i32, i32", "must be i1"),
        ("complex.re %f : f32", "expected a complex number"),
        ("complex.constant [1.0, 2.0] : complex<f32>", "numbers of the type f32"),
        ("complex.bitcast %z : complex<f32> to i32", "types of one width"),
    ],
)
def test_invalid_op_is_explained(text, message):
    with pytest.raises(sparse_opt.SparseOptError, match=message):
        parse_op(text)


@pytest.mark.parametrize(
    ("source", "target", "names"),
    [
        (i32, i32, ""),
        (i8, index, "index_cast"),
        (i8, i32, "extui"),
        (index, f32, "index_cast uitofp"),
        (f64, index, "fptoui index_cast"),
        (f16, bf16, "extf truncf"),
        (VectorType((4,), f64), VectorType((4,), f32), "truncf"),
        (i8, ComplexType(f32), "uitofp constant create"),
        (ComplexType(f32), f64, "re extf"),
        (ComplexType(f32), ComplexType(f64), "re im extf extf create"),
    ],
)
def test_cast_builds_valid_steps(source, target, names):
    block = Block([source])
    assert arith.cast(Builder(end_of(block)), block.arguments[0], target).type is target
    assert [op.name.partition(".")[2] for op in block] == names.split()
    for op in block:
        verify(op)


JUST_ABOVE_ONE = 1 + 2**-10


@pytest.mark.parametrize(
    ("text", "operands", "expected"),
    [
        ("arith.truncf %f to_nearest_even : f32 to f16", [1 + 2**-11], 1),
        ("arith.truncf %f to_nearest_away : f32 to f16", [1 + 2**-11], JUST_ABOVE_ONE),
        ("arith.truncf %f upward : f32 to f16", [1 + 2**-20], JUST_ABOVE_ONE),
        ("arith.truncf %f upward : f32 to f16", [-1 - 2**-20], -1),
        ("arith.truncf %f downward : f32 to f16", [-1 - 2**-20], -JUST_ABOVE_ONE),
        ("arith.truncf %f toward_zero : f32 to f16", [1e6], 65504),
        ("arith.scaling_extf %h, %f : f16, f32 to f32", [1.5, 5.0], 6),
        ("arith.scaling_truncf %f, %f : f32, f32 to f16", [6.0, 4.0], 1.5),
        ("math.isnormal %h : f16", [2.0**-14], 1),
        ("math.isnormal %h : f16", [2.0**-15], 0),
        ("math.isinf %f : f32", [-math.inf], 1),
        ("math.isinf %f : f32", [math.nan], 0),
        ("math.clampf %f to [%f, %f] : f32", [0.0, 1.0, 3.0], 1),
        ("math.clampf %f to [%f, %f] : f32", [2.0, 1.0, 3.0], 2),
        ("math.clampf %f to [%f, %f] : f32", [4.0, 1.0, 3.0], 3),
        ("complex.bitcast %z : complex<f32> to i64", [1 + 2j], 0x4000_0000_3F80_0000),
    ],
)
def test_value(text, operands, expected):
    assert evaluator(parse_op(text))(*operands) == expected


@pytest.mark.parametrize(
    ("text", "operands", "traps"),
    [
        ("arith.remui %i, %i : i32", [1, 0], True),
        ("arith.divsi %i, %i : i32", [-(2**31), -1], True),
        ("arith.shli %i, %i : i32", [1, 32], False),
        ("arith.fptoui %f : f32 to i8", [-1.0], False),
    ],
)
def test_undefined_value(text, operands, traps):
    with pytest.raises(Undefined) as caught:
        evaluator(parse_op(text))(*operands)
    assert caught.value.traps is traps
