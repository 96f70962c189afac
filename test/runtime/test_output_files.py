"""Outputs are checked before a run, and replaced only after it has succeeded."""

import os
import sys

import numpy as np
import pytest
from support import run_command, run_process, sparse_opt

from sparse_opt.cli.run_command import command
from sparse_opt.replacing import Draft

PROGRAM = """
func.func @two(%a: tensor<2xf64>, %b: tensor<1x1x3xf64>, %ok: i1)
    -> (tensor<2xf64>, tensor<1x1x3xf64>) {
  vector.print str "ran"
  cf.assert %ok, "not ok"
  return %a, %b : tensor<2xf64>, tensor<1x1x3xf64>
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.mlir").write_text(PROGRAM)
    np.save("old.npy", [5.0, 6.0])
    return tmp_path


def run(*outputs, first="1", ok="true"):
    flags = [word for path in outputs for word in ("-o", path)]
    arguments = ["--arg", first, "--arg", "2", "--arg", ok]
    return run_command(command, ["p.mlir", "--interpret", *arguments, *flags])


def is_untouched():
    return np.load("old.npy").tolist() == [5, 6] and not any(n[0] == "." for n in os.listdir())


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("absent/b.npy", "No such file"),
        ("old.npy/b.npy", "Not a directory"),
        ("folder.npy", "Is a directory"),
        ("loop.npy", "symbolic links"),
        ("nowhere.npy", "No such file"),
        ("b" * 300 + ".npy", "too long"),
        ("b.mtx", "rank 3"),
        ("program.npy", "replace the program"),
        *((name, "two results") for name in ("./old.npy", "soft.npy", "hard.npy", "here/old.npy")),
    ],
)
def test_a_bad_output_is_refused_before_the_run(second, message):
    os.mkdir("folder.npy")
    os.link("old.npy", "hard.npy")
    links = {"loop.npy": "loop.npy", "nowhere.npy": "absent/b.npy", "program.npy": "p.mlir"}
    for link, target in {**links, "soft.npy": "old.npy", "here": "."}.items():
        os.symlink(target, link)
    status, out, err = run("old.npy", second)
    assert (status, out) == (1, "") and message in err and is_untouched()


def test_two_names_of_a_file_that_is_yet_to_be_made():
    os.symlink("new.npy", "link.npy")
    assert "two results" in run("new.npy", "link.npy").err and not os.path.exists("new.npy")


def test_a_printed_result_does_not_share_a_file_either():
    tool = f"{sys.executable} -c 'from sparse_opt.cli.run import main; exit(main())'"
    line = f"{tool} p.mlir --interpret --arg 1 --arg 2 --arg 1 -o old.npy >> old.npy"
    assert "two results" in run_process("sh", "-c", line).err and is_untouched()


def test_any_number_of_results_may_be_dropped_or_printed():
    assert run(os.devnull, os.devnull).checked() == "ran"
    assert "[1, 1]" in run("-", "-").checked()


def test_a_failed_run_replaces_nothing():
    assert "not ok" in run("old.npy", "b.npy", ok="false").err
    assert is_untouched() and not os.path.exists("b.npy")


def test_a_second_output_that_fails_keeps_the_first(monkeypatch):
    def fill_the_disk(draft, content):
        write(draft, content)
        if content.startswith(b"#"):
            raise OSError(28, "No space left on device")

    write = Draft.write
    monkeypatch.setattr(Draft, "write", fill_the_disk)
    assert "cannot write 'b.tns': No space" in run("old.npy", "b.tns").err and is_untouched()


def test_an_output_may_be_an_argument_and_keeps_its_link_and_mode():
    os.symlink("old.npy", "link.npy")
    os.chmod("old.npy", 0o640)
    run(os.devnull, "link.npy", first="old.npy").checked()
    assert os.path.islink("link.npy") and os.stat("old.npy").st_mode & 0o777 == 0o640
    assert np.load("old.npy").tolist() == [[[2, 2, 2]]]


@pytest.mark.parametrize(
    "flags",
    [
        ["-o", "absent/out.mlir", "--report=old.npy"],
        ["-o", "old.npy", "--report=absent/page.html"],
        ["-o", "new/"],
    ],
)
def test_sparse_opt_checks_its_outputs_before_the_passes(flags):
    status, _, err = sparse_opt("p.mlir", "--cse", "--mlir-print-ir-after-all", *flags)
    assert status == 1 and "cannot write" in err and "IR Dump" not in err and is_untouched()
