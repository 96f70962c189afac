"""Large constants are read quickly, and live no longer than the modules that hold them."""

import cProfile
import gc
import pstats
import sys
import threading
import weakref

import pytest

import sparse_opt
from sparse_opt import api
from sparse_opt.dialects import arith
from sparse_opt.ir import IntegerAttr, i32
from sparse_opt.ir.memos import Lease
from sparse_opt.syntax import elements_reader


def program(literal, type):
    constant = f'%c = arith.constant {literal} : {type} loc("here")'
    return f"func.func @f() -> {type} {{\n{constant}\nreturn %c : {type}\n}}"


def sparse(count, last=""):
    places = ", ".join(f"[{n}, {n * 7 % count}]" for n in range(count))
    values = ", ".join(f"{n}.5" for n in range(count))
    return program(f"sparse<[{places}{last}], [{values}]>", f"tensor<{count}x{count}xf32>")


@pytest.mark.parametrize("pipeline", ["cse", "canonicalize", "sparsifier"])
def test_a_dropped_module_takes_its_constants_locations_and_source_along(pipeline):
    module = sparse_opt.parse(program("dense<[1, 2, 3, 4, 77]>", "tensor<5xi32>"))
    (constant,) = module.find_all(arith.ConstantOp)
    held = [constant.attributes["value"], constant.loc, module.regions[0].entry.first.loc.source]
    held = list(map(weakref.ref, held))
    str(sparse_opt.run_pipeline(module, pipeline))
    del module, constant
    gc.collect()
    assert [reference() for reference in held] == [None] * 3


def test_a_lowered_module_takes_its_types_along():
    module = sparse_opt.parse("func.func private @f(memref<7919x3xf32>)")
    held = weakref.ref(module.regions[0].entry.first.type.inputs[0])
    sparse_opt.run_pipeline(module, "sparsifier")
    del module
    gc.collect()
    assert held() is None


def test_a_refused_module_keeps_nothing_either():
    marker = weakref.ref(IntegerAttr(987654321, i32))
    with pytest.raises(sparse_opt.SparseOptError):
        sparse_opt.parse("%c = arith.constant 987654321 : i32 nonsense")
    gc.collect()
    assert marker() is None


def test_dropped_modules_do_not_wait_for_the_collector(monkeypatch):
    monkeypatch.setattr(api, "_TEXT_BETWEEN_COLLECTIONS", 1)
    monkeypatch.setattr(gc, "isenabled", lambda: True)
    gc.disable()
    try:
        dropped = weakref.ref(sparse_opt.parse(sparse(2)))
        sparse_opt.parse(sparse(3))
        assert dropped() is None
    finally:
        gc.enable()


def test_a_value_in_use_stays_the_only_one_on_all_threads():
    def make(found):
        for number in range(3000):
            found.append(IntegerAttr(number + 2**32, i32))
            if number % 300 == 0:
                Lease()

    lists, interval = [[], [], []], sys.getswitchinterval()
    threads = [threading.Thread(target=make, args=[found]) for found in lists]
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert lists[0] == lists[1] == lists[2] == [IntegerAttr(n, i32) for n in range(3000)]


@pytest.mark.parametrize(
    "text",
    [
        sparse(3),
        sparse(3, ", [1]"),
        sparse(3).replace("[2, 2]", "[2, 3]"),
        sparse(3).replace("1.5", "1"),
        program("sparse<[0, 2], [1, -1]>", "tensor<3xi8>"),
        program("dense<[ [1,0x10], [-3,\n4] ]>", "tensor<2x2xi8>"),
        program("dense<[[1, 2, 3], [4]]>", "tensor<2x2xi8>"),
        program("dense<[1, 2, 3, 4]>", "tensor<2x2xi8>"),
        program("dense<[1, 300]>", "tensor<2xi8>"),
        program("dense<[1], [2]>", "tensor<1xi8>"),
        program("dense<[1.0, 2.0]>", "tensor<2xcomplex<f32>>"),
    ],
    ids=range(11),
)
def test_the_quick_way_through_a_long_literal_gives_the_same(text, monkeypatch):
    def outcome():
        try:
            return str(sparse_opt.parse(text))
        except sparse_opt.SparseOptError as problem:
            return str(problem)

    slow = outcome()
    monkeypatch.setattr(elements_reader, "_LONG_LITERAL", 0)
    assert outcome() == slow


def test_a_sparse_constant_takes_a_few_calls_for_each_entry():
    text = sparse(5000)
    str(sparse_opt.parse(sparse(500)))  # For the imports.
    with cProfile.Profile() as profile:
        str(sparse_opt.parse(text))
    assert pstats.Stats(profile).total_calls < 40 * 5000
