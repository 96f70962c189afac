"""Canonicalization prints what mlir-opt prints, and keeps what the program computes."""

import index_programs
import pytest
import vector_programs
from support import ROOT, SPLIT, assert_same_as_llvm, sparse_opt

INPUTS = ROOT / "test" / "differential" / "inputs" / "canonicalize"
PROGRAMS = {path.stem: path.read_text() for path in sorted(INPUTS.glob("*.mlir"))} | {
    "vector_chains": SPLIT.join(map(vector_programs.program, range(120))),
    "linearizing": SPLIT.join(map(index_programs.linearizing, range(100))),
    "index_arithmetic": SPLIT.join(map(index_programs.arithmetic, range(100))),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_output(name):
    assert_same_as_llvm(PROGRAMS[name], "--canonicalize")


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_meaning(name):
    flags = "--split-input-file", "--canonicalize", "--verify-semantics"
    outcome = sparse_opt(*flags, stdin=PROGRAMS[name])
    assert outcome.status == 0, outcome.err
    assert "no result changed" in outcome.err
