"""sparse-opt's flags, files and failures."""

import os
import re
import signal
import subprocess
import sys

import pytest
from support import ROOT, SPLIT, run_process, sparse_opt, sparse_opt_process

from sparse_opt.cli import files
from sparse_opt.limits import LARGEST_INPUT
from sparse_opt.passes.base import DEFINED

TWICE = """\
// Adds twice.
func.func @twice(%a: i32) -> (i32, i32) {
  %0 = arith.addi %a, %a : i32
  %1 = arith.addi %a, %a : i32
  return %0, %1 : i32, i32
}
"""
BROKEN = "func.func @broken() {\n  return %missing : i32\n}\n"
PLUGIN = """
from sparse_opt.passes import Pass

class Complain(Pass, anchor="func.func"):
    def run(self, op):
        op.warn("is long")

class Refuse(Pass, anchor="func.func"):
    def run(self, op):
        raise op.error("is refused")

class Crash(Pass):
    def run(self, op):
        return 1 / 0

class Spoil(Pass, anchor="func.func"):
    def run(self, op):
        op.regions[0].entry.last.erase()
"""


@pytest.fixture
def write_plugin(tmp_path):
    """Gives the flag that loads a text, and afterwards forgets its passes."""

    def write(text):
        (tmp_path / "plugin.py").write_text(text)
        return f"--load-pass-plugin={tmp_path / 'plugin.py'}"

    yield write
    for name, kind in list(DEFINED.items()):
        if kind.__module__.startswith("sparse_opt_plugin"):
            del DEFINED[name]


@pytest.fixture
def plugin(write_plugin):
    return write_plugin(PLUGIN)


@pytest.fixture
def twice(tmp_path):
    (tmp_path / "twice.mlir").write_text(TWICE)
    return tmp_path / "twice.mlir"


def dumped(outcome):
    return re.findall(r"IR Dump (.*) //-----", outcome.err)


def test_flags_take_one_dash_or_two_anywhere(twice):
    expected = sparse_opt("--cse", stdin=TWICE).checked()
    assert expected.count("arith.addi") == 1
    for arguments in (
        [twice, "-cse"],
        ["-cse=", twice, "-o", "-"],
        ["--o=-", "-verify-each=0", "--cse", "--mlir-print-op-generic=false", "--", twice],
        ["-pass-pipeline", "builtin.module(func.func(cse))", "-"],
        ["-p=cse", "-mlir-disable-threading"],
    ):
        assert sparse_opt(*arguments, stdin=TWICE) == (0, expected, "")


def test_passes_run_in_the_order_of_their_flags():
    outcome = sparse_opt("--cse", "--mlir-print-ir-before-all", "-canonicalize", "--cse")
    titles = ["CSE (cse)", "Canonicalizer (canonicalize)", "CSE (cse)"]
    assert dumped(outcome) == [f"Before {title}" for title in titles]


@pytest.mark.parametrize(
    ("arguments", "column", "message"),
    [
        (["--cse", "--canonicalise"], 18, "did you mean '--canonicalize'"),
        (["-split-input"], 12, "did you mean '--split-input-file'"),
        (["--canonicalize=topdown"], 12, "did you mean 'top-down'"),
        (["--canonicalize=region-simplify=norml"], 12, "did you mean 'normal'"),
        (["--mlir-print-ir-after=cse,cs"], 12, "did you mean 'cse'"),
        (["--mlir-timing-display=lists"], 12, "did you mean 'list'"),
        (["--verify-each=maybe"], 12, "--verify-each must be true or false"),
        (["--cse", "-p", "cse"], 12, "cannot go with --pass-pipeline"),
        (["-", "--canonicalize", "top-down"], 29, "a pass and its options are one argument"),
        (["-o"], 12, "-o needs a value"),
        (["absent.mlir"], 12, "cannot read 'absent.mlir': No such file"),
        (["."], 12, "cannot read '.'"),
        (["-o", "absent/out.mlir"], 15, "cannot write 'absent/out.mlir'"),
        (["--load-pass-plugin=absent.py"], 12, "there is no such file"),
        (["--load-pass-plugin=libpass.so"], 12, "is a Python file"),
    ],
)
def test_mistakes_on_the_command_line(arguments, column, message):
    status, out, err = sparse_opt(*arguments)
    first, _, caret = err.splitlines()
    assert (status, out, len(caret)) == (1, "", column)
    assert first.startswith(f"<command line>:1:{column}: error: ")
    assert message in first


