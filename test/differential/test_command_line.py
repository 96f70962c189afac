"""What the driver itself prints, against mlir-opt."""

import re

import pytest
from support import mlir_opt, sparse_opt

from sparse_opt.passes.options import options_of
from sparse_opt.passes.registry import builtin_passes

CHUNKS = """\
#map = affine_map<(d0) -> (d0)>
func.func @unused() attributes {map = #map} {
  %0 = arith.constant 1 : i32
  return
}
func.func private @declared()
// -----
// Nothing.
// -----
module @outer {
  module @inner {
    func.func @f() { return }
  }
}
"""


@pytest.mark.parametrize(
    "flags",
    [
        "--mlir-print-debuginfo --output-split-marker=//next",
        "--mlir-print-op-generic --verify-diagnostics --dump-pass-pipeline",
        "-cse -canonicalize=top-down=False --dump-pass-pipeline --mlir-print-ir-before-all",
        "-cse -cse --mlir-print-ir-after-all --mlir-print-ir-after-change",
        "-cse --mlir-print-ir-after=cse --mlir-print-local-scope",
        "-p=builtin.module(func.func(cse),func.func(canonicalize)) --mlir-print-ir-after-all",
        "-p=builtin.module(any(cse)) --mlir-print-ir-before=cse --mlir-print-ir-module-scope",
        "-p=any(builtin.module(func.func(cse))) --mlir-print-ir-before-all --mlir-print-debuginfo",
    ],
)
def test_both_streams(flags):
    arguments = ["--split-input-file", *flags.split()]
    assert sparse_opt(*arguments, stdin=CHUNKS) == mlir_opt(*arguments, stdin=CHUNKS)


def test_failed_chunk_prints_only_its_marker():
    text = CHUNKS.replace("// Nothing.", "nonsense")
    flag = "--split-input-file"
    assert sparse_opt(flag, stdin=text)[:2] == mlir_opt(flag, stdin=text)[:2]


def passes_that_llvm_has():
    theirs = re.findall(r"^  --([\w-]+)", mlir_opt("--list-passes").checked(), re.MULTILINE)
    ours = builtin_passes().items()
    return {
        name: kind
        for name, kind in ours
        if name in theirs and not getattr(kind, "is_shorthand", False)
    }


def test_passes_nest_as_in_llvm_and_share_its_defaults():
    kinds = passes_that_llvm_has()
    flags = ["--dump-pass-pipeline", *(f"--{name}" for name in kinds)]
    ours, theirs = (
        re.search(r"builtin.module\(\n(.*?)\n\)", tool(*flags).err, re.DOTALL)[1]
        for tool in (sparse_opt, mlir_opt)
    )
    assert re.sub(r"\{.*\}", "", ours) == re.sub(r"\{.*\}", "", theirs)
    for name, their_options in re.findall(r"([\w-]+)\{(.*)\}", theirs):
        our_options = re.search(rf" {name}\b(?!-)(.*)", ours)[1].strip("{},").split()
        shared = set(options_of(kinds[name])) & set(re.findall(r"([\w-]+)=", their_options))
        assert {each for each in our_options if each.partition("=")[0] in shared} <= set(
            their_options.split()
        )


def options_in_help():
    """For each pass of mlir-opt its options, and for each of those its choices."""
    passes, options, choices = {}, {}, []
    lines = re.findall(r"^( +)(--|=)([\w-]+)", mlir_opt("--help").checked(), re.MULTILINE)
    for indent, mark, name in lines:
        if mark == "=":
            choices.append(name)
        elif len(indent) == 8:
            choices = options[name] = []
        else:
            options, choices = passes.setdefault(name, {}), []
    return passes


def test_passes_take_every_option_that_llvm_lists():
    theirs, missing = options_in_help(), []
    assert "dense-any-loop" in theirs["sparsifier"]["parallelization-strategy"]
    for name, kind in builtin_passes().items():
        ours = options_of(kind)
        for option, choices in theirs.get(name, {}).items():
            if option not in ours or set(choices) - set(ours[option].choices):
                missing.append(f"{name}: {option}")
    assert missing == []


def test_dumps_call_passes_what_llvm_does():
    kinds = passes_that_llvm_has()
    # Passes on functions go first, while the function is not yet lowered.
    names = sorted(kinds, key=lambda name: kinds[name].anchor != "func.func")
    flags = [f"--{name}=vl=4" if name == "sparse-vectorization" else f"--{name}" for name in names]
    dumps = mlir_opt("--mlir-print-ir-before-all", *flags, stdin="func.func @f() { return }").err
    on_kernels = [f"--{name}" for name in names if kinds[name].anchor == "gpu.module"]
    dumps += mlir_opt("--mlir-print-ir-before-all", *on_kernels, stdin="gpu.module @m {}").err
    titles = {name: title for title, name in re.findall(r"Dump Before (.+) \((.*?)\)", dumps)}
    assert {name: kind.title for name, kind in kinds.items()} == {n: titles[n] for n in kinds}
