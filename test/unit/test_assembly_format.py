"""An assembly format reads what it prints, and one that cannot is refused."""

import pytest
from support import ROOT, run_command, sparse_opt

from sparse_opt import SparseOptError, parse
from sparse_opt.cli.run_command import command as run_tool
from sparse_opt.ir import (
    Attr,
    Bodies,
    Body,
    DenseArrayAttr,
    Flag,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    OptionalResult,
    Result,
    Results,
    StringAttr,
    Successors,
    TypeAttr,
    i8,
)
from sparse_opt.ir.constraints import INDEX, element_of
from sparse_opt.ir.traits import NO_TERMINATOR, TERMINATOR
from sparse_opt.syntax import Directive

pytestmark = pytest.mark.usefixtures("forgetting_dialects")

TOY = f"--load-pass-plugin={ROOT / 'examples/toy_dialect.py'}"
LERP = str(ROOT / "examples/lerp.mlir")


def define(syntax, traits=(), **fields):
    type("TrialOp", (Op,), {"syntax": syntax, **fields}, name="trial.op", traits=traits)


def program(line):
    return f"func.func @f(%arg0: index, %arg1: tensor<4xf32>) {{\n{line}\nreturn\n}}"


def assert_round_trips(*lines):
    for line in lines:
        printed = str(parse(program(line)))
        assert f"    {line}\n" in printed
        generic = sparse_opt("--mlir-print-op-generic", stdin=printed).checked()
        assert str(parse(generic)) == printed


def test_optional_groups_and_segments():
    define(
        "(`ins` `(` $ins^ `:` type($ins) `)`)? (`if` $test^)? (`->` type($out)^)? attr-dict",
        ins=Operands(),
        test=OptionalOperand(INDEX),
        out=OptionalResult(),
    )
    assert_round_trips(
        "trial.op",
        "trial.op if %arg0 {note}",
        "%0 = trial.op ins(%arg0, %arg1 : index, tensor<4xf32>) if %arg0 -> f32",
    )


def test_keywords_in_a_row_and_an_else_part():
    define(
        "($size^)? ($colour^)? (`type` $held^):(`untyped`)? $sym_name attr-dict-with-keyword",
        size=Attr(IntegerAttr, cases=("small", "large"), default=IntegerAttr(0)),
        colour=OptionalAttr(IntegerAttr, cases=("red", "blue")),
        held=OptionalAttr(TypeAttr),
        sym_name=Attr(StringAttr),
    )
    assert_round_trips(
        "trial.op untyped @a",
        "trial.op large red type f32 @a",
        "trial.op blue untyped @a attributes {b}",
    )


def test_mixed_lists_and_derived_types():
    define(
        "$from_ `[` mixed($dynamic, $static) `]` attr-dict `:` type($from_)",
        from_=Operand(),
        dynamic=Operands(INDEX),
        static=Attr(DenseArrayAttr),
        element=Result(type=element_of("from_")),
    )
    assert_round_trips("%0 = trial.op %arg1[1, %arg0, -2] : tensor<4xf32>")
    generic = '"trial.op"(%arg1) {static = array<i64>} : (tensor<4xf32>) -> f64'
    with pytest.raises(SparseOptError, match="needs 'element' to be f32 to match 'from_', not f64"):
        parse(program(generic))


def test_lists_of_regions_and_of_successors():
    define("$cases attr-dict", [NO_TERMINATOR], cases=Bodies("any"))
    assert_round_trips("trial.op {\n    }, {\n    }")
    define("`[` $targets `]` attr-dict", [TERMINATOR], targets=Successors())
    assert "trial.op[^bb1, ^bb1]" in str(parse(program("trial.op [^b, ^b]\n^b:")))


def test_a_directive_may_name_the_arguments_of_a_region():
    class Counted(Directive):
        rule = "VALUE region"

        def read(self, r, tree):
            return tree[1], [(tree[0], i8)]

        def write(self, p, region):
            p.write(f"{p.name(region.entry.arguments[0])} ")
            p.region(region, entry_arguments=False)
            return ""

    define("counted($body) attr-dict", [NO_TERMINATOR], body=Body(), directives=(Counted,))
    assert_round_trips("trial.op %arg2 {\n      %0 = arith.addi %arg2, %arg2 : i8\n    }")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trial.op 256 %arg0 : index", "2:1: error: 256 does not fit in 8 bits"),
        ("trial.op 1 %arg0, %arg0 : index", "2:1: error: 2 values but 1 type given"),
        ("trial.op 1 %arg0 wide : index", "2:18: error: .* did you mean 'wider'"),
    ],
)
def test_bad_text(text, message):
    define(
        "$n $xs (`wider` $wider^)? attr-dict `:` type($xs)",
        n=Attr(IntegerAttr, type=i8),
        xs=Operands(),
        wider=Flag(),
    )
    with pytest.raises(SparseOptError, match=message):
        parse(program(text))


@pytest.mark.parametrize(
    ("syntax", "message"),
    [
        ("$x type($x) type($ys)", "needs one attr-dict"),
        ("attr-dict type($ys)", r"leaves out \$x"),
        ("$x attr-dict type($ys)", r"does not tell the type of \$x"),
        ("$xx attr-dict", r"no field of the op; did you mean '\$x'"),
        ("$x $x attr-dict", "has x twice"),
        ("$ys attr-dict", r"write type\(\$ys\)"),
        ("$x $n attr-dict", r"optional group around \$n"),
        ("(`a` $n)? attr-dict", r"needs a '\^'"),
        ("(`a` $n^", "ends too early"),
        ("`a b` attr-dict", "neither one word"),
        ("mixd($x) attr-dict", "did you mean 'mixed'"),
        ("mixed($x) attr-dict", "cannot give 'mixed' these arguments"),
        ("$x ($n^)? attr-dict type($x) `:` type($ys) `,` `end`", "conflict"),
    ],
)
def test_bad_formats(syntax, message):
    define(syntax, x=Operand(), ys=Results(), n=OptionalAttr(IntegerAttr))
    with pytest.raises(SparseOptError, match=message):
        parse("trial.op")


def test_a_plugin_is_listed_and_keeps_its_syntax():
    assert ",toy," in sparse_opt(TOY, "--show-dialects").checked()
    assert "toy.lerp %cst to %cst_0 by %arg0 clamped : f64" in sparse_opt(TOY, LERP).checked()


@pytest.mark.parametrize("flags", [[], ["--interpret"]])
@pytest.mark.parametrize(("weight", "point"), [("0.25", 12.5), ("3", 20)])
def test_a_plugin_runs(flags, weight, point):
    assert float(run_command(run_tool, [TOY, LERP, "--arg", weight, *flags]).checked()) == point


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('class A(Op, name="arith.mine"): pass', "a dialect of its own"),
        ('class A(Op, name="mine.a"): syntax = "$x"', "no field of the op"),
        ('Dialect("scf")', "defines 'scf', which exists"),
    ],
)
def test_a_bad_plugin_is_refused_and_leaves_nothing(tmp_path, source, message):
    (tmp_path / "bad.py").write_text(f"from sparse_opt.ir import Dialect, Op\n{source}\n")
    outcome = sparse_opt(f"--load-dialect-plugin={tmp_path / 'bad.py'}", stdin="")
    assert outcome.status == 1 and message in outcome.err
    assert "mine" not in sparse_opt("--show-dialects").checked()
