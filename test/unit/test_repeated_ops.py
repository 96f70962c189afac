"""Ops that repeat are read from templates and written from formats, and nothing shows it."""

from pathlib import Path

import pytest

from sparse_opt.ir import Malformed, SparseOptError, verify
from sparse_opt.ir.locations import Source
from sparse_opt.syntax import parser
from sparse_opt.syntax.lexer import Lexer
from sparse_opt.syntax.outline import Outline
from sparse_opt.syntax.printer import Printer, PrintOptions, print_module

DIALECT_TESTS = sorted((Path(__file__).parents[1] / "dialects").glob("*/*.mlir"))
EVERYTHING = PrintOptions(generic=True, local_scope=True, debug_info=True)
FAULTS = (Malformed, SparseOptError)


def whole(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parser, "LONG_TEXT", len(text) + 1)
        return parser.parse_source(Source("t", text), allow_unregistered=True)


def by_statement(text):
    return parser.parse_by_statement(Source("t", text), 0, len(text), allow_unregistered=True)


def assert_read_alike(text):
    """Down to the location of each op and argument."""
    assert print_module(by_statement(text), EVERYTHING) == print_module(whole(text), EVERYTHING)


def functions(body, count=3):
    head = "(%a: index, %b: index, %m: memref<?xindex>, %c: i1)"
    return "".join(f"func.func @f{n}{head} {{\n{body}\nreturn\n}}\n" for n in range(count))


def repeats(text):
    """For the ops of the last function, whether a template stands for each."""
    *_, last = Outline(Lexer(text, allow_unregistered=True), 0, len(text)).parse()
    return [isinstance(op, tuple) for op in last[-1][0]]


@pytest.mark.parametrize("path", [p for p in DIALECT_TESTS if "expected-" not in p.read_text()])
def test_every_form_reads_and_writes_alike_when_repeated(path, monkeypatch):
    module = whole(path.read_text().split("// -----")[0])
    text = print_module(module, PrintOptions(local_scope=True)) * 3
    repeated = by_statement(text)
    assert print_module(repeated, EVERYTHING) == print_module(whole(text), EVERYTHING)
    formatted = print_module(repeated)
    monkeypatch.setattr(Printer, "_formatted_op", lambda *_: False)
    assert print_module(repeated) == formatted


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%0 = arith.addi %a, %b : index // uses %c", [True]),
        ("%0:2 = arith.mulsi_extended %c, %c : i1\n%1 = arith.andi %0#0, %0#1 : i1", [True, True]),
        ("scf.for %i = %a to %b step %b {\nmemref.store %i, %m[%i] : memref<?xindex>\n}", [True]),
        ("scf.if %c { // then\n} else {\n} {note = 1}", [True]),
        ('%0 = "arith.addi"(%a, %a) : (index, index) -> index', [True]),
        ("%0 = arith.addi %a,\n  %b : index", [False]),
        ("%0 = affine.load %m[%a + %a] : memref<?xindex>", [False]),
        ('cf.assert %c, "50%a"', [False]),
        ("%0 = arith.addi %a, %b : index loc(unknown)", [False, False]),
        ("scf.if %c { scf.yield }", [False]),
        ('"some.op"(%a) : (index) -> ()', [False]),
    ],
)
def test_which_ops_get_templates(body, expected):
    assert repeats(functions(body))[:-1] == expected
    assert_read_alike(functions(body))


def test_constants_share_a_template():
    numbers = ["1 : i8", "2 : i8", "-128 : i8", "0xFF : i8", "1.5 : f32", "2. : f32", "-1.e3 : f32"]
    body = "\n".join(f"%{n} = arith.constant {number}" for n, number in enumerate(numbers))
    assert repeats(functions(body, 1)) == [False, True, True, True, False, True, True, False]
    assert_read_alike(functions(body))


def test_a_repeated_op_may_use_what_is_defined_later():
    body = "cf.br ^b\n^a:\n%0 = arith.addi %1, %a : index\nreturn\n"
    body += "^b:\n%1 = arith.addi %a, %a : index"
    assert_read_alike(functions(body + "\ncf.br ^a\n^c:"))


@pytest.mark.parametrize(
    "line",
    [
        "%9 = arith.addi %a, %nothing : index",
        "%9 = arith.addi %a, %c : index",
        "%0 = arith.addi %a, %b : index",
        "%9#1 = arith.addi %a, %b : index",
        "%9 = arith.addi %a, %b : index\n, index",
        "%9 = arith.constant 256 : i8",
        "%9 = arith.constant 1.5 : i8",
        "scf.for %i = %a to %i step %b {\n}",
        "scf.for %a = %a to %b step %b {\n}",
        "scf.for %i = %a to %b step %b {",
        "}",
    ],
)
def test_a_fault_in_a_repeated_op_is_reported_as_any_other(line, monkeypatch):
    sound = "%0 = arith.addi %a, %b : index\n%1 = arith.constant 1 : i8\n"
    sound += "scf.for %i = %a to %b step %b {\n}\n"
    text = functions(sound) + functions(sound + line, 1).replace("@f0", "@g")
    with pytest.raises(FAULTS):
        by_statement(text)
    with pytest.raises(SparseOptError) as expected:
        whole(text)
    monkeypatch.setattr(parser, "LONG_TEXT", 0)
    with pytest.raises(SparseOptError) as found:
        parser.parse_source(Source("t", text))
    assert str(found.value) == str(expected.value)


def test_a_repeated_label_cannot_stand_outside_a_region():
    with pytest.raises(FAULTS):
        by_statement(functions("cf.br ^next\n^next:") + "^next:\n")


def test_an_odd_layout_is_parsed_as_a_whole(monkeypatch):
    text = functions("scf.if %c {\nscf.yield }")
    with pytest.raises(FAULTS):
        by_statement(text)
    monkeypatch.setattr(parser, "LONG_TEXT", 0)
    assert str(parser.parse_source(Source("t", text))) == str(whole(text))


def test_a_valid_signature_does_not_vouch_for_another():
    load = '%0 = "memref.load"(%m, %a) : (memref<?xindex>, index) -> '
    verify(whole(functions(load + "index")))
    for _ in range(2):
        with pytest.raises(SparseOptError, match="accesses i64"):
            verify(whole(functions(load + "i64")))


def test_repeated_labels_keep_their_arguments():
    body = "cf.br ^next(%a, %c : index, i1)\n^next(%long_name: index, %y: i1):  // pred: ^bb0"
    assert_read_alike(functions(body))
    assert_read_alike(functions(body.replace("%y: i1", '%y: i1 loc("there")')))