def test_queries(plugin):
    shown = sparse_opt(plugin, "-h").checked()
    assert "--split-input-file" in shown
    assert "region-simplify=disabled|normal|aggressive" in shown
    assert "--complain" in shown
    assert shown.endswith(sparse_opt("--list-passes").checked())
    assert ",sparse_tensor," in sparse_opt("--show-dialects").checked()
    assert re.match(r"sparse-opt \d+\.\d+", sparse_opt("--version").checked())


def test_error_shows_the_line_and_a_caret():
    status, out, err = sparse_opt(stdin=BROKEN)
    assert (status, out) == (1, "")
    assert re.match(r"<stdin>:2:10: error: .*\n  return %missing : i32\n {9}\^\n", err)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b" ", b"\t").replace(b"//\t-", b"// -"),
        lambda text: text.replace(b"Adds", "Σ\u2028\x85".encode()),
        lambda text: text.replace(b"Adds", b"\xe9\xff"),
        lambda text: text.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "tabs", "non-ascii", "non-utf-8", "no-final-newline"],
)
def test_untidy_files_read_as_clean_ones(respell):
    text = (TWICE + SPLIT + TWICE + SPLIT).encode()
    flags = ["--split-input-file", "--mlir-print-debuginfo"]
    assert sparse_opt(*flags, stdin=respell(text)) == (0, sparse_opt(*flags, stdin=text).out, "")


def test_empty_input_is_an_empty_module():
    assert sparse_opt() == (0, "module {\n}\n\n", "")


def test_other_kinds_of_file_are_named_as_such():
    assert "is not UTF-8" in sparse_opt(stdin=TWICE.encode("utf-16")).err
    assert "1:1: error: this is MLIR bytecode" in sparse_opt(stdin=b"ML\xefR\x0dMLIR22").err


def test_too_much_input_is_refused(tmp_path, monkeypatch):
    with open(tmp_path / "huge.mlir", "wb") as huge:
        huge.truncate(LARGEST_INPUT + 1)
    assert "huge.mlir:1:1: error: the input is larger than 256 MiB" in sparse_opt(huge.name).err
    monkeypatch.setattr(files, "LARGEST_INPUT", 10)
    assert sparse_opt(stdin=" " * 10).status == 0
    assert "<stdin>:1:1: error: the input is larger" in sparse_opt(stdin=" " * 11).err


def test_failed_chunk_leaves_the_others():
    status, out, err = sparse_opt("--split-input-file", stdin=SPLIT.join([BROKEN, TWICE, BROKEN]))
    assert status == 1
    assert out == f"// -----\n{sparse_opt(stdin=TWICE).out}// -----\n"
    assert re.findall(r":(\d+):\d+: error", err) == ["2", "15"]


def test_near_miss_of_the_marker_is_a_warning():
    status, out, err = sparse_opt("--split-input-file", stdin="// ----\n// --------\n")
    assert (status, out, err.count("warning: the file is not split")) == (0, "module {\n}\n\n", 2)


