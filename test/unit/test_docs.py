"""The README and docs/ say what the product does."""

import re
import shlex

import pytest
from support import ROOT, sparse_opt

from sparse_opt.cli.catalog import passes_page
from sparse_opt.cli.opt_flags import FLAGS
from sparse_opt.passes.base import DEFINED

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other pages show fragments of the source.
PAGES_WITH_PROGRAMS = ["README.md", "docs/python-api.md", "docs/writing-a-pass.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if re.fullmatch(r"sparse-opt examples/[^|>]*", line)]


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch):
    """Runs the examples where a reader would, and forgets the passes that they define."""
    monkeypatch.chdir(ROOT)
    yield
    for name, kind in list(DEFINED.items()):
        if kind.__module__ == __name__:
            del DEFINED[name]


def test_passes_page_is_current():
    assert (ROOT / "docs/passes.md").read_text() == passes_page(), "run `make docs`"


def test_each_flag_is_described():
    described = re.findall(r"`(--?[\w-]+)", (ROOT / "docs/command-line.md").read_text())
    flags = [name for flag in FLAGS for name in flag.opts if name.startswith("-")]
    assert [flag for flag in flags if flag not in described] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", [command for page in PAGES for command in commands(page)])
def test_commands_run(command):
    assert sparse_opt(*shlex.split(command, comments=True)[1:]).checked()


@pytest.mark.parametrize("page", PAGES_WITH_PROGRAMS)
def test_python_runs(page):
    programs = blocks(ROOT / page, "python")
    assert programs
    for program in programs:
        if program != (ROOT / "examples/reciprocal_pass.py").read_text():
            exec(program, {"__name__": __name__})


def test_shown_error_is_the_real_one():
    [session] = blocks(ROOT / "docs/command-line.md", "console")
    command, _, shown = session.partition("\n")
    assert sparse_opt(*shlex.split(command)[2:]).err == shown


@pytest.mark.parametrize(
    "path", ["examples/reciprocal_pass.py", "test/examples/reciprocal_pass.mlir"]
)
def test_quoted_files_are_current(path):
    assert (ROOT / path).read_text() in (ROOT / "docs/writing-a-pass.md").read_text()
