"""The README and docs/ say what the product does."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
from support import ROOT, run_command, sparse_opt

from sparse_opt.cli.catalog import passes_page
from sparse_opt.cli.opt_command import command as opt_tool
from sparse_opt.cli.run_command import command as run_tool
from sparse_opt.passes.base import DEFINED

TOOLS = {"sparse-opt": opt_tool, "sparse-run": run_tool}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other pages show fragments of the source.
PAGES_WITH_PROGRAMS = [
    "docs/checking.md",
    "README.md",
    "docs/python-api.md",
    "docs/jit.md",
    "docs/python.md",
    "docs/schedules.md",
    "docs/writing-a-dialect.md",
    "docs/writing-a-pass.md",
]
PAGES_WITH_OUTPUT = ["stages", "explanations", "schedules"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [
        line
        for line in lines
        if re.fullmatch(r"sparse-(opt|run) (examples/[^|>]*|--einsum [^|]*)", line)
        and "--device" not in line  # test/gpu runs these.
    ]


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch, tmp_path, forgetting_dialects):
    """Runs the examples as in a checkout, and forgets the passes that they define."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    for name, kind in list(DEFINED.items()):
        if kind.__module__ == __name__:
            del DEFINED[name]


def test_passes_page_is_current():
    assert (ROOT / "docs/passes.md").read_text() == passes_page(), "run `make docs`"


@pytest.mark.parametrize(("tool", "page"), [("opt", "command-line"), ("run", "running")])
def test_each_flag_is_described(tool, page):
    described = re.findall(r"`(--?[\w-]+)", (ROOT / f"docs/{page}.md").read_text())
    flags = [
        name
        for flag in TOOLS[f"sparse-{tool}"].params
        for name in flag.opts
        if name.startswith("-")
    ]
    assert [flag for flag in flags if flag not in described] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", [command for page in PAGES for command in commands(page)])
def test_commands_run(command):
    tool, *arguments = shlex.split(command, comments=True)
    outcome = run_command(TOOLS[tool], arguments)
    files = [
        Path(name if flag == "-o" else f"{name}.o")
        for flag, name in pairwise(arguments)
        if flag in ("-o", "--emit")
    ]
    assert outcome.checked() or files[0].stat().st_size


@pytest.mark.parametrize("page", PAGES_WITH_PROGRAMS)
def test_python_runs(page):
    programs = blocks(ROOT / page, "python")
    assert programs
    for program in programs:
        if program not in [path.read_text() for path in ROOT.glob("examples/*.py")]:
            exec(program, {"__name__": __name__})


def test_shown_error_is_the_real_one():
    [session] = blocks(ROOT / "docs/command-line.md", "console")
    command, _, shown = session.partition("\n")
    assert sparse_opt(*shlex.split(command)[2:]).err == shown


@pytest.mark.parametrize(
    "session",
    [s for page in PAGES_WITH_OUTPUT for s in blocks(ROOT / f"docs/{page}.md", "console")],
    ids=lambda session: session.partition("\n")[0].split()[-1],
)
def test_shown_output_is_the_real_one(session):
    """`...` stands for whole lines, or for the rest of one."""
    command, *shown = session.replace("\\\n", "").splitlines()
    outcome = sparse_opt(*shlex.split(command)[2:])
    real = "".join(f"{line.rstrip()}\n" for line in (outcome.checked() + outcome.err).splitlines())
    lines = (re.sub(r"(\\\.){3}$", ".*", re.escape(line)) for line in shown)
    pattern = "".join(r"(.*\n)+?" if line == ".*" else f"{line}\n" for line in lines)
    assert re.fullmatch(rf"{pattern}\n*", real), real


@pytest.mark.parametrize(("page", "example"), [("stages", "spmv"), ("schedules", "scheduled")])
def test_pages_start_from_their_examples(page, example):
    shown = blocks(ROOT / f"docs/{page}.md", "mlir")
    assert shown == [(ROOT / f"examples/{example}.mlir").read_text()]


@pytest.mark.parametrize(
    "path",
    [
        "examples/reciprocal_pass.py",
        "examples/toy_dialect.py",
        "test/examples/reciprocal_pass.mlir",
    ],
)
def test_quoted_files_are_current(path):
    assert (ROOT / path).read_text() in (ROOT / "docs/writing-a-pass.md").read_text()