def test_output_replaces_its_file_only_on_success(twice, plugin, tmp_path):
    twice.chmod(0o640)
    link = tmp_path / "link.mlir"
    link.symlink_to(twice)
    assert sparse_opt(plugin, twice, "--refuse", "-o", twice).status == 1
    assert sparse_opt("--split-input-file", "-o", twice, stdin=TWICE + SPLIT + BROKEN).status == 1
    assert sparse_opt("-o", tmp_path / "new.mlir", stdin=BROKEN).status == 1
    assert twice.read_text() == TWICE
    assert sparse_opt(twice, "--cse", "-o", link) == (0, "", "")
    assert twice.read_text() == sparse_opt("--cse", stdin=TWICE).out
    assert (twice.stat().st_mode & 0o777, link.is_symlink()) == (0o640, True)
    assert sorted(os.listdir(tmp_path)) == ["link.mlir", "plugin.py", "twice.mlir"]


def test_output_to_a_descriptor_keeps_its_file(tmp_path):
    with open(tmp_path / "log", "a+") as log:
        print("before", file=log, flush=True)
        assert sparse_opt("-o", f"/dev/fd/{log.fileno()}") == (0, "", "")
        log.seek(0)
        assert log.read() == "before\nmodule {\n}\n\n"


def test_output_to_a_device():
    assert sparse_opt("-o", os.devnull, stdin=TWICE) == (0, "", "")
    assert not os.path.isfile(os.devnull)


@pytest.mark.parametrize(
    ("flags", "headings"),
    [
        (["--mlir-print-ir-after=cse"], ["After CSE (cse)"] * 2),
        (["--mlir-print-ir-after-all", "--mlir-print-ir-after-change"], ["After CSE (cse)"]),
        (["--mlir-print-ir-after-change"], ["After CSE (cse)"]),
        (["--mlir-print-ir-after-failure", "--spoil"], ["After Spoil Failed (spoil)"]),
        (
            ["--complain", "--mlir-print-ir-before", "complain", "--mlir-print-ir-module-scope"],
            ["Before Complain (complain) ('func.func' operation: @twice)"],
        ),
    ],
)
def test_dumps(plugin, flags, headings):
    assert dumped(sparse_opt(plugin, "--cse", "--cse", *flags, stdin=TWICE)) == headings


def test_timing_has_a_row_for_each_pass():
    flags = ["--mlir-timing", "-p", "cse,func.func(cse,canonicalize)"]
    two_functions = TWICE + TWICE.replace("@twice", "@again")
    tree = re.findall(r"%\)  (.*)", sparse_opt(*flags, stdin=two_functions).err)
    nested = ["'func.func' Pipeline", "  CSE", "  Canonicalizer"]
    assert tree == ["Parser", "CSE", *nested, "Output", "Rest", "Total"]
    assert sparse_opt(*flags, "--mlir-timing-display=list", stdin=TWICE).err.count("CSE") == 1


@pytest.mark.parametrize("name", ["crash", "spoil"])
def test_internal_failure_says_how_to_reproduce_it(plugin, twice, name, monkeypatch):
    monkeypatch.delenv("SPARSE_OPT_TRACEBACK", raising=False)
    arguments = [plugin, str(twice), f"--{name}", "--verify-diagnostics=only-expected"]
    status, out, err = sparse_opt(*arguments)
    assert (status, out, "Traceback" in err) == (1, "", False)
    assert re.search(f"error: internal failure.* pass '{name}'", err)
    assert f"run: sparse-opt {' '.join(arguments)}\n" in err
    monkeypatch.setenv("SPARSE_OPT_TRACEBACK", "1")
    assert "Traceback" in sparse_opt(*arguments).err


def test_unverified_invalid_output_is_generic(plugin):
    assert '"func.func"' in sparse_opt(plugin, "--spoil", "--verify-each=false", stdin=TWICE).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\nclass (", r"plugin.py:2:\d+: error: .*SyntaxError"),
        ("x = 1\nimport absent_module", r"plugin.py:2:1: error: .*absent_module"),
        (
            "from sparse_opt.passes import Pass\nclass CSE(Pass): pass",
            "defines 'cse', which exists",
        ),
    ],
)
def test_broken_plugins(write_plugin, text, message):
    status, _, err = sparse_opt(write_plugin(text))
    assert status == 1
    assert re.search(message, err)
    assert sparse_opt("--cse").status == 0


