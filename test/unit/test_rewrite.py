"""The greedy driver and the type conversion driver, with patterns of the tests' own."""

import pytest

from sparse_opt import SparseOptError, parse, run_pipeline
from sparse_opt.dialects import arith, complex, func
from sparse_opt.dialects.structural import STRUCTURAL_PATTERNS
from sparse_opt.ir import ComplexType, verify
from sparse_opt.rewrite import (
    Legality,
    NoMatch,
    TypeConverter,
    apply_patterns,
    convert_ops,
    pattern,
)

TWO_SUBTRACTIONS = """
func.func @f(%a: i32, %b: i32) -> i32 {
  %0 = arith.subi %a, %b {name = "first"} : i32
  %1 = arith.subi %0, %a {name = "second"} : i32
  return %1 : i32
}"""


@pattern(arith.SubIOp)
def record(op, rewriter, log):
    log.append(op.attributes["name"].value)
    return NoMatch("it only looks")


@pattern(arith.SubIOp)
def swap_forever(op, rewriter):
    op.set_operands(op.operands[::-1])
    return rewriter.modified(op)


@pytest.mark.parametrize(
    ("top_down", "order"), [(True, ["first", "second"]), (False, ["second", "first"])]
)
def test_order_of_visits(top_down, order):
    log = []
    assert apply_patterns(parse(TWO_SUBTRACTIONS), [record.bind(log)], top_down=top_down)
    assert log == order


def test_the_higher_benefit_wins():
    def replacing(position, benefit):
        return pattern(arith.SubIOp, benefit=benefit)(
            lambda op, r: r.replace(op, op.operands[position])
        )

    module = parse(TWO_SUBTRACTIONS.replace("%0, %a", "%0, %b"))
    apply_patterns(module, [replacing(0, 1), replacing(1, 2)])
    assert "return %arg1" in str(module)


def test_limits_end_a_pattern_that_never_rests():
    assert not apply_patterns(parse(TWO_SUBTRACTIONS), [swap_forever], max_rewrites=3)


ADDED_TWICE = """
func.func @f(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %0 = arith.addi %x, %one : i32
  %1 = arith.addi %0, %one : i32
  return %1 : i32
}"""


@pytest.mark.parametrize(
    ("options", "additions"),
    [
        ("", 1),
        ("max-iterations=0", 2),
        ("max-num-rewrites=0", 2),
        ("disable-patterns=combine_offsets", 2),
        ("enable-patterns=combine_offsets", 1),
        ("enable-patterns=compose_map", 2),
    ],
)
def test_options_of_canonicalize(options, additions):
    module = run_pipeline(parse(ADDED_TWICE), f"canonicalize{{{options}}}")
    assert len(module.find_all(arith.AddIOp)) == additions


def test_convergence_needs_a_quiet_round():
    with pytest.raises(SparseOptError, match="raise max-iterations"):
        run_pipeline(parse(ADDED_TWICE), "canonicalize{max-iterations=1 test-convergence}")


@pytest.mark.parametrize(
    ("options", "calls", "additions"),
    [
        ("", 0, 2),
        ("inlining-threshold=0", 1, 1),
        ("default-pipeline=cse", 0, 4),
        ("op-pipelines=func.func(cse)", 0, 4),
    ],
)
def test_options_of_inline(options, calls, additions):
    caller = "func.func @g(%x: i32) -> i32 { %0 = call @f(%x) : (i32) -> i32 return %0 : i32 }"
    module = run_pipeline(parse(ADDED_TWICE + caller), f"inline{{{options}}}")
    assert len(module.find_all(func.CallOp)) == calls
    assert len(module.find_all(arith.AddIOp)) == additions


