"""Conversions for a grid, held to the interpreter's account of the ops, which also finds races.

SPARSE_OPT_SEEDS says how many random pairs of formats to try.
"""

import random
import re

import pytest
from legalized_kernels import kernel
from support import sparse_opt
from test_counting_sort import CUBES, MATRICES, SEEDS

from sparse_opt.storage import scan
from sparse_opt.storage.bulk import radix

SOURCES = {**MATRICES, "plain": None, "full": "j : dense, i : dense"}


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    """So that small tensors take several runs and digits."""
    monkeypatch.setattr(radix, "_RUN", 4)
    monkeypatch.setattr(radix, "_DIGIT_BITS", 2)
    monkeypatch.setattr(scan, "BLOCK", 4)


def tensor(levels, shape="6x9", element="f64", widths=""):
    dims = ", ".join("ijk"[: shape.count("x") + 1])
    encoding = f", #sparse_tensor.encoding<{{ map = ({dims}) -> ({levels}){widths} }}>"
    return f"tensor<{shape}x{element}{encoding if levels else ''}>"


def lowered(op, sources, result):
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(sources))
    text = f"func.func @f({arguments}) -> {result} {{ %r = {op} return %r : {result} }}"
    flag = "--lower-sparse-ops-to-foreach=target=gpu widen-sums"
    outcome = sparse_opt(flag, "--verify-semantics", stdin=text)
    assert "checked 1 of 1 function" in outcome.err, outcome.err
    printed = outcome.checked()
    assert "tensor.insert" not in printed and "realloc" not in printed
    return printed


def converted(old, new):
    return lowered(f"sparse_tensor.convert %a0 : {old} to {new}", [old], new)


@pytest.mark.parametrize("name", SOURCES)
def test_to_and_from_each_format(name):
    other = "dcsc" if name == "csr" else "csr"
    converted(tensor(SOURCES[other]), tensor(SOURCES[name]))
    printed = converted(tensor(SOURCES[name]), tensor(SOURCES[other]))
    assert "foreach" not in printed


@pytest.mark.parametrize(
    "levels",
    [
        "i : batch, j : compressed, k : compressed",
        "i : batch, j : batch, k : dense",
        "j : batch, i : loose_compressed(nonunique), k : singleton",
        "i : compressed(nonunique), j : singleton, k : dense",
        "i : compressed(nonunique), j : dense, k : compressed",
        "i : dense, j : compressed(nonunique), k : loose_compressed",
    ],
)
def test_batches_and_levels_under_a_list(levels):
    own, *others = (tensor(each, "?x3x5") for each in (levels, CUBES[-1], CUBES[2], None))
    converted(others[0], own)
    assert not any("foreach" in converted(own, other) for other in others[1:])


def test_a_copy_of_all_entries_counts_none():
    old, new = (tensor(MATRICES[name]) for name in ("csr", "coo"))
    assert "scf.reduce(" not in converted(old, new)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_formats(seed):
    rng = random.Random(seed)
    formats, shape = rng.choice([([*SOURCES.values()], "6x9")] * 2 + [([*CUBES, None], "4x3x5")])
    shape = rng.choice([shape, "x".join("?" for _ in shape.split("x"))])
    types = [
        tensor(levels, shape, element, rng.choice(["", ", posWidth = 32, crdWidth = 8"]))
        for levels, element in zip(rng.sample(formats, 2), ["f32", "f64"], strict=True)
    ]
    converted(*types)


@pytest.mark.parametrize("name", ["csc", "bsr", "loose", "repeats"])
def test_only_the_element_changes(name):
    converted(*(tensor(MATRICES[name], element=element) for element in ("f64", "f32")))


def test_groups():
    groups = tensor("i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]", "3x8")
    converted(groups, tensor(MATRICES["csc"], "3x8"))
    converted(groups, groups.replace("}>", ", crdWidth = 8 }>"))


@pytest.mark.parametrize("along", [0, 1])
@pytest.mark.parametrize("result", ["csr", "plain", "coo"])
def test_concatenate(along, result):
    parts = [tensor(SOURCES[name], "3x3") for name in ("csr", "plain", "dcsc")]
    joined = tensor(SOURCES[result], "3x9" if along else "9x3")
    op = f"sparse_tensor.concatenate %a0, %a1, %a2 {{dimension = {along} : index}}"
    lowered(f"{op} : {', '.join(parts)} to {joined}", parts, joined)


@pytest.mark.parametrize("source", ["csr", "csc", "heap"])
def test_reshape(source):
    old, new = tensor(MATRICES[source]), tensor("i : compressed", "54")
    lowered(f"tensor.collapse_shape %a0 [[0, 1]] : {old} into {new}", [old], new)


def added(levels):
    format = f"(i, j) -> ({levels})"
    text = kernel("ij,ij->ij", f"{format}|csr|{format}", "%r = arith.addf %a, %b", new=True, size=4)
    return sparse_opt("--sparsifier=target=gpu", stdin=text)


def test_a_loose_result_is_filled_through_a_copy():
    assert "gpu.launch_func" in added(MATRICES["loose"]).checked()


def test_a_result_with_batches_is_filled_through_a_copy():
    assert "gpu.launch_func" in added("i : batch, j : compressed").checked()


def test_singletons_under_a_unique_level_are_refused():
    outcome = added("i : compressed, j : singleton")
    assert outcome.status == 1 and "<stdin>:7:13: error: a GPU cannot fill" in outcome.err


@pytest.mark.parametrize("widens", [False, True])
def test_repeats_add_up_in_f64_only_on_request(widens):
    """In a conversion, and in an op that the legalizer rewrites."""
    old, new = (tensor(MATRICES[name], element="f32") for name in ("repeats", "csr"))
    tall = new.replace("6x", "7x")
    text = f"""func.func @f(%a: {old}, %b: {tall}) -> ({new}, {tall}) {{
      %c = sparse_tensor.convert %a : {old} to {new}
      %d = tensor.insert_slice %a into %b[0, 0] [6, 9] [1, 1] : {old} into {tall}
      return %c, %d : {new}, {tall}
    }}"""
    option = f"widen-sums={str(widens).lower()}"
    flags = (
        f"--sparse-legalize=follow-entries avoid-insertion {option}",
        f"--lower-sparse-ops-to-foreach=target=gpu {option}",
    )
    sums = re.findall(r"arith.addf .* : (f\d+)", sparse_opt(*flags, stdin=text).checked())
    assert sums == ["f64" if widens else "f32"] * 2