@pytest.mark.parametrize(
    ("before", "beside", "after", "complaint"),
    [
        ("", "// expected-error {{is refused}}", "", None),
        ("// expected-error@+1 {{refused}}", "", "", None),
        ("", "", "// expected-error @-1 {{refused}}", None),
        ("// expected-error @below {{refused}}\n// expected-warning@below {{long}}", "", "", None),
        ("", "", "// expected-warning@above {{long}}\n// expected-error@above {{refused}}", None),
        ("", "// expected-error-re {{'func.{{[[:alpha:]]+}}' {{.*}} refused}}", "", None),
        ("", "", "", "2:1: error: unexpected error: .* is refused"),
        ("// expected-error {{refused}}", "", "", '1:4: error: the expected error "refused"'),
        ("", "// expected-error {{denied}}", "", "note: the wording differs"),
        ("", "// expected-error {{.*}}", "", "unexpected error"),
        ("", "// expected-remark {{refused}}", "", "the expected remark"),
        ("// expected-error@+1 {{refused}}", "// expected-warning {{short}}", "", "was not given"),
        ("", "// expected-error-re {{{{(}}}}", "", "regular expression is not valid"),
        ("", "// expected-error-re {{a{{b}}", "", "no '}}' closes it"),
    ],
)
def test_expected_diagnostics(plugin, before, beside, after, complaint):
    text = f"{before}\nfunc.func private @f() {beside}\n{after}"
    status, _, err = sparse_opt(plugin, "--complain", "--refuse", "-verify-diagnostics", stdin=text)
    if complaint is None:
        assert (status, err) == (0, "")
    else:
        assert status == 1
        assert re.search(complaint, err)


def test_notes_of_errors_must_be_expected():
    text = "func.func private @f() {}\nfunc.func private @f() // expected-error {{@f}}"
    flag = "--verify-diagnostics"
    assert "unexpected note" in sparse_opt(flag, stdin=text.replace("{}", "")).err
    assert sparse_opt(f"{flag}=only-expected", stdin=text.replace("{}", "")).status == 0
    assert sparse_opt(flag, stdin=text.replace("{}", "// expected-note {{first}}")).status == 0


def test_warning_does_not_fail(plugin):
    status, out, err = sparse_opt(plugin, "--complain", stdin=TWICE)
    assert (status, out) == (0, sparse_opt(stdin=TWICE).out)
    assert err.startswith("<stdin>:2:1: warning: ")


def start(*arguments, **streams):
    command = [sys.executable, "-m", "sparse_opt", *arguments]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, **streams)


def test_closed_pipe_ends_quietly():
    with start(stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)


def test_interrupt_ends_quietly_and_keeps_the_output_file(write_plugin, twice):
    interrupting = write_plugin(
        "import signal\nfrom sparse_opt.passes import Pass\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "class Interrupt(Pass):\n    def run(self, op): signal.raise_signal(signal.SIGINT)"
    )
    outcome = sparse_opt_process(interrupting, "--interrupt", twice, "-o", twice)
    assert (outcome, twice.read_text()) == ((128 + signal.SIGINT, "", ""), TWICE)


def test_start_up_imports_only_what_is_named():
    script = (
        "import sys; from sparse_opt.cli.opt import main; main();"
        "print(*sys.modules, file=sys.stderr)"
    )
    loaded = run_process(sys.executable, "-c", script, "--cse", stdin=TWICE).err.split()
    passes = [name for name in loaded if name.startswith("sparse_opt.transforms.")]
    assert sorted(passes) == [
        f"sparse_opt.transforms.{n}" for n in ("_pins", "general", "general.cse")
    ]
    assert not {"numpy", "sparse_opt.dialects.linalg", "sparse_opt.pipelines"} & set(loaded)
    assert not [name for name in loaded if "gpu" in name]