def test_operands_of_a_wide_op_are_replaced_in_their_places():
    count = 300
    names = [f"%a{n}" for n in range(count)]
    types = ", ".join(["i32"] * count)
    sums = "\n".join(f"%s{n} = arith.addi %a{n}, %zero : i32" for n in range(count))
    module = parse(f"""func.func @f({", ".join(f"{name}: i32" for name in names)}) -> ({types}) {{
        %zero = arith.constant 0 : i32
        {sums}
        return {", ".join(f"%s{n}" for n in reversed(range(count)))} : {types}
    }}""")
    run_pipeline(module, "canonicalize")
    (returned,) = module.find_all(func.ReturnOp)
    assert returned.operands == list(reversed(returned.block.arguments))


def test_a_long_chain_needs_no_recursion():
    links = "\n".join(f"%{n + 1} = arith.muli %{n}, %0 : i32" for n in range(5000))
    module = parse(f"func.func @f(%0: i32) -> i32 {{ {links} return %0 : i32 }}")
    assert not run_pipeline(module, "cse,canonicalize").find_all(arith.MulIOp)


PAIRS = TypeConverter(lambda t: [t.element] * 2 if isinstance(t, ComplexType) else None)


@pattern(complex.AddOp)
def add_parts(op, rewriter):
    sides = zip(*map(rewriter.converted, op.operands), strict=True)
    return rewriter.replace_flattened(op, [arith.addf(rewriter, a, b) for a, b in sides])


def split_complex(text, **options):
    module = parse(text.replace("!c", "complex<f32>"))
    convert_ops(module, [add_parts, *STRUCTURAL_PATTERNS], PAIRS, **options)
    verify(module)
    return str(module)


def test_one_value_becomes_two_through_calls_loops_and_branches():
    converted = split_complex("""
        func.func private @g(!c, index {test.mark}) -> !c
        func.func @f(%z: !c, %n: index) -> !c {
          %r = scf.for %i = %n to %n step %n iter_args(%sum = %z) -> !c {
            %w = func.call @g(%sum, %i) : (!c, index) -> !c
            %next = complex.add %w, %z : !c
            scf.yield %next : !c
          }
          cf.br ^exit(%r : !c)
        ^exit(%result: !c):
          return %result : !c
        }""")
    assert converted == str(
        parse("""
        func.func private @g(f32, f32, index {test.mark}) -> (f32, f32)
        func.func @f(%x: f32, %y: f32, %n: index) -> (f32, f32) {
          %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %y) -> (f32, f32) {
            %w:2 = func.call @g(%a, %b, %i) : (f32, f32, index) -> (f32, f32)
            %re = arith.addf %w#0, %x : f32
            %im = arith.addf %w#1, %y : f32
            scf.yield %re, %im : f32, f32
          }
          cf.br ^exit(%r#0, %r#1 : f32, f32)
        ^exit(%re: f32, %im: f32):
          return %re, %im : f32, f32
        }""")
    )


SQUARE = """func.func @f(%z: !c) -> !c {
  %0 = complex.mul %z, %z : !c
  return %0 : !c
}"""


def test_casts_join_converted_and_tolerated_ops():
    lines = split_complex(SQUARE, legality=lambda op: Legality.TOLERATED).splitlines()
    assert [line.strip() for line in lines[2:6]] == [
        "%0 = builtin.unrealized_conversion_cast %arg0, %arg1 : f32, f32 to complex<f32>",
        "%1 = complex.mul %0, %0 : complex<f32>",
        "%2:2 = builtin.unrealized_conversion_cast %1 : complex<f32> to f32, f32",
        "return %2#0, %2#1 : f32, f32",
    ]


def test_an_illegal_op_is_a_located_error_with_advice():
    with pytest.raises(SparseOptError, match=r":2:8: error: 'complex.mul' .*; run --expand first"):
        split_complex(SQUARE, advice=lambda op: "run --expand first")


def test_composing_a_chain_of_remainders_stays_small():
    step = "affine_map<(d0) -> ((d0 * 5 + 1) mod 7 + d0 floordiv 3)>"
    links = "\n".join(f"%{n + 1} = affine.apply {step}(%{n})" for n in range(40))
    module = parse(f"func.func @f(%0: index) -> index {{ {links} return %40 : index }}")
    assert len(str(run_pipeline(module, "canonicalize"))) < 50_000
