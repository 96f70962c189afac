"""Bad text gets an error at the right place, which says what is wrong."""

import pytest
from support import sparse_opt

from sparse_opt.syntax import table_builder


def in_function(body):
    return f"func.func @f(%a: i32, %x: f32) {{\n{body}\nreturn\n}}"


def with_attribute(text):
    return f"module attributes {{a.b =\n{text}\n}} {{}}"


# Each fault is on line 2, at the column given.
FAULTS = [
    (in_function("%0 = arith.addii %a, %a : i32"), 6, "did you mean 'arith.addi'"),
    (in_function('"no.such"() : () -> ()'), 1, "--allow-unregistered-dialect"),
    (in_function("%0 = arith.addi %a, %b : i32"), 21, "%b is not defined"),
    (in_function("%0 = arith.addi %a, %x : i32"), 21, "used as i32, but has the type f32"),
    (in_function("%a = arith.addi %a, %a : i32"), 1, "%a is defined twice"),
    (in_function("%0:2 = arith.addi %a, %a : i32"), 1, "has 1 result, but 2 named"),
    (in_function("%0 = arith.addi %a#1, %a : i32"), 17, "%a has no result #1"),
    (in_function("%0 = arith.addi %a, %a :"), 25, "expected a type"),
    (in_function("%0 = arith.addi %0, %a : i32"), 6, "not defined on every path"),
    (in_function("cf.br ^gone\n^b:"), 7, "^gone is not defined"),
    (in_function("return"), 1, "must be the last op"),
    (in_function("call @g() : () -> ()"), 1, "@g, which is not a function"),
    (in_function("scf.yield\n^b:"), 1, "must stand directly in"),
    (in_function("scf.for %i = %a to %a stp %a {}"), 23, "did you mean 'step'"),
    (in_function('module { "cf.assert"(%a) : (i32) -> () }'), 10, "needs the attribute 'msg'"),
    ("%c = arith.constant 1 : i32\nfunc.func @f() -> i32 { return %c : i32 }", 25, "from outside"),
    ("func.func private @f()\nfunc.func private @f()", 1, "@f is defined twice"),
    ("#a = 1\n#a = 2", 1, "defined twice"),
    (with_attribute("#missing"), 1, "#missing is not defined"),
    (with_attribute("[1, 256 : i8]"), 5, "out of the range of i8"),
    (with_attribute("1 : f32"), 1, "write 1.0"),
    (with_attribute('"open'), 1, "no closing quote"),
    (with_attribute("[1, 2)"), 6, "expected ']'"),
    (with_attribute("{k, k}"), 5, "given twice"),
    (with_attribute("dense<[[1], [2, 3]]> : tensor<2x1xi8>"), 18, "differs in length"),
    (with_attribute("dense<[1, 2.5]> : tensor<2xi8>"), 11, "expected an integer"),
    (with_attribute("dense<[1, 2]> : tensor<3xi8>"), 1, "have the shape [2]"),
    (with_attribute('dense<"0x0102"> : tensor<3xi8>'), 7, "do not fill"),
    (with_attribute("sparse<[[5]], [1]> : tensor<3xi8>"), 1, "lies outside"),
    (with_attribute("tensor<4xtuple<>>"), 1, "cannot be the element"),
    (with_attribute("tensor<4xcomplex<index>>"), 10, "cannot be the element"),
    (with_attribute("vector<?xf32>"), 8, "cannot be a size"),
    (with_attribute("memref<4xf32, strided<[1, 1]>>"), 1, "layout is for rank 2"),
    (with_attribute("affine_map<(i, j) -> (i * j)>"), 27, "multiply two dimensions"),
    (with_attribute("affine_map<(i) -> (k)>"), 20, "'k' is not a dimension"),
    (with_attribute("#arith.fastmath<fats>"), 17, "did you mean 'fast'"),
    (with_attribute("[" * 300 + "]" * 300), 200, "deeper than 200"),
    ("\n" + "module {" * 300 + "}" * 300, 8 * 201, "deeper than 200"),
]


@pytest.mark.parametrize(("text", "column", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_fault(text, column, message):
    outcome = sparse_opt(stdin=text)
    first = outcome.err.splitlines()[0]
    assert outcome.status == 1
    assert first.startswith(f"<stdin>:2:{column}: error: ")
    assert message in first


def test_a_conflict_in_the_grammar_is_refused():
    with pytest.raises(Exception, match="conflict"):
        table_builder.build_tables('%declare X\nstart: start "+" start | X\n')
