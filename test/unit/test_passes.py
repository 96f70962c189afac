"""Options, pipeline text, the registry and the manager."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import pytest

import sparse_opt
from sparse_opt import SparseOptError
from sparse_opt.ir import symbols
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.passes import (
    Instrumentation,
    InternalError,
    Nested,
    Pass,
    PassManager,
    Pipeline,
    option,
)
from sparse_opt.passes.options import configure, options_of, spell_options
from sparse_opt.passes.pipeline_text import parse_pipeline, spell_pipeline
from sparse_opt.passes.registry import builtin_passes, find_pass
from sparse_opt.transforms.general.canonicalize import Canonicalize

CSE = find_pass("cse")


class Order(Enum):
    ROWS_FIRST = auto()
    COLUMNS_FIRST = "by-column"


@dataclass(frozen=True)
class _Tile(Pass):
    fused: bool = option(False, "")
    width: int = option(4, "", minimum=-20)
    scale: float = option(1.0, "")
    label: str = option("", "")
    loop_order: Order = option(Order.ROWS_FIRST, "")
    sizes: tuple[int, ...] = option((), "")
    names: list[str] = option([], "")
    limit: int | None = option(None, "")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("", {}),
        ("{}", {}),
        ("fused", {"fused": True}),
        ("fused=True", {"fused": True}),
        ("fused=1 fused=FALSE", {"fused": False}),
        ("  width=0x10 \n scale=2.5 ", {"width": 16, "scale": 2.5}),
        ("width=-010", {"width": -8}),
        ("{width=2 fused}", {"width": 2, "fused": True}),
        ("label='a b' limit=3", {"label": "a b", "limit": 3}),
        ('label="}"', {"label": "}"}),
        ("label={cse{a=1 b=2},dce}", {"label": "cse{a=1 b=2},dce"}),
        ("loop-order=by-column", {"loop_order": Order.COLUMNS_FIRST}),
        ("loop-order=rows-first", {}),
        ("sizes=1,2 sizes={3, 4}", {"sizes": (1, 2, 3, 4)}),
        ("names={a,b},c", {"names": ["a,b", "c"]}),
    ],
)
def test_options_are_read_and_spelled(text, values):
    configured = configure(_Tile, text)
    assert configured == _Tile(**values)
    assert configure(_Tile, spell_options(configured)) == configured


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("widht=2", "no option 'widht'; did you mean 'width'"),
        ("x", "it has fused, width"),
        ("fused=yes", "must be true or false"),
        ("width", "must be an integer"),
        ("width=2,fused=true", "separate options with spaces"),
        ("width=1_0", "must be an integer"),
        ("width=-21", "at least -20"),
        ("width=9999999999999999999", "64 bits"),
        ("scale=big", "must be a number"),
        (
            "loop-order=row-first",
            "rows-first, by-column, .*did you mean 'rows-first'",
        ),
        ("label={a", "lack a closing }"),
    ],
)
def test_bad_options_are_explained(text, message):
    with pytest.raises(SparseOptError, match=message):
        configure(_Tile, text)


def test_options_need_the_dataclass_decorator_and_a_known_type():
    class _Undecorated(Pass):
        width: int = option(1, "")

    @dataclass(frozen=True)
    class _Untypable(Pass):
        table: dict = option(None, "")

    with pytest.raises(SparseOptError, match="needs @dataclass"):
        options_of(_Undecorated)
    with pytest.raises(SparseOptError, match="must be a bool, int"):
        options_of(_Untypable)


def test_flag_comes_from_the_class_name():
    class _LowerSCFToLLVM(Pass):
        pass

    assert (_LowerSCFToLLVM.name, _LowerSCFToLLVM.title) == ("lower-scf-to-llvm", "LowerSCFToLLVM")


def test_each_transform_module_defines_its_pass_with_help():
    package = Path(sparse_opt.__file__).parent
    modules = [*package.glob("transforms/[a-z]*/[a-z]*"), *package.glob("targets/*/passes/[a-z]*")]
    modules = [path.parent if path.parent.name == "sparse_legalize" else path for path in modules]
    flags = {path.stem.replace("_", "-") for path in modules}
    assert flags <= set(builtin_passes())
    for kind in builtin_passes().values():
        assert not kind.__doc__.startswith(f"{kind.__name__}(")
        assert all(each.help for each in options_of(kind).values())


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("", ()),
        ("builtin.module()", ()),
        ("cse, canonicalize {top-down=false}", (CSE(), Canonicalize(top_down=False))),
        (" builtin.module(\n func.func( cse ), cse\n) ", (Nested("func.func", (CSE(),)), CSE())),
        ("any(any(cse))", (Nested("any", (CSE(),)),)),
        ("builtin.module(builtin.module(cse))", (Nested("builtin.module", (CSE(),)),)),
        ("canonicalize{disable-patterns=a,b}", (Canonicalize(disable_patterns=("a", "b")),)),
    ],
)
def test_pipelines_are_read_and_spelled(text, steps):
    assert parse_pipeline(text) == steps
    assert parse_pipeline(spell_pipeline(steps)) == steps


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cse,canonicalise", "1:5: error: .*did you mean 'canonicalize'"),
        ("cse,", "1:5: error: expected the name of a pass"),
        ("cse cse", "1:5: error: expected ','"),
        ("func.func(cse", r"1:14: error: .*closes 'func.func\('"),
        ("func.fun(cse)", "1:1: error: .*did you mean 'func.func'"),
        ("cse{", "1:4: error: .*closing"),
        ("cse{a=1}", "1:1: error: 'cse' has no option 'a'; it has none"),
        ("any(" * 300, "nests more than 200"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_pipelines_are_located(text, message):
    with pytest.raises(SparseOptError, match=message):
        parse_pipeline(text)


class _Nothing(Pass):
    def run(self, op):
        pass


class _OnFunctions(_Nothing, anchor="func.func"):
    pass


class _OnModules(_Nothing, anchor="builtin.module"):
    pass


class _Both(Pipeline):
    def steps(self):
        return [_OnModules(), _OnFunctions()]


class _Shorthand(_Both):
    is_shorthand = True


class _Crash(Pass):
    def run(self, op):
        raise KeyError("lost")


class _DropReturns(Pass, anchor="func.func"):
    def run(self, op):
        op.regions[0].entry.last.erase()


class Recorder(Instrumentation):
    def __init__(self):
        self.events = []

    def before_pass(self, running, op):
        self.events.append(f"({running.name}@{symbol_name(op) or ''}")

    def after_pass(self, running, op):
        self.events.append(")")

    def after_failure(self, running, op):
        self.events.append("!)")


def run(steps, recorder=None, **settings):
    module = sparse_opt.parse("func.func @f() { return }\nfunc.func @g() { return }\nmodule @m {}")
    recorder = recorder or Recorder()
    PassManager([recorder], **settings).run(module, steps)
    return "".join(recorder.events)


@pytest.mark.parametrize(
    ("steps", "events"),
    [
        (
            [_OnFunctions(), Nested("func.func", (_Nothing(),))],
            "(on-functions@f)(nothing@f)(on-functions@g)(nothing@g)",
        ),
        ([Nested("any", (_Nothing(),))], "(nothing@f)(nothing@g)(nothing@m)"),
        ([Nested("any", (_OnModules(),))], "(on-modules@m)"),
        ([_Both()], "(both@(on-modules@)(on-functions@f)(on-functions@g))"),
        ([_Shorthand()], "(on-modules@)(on-functions@f)(on-functions@g)"),
    ],
)
def test_order_of_passes(steps, events):
    assert run(steps) == events


def test_module_pass_cannot_be_nested_on_functions():
    with pytest.raises(SparseOptError, match=r"move it out of func.func\("):
        run([Nested("func.func", (_OnModules(),))])


def test_crash_names_the_innermost_pass():
    class _Outer(Pipeline):
        def steps(self):
            return [_Crash(), _Nothing()]

    recorder = Recorder()
    with pytest.raises(InternalError, match="pass 'crash': KeyError: 'lost'") as caught:
        run([_Outer()], recorder)
    assert "".join(recorder.events) == "(outer@(crash@!)!)"
    assert isinstance(caught.value.__cause__, KeyError)


def test_invalid_result_is_blamed_on_its_pass():
    with pytest.raises(InternalError, match=r":1:1: error: .*'drop-returns' left invalid IR"):
        run([_DropReturns()])
    assert run([_DropReturns()], verify_each=False) == "(drop-returns@f)(drop-returns@g)"


def test_symbols_are_not_indexed_again_for_each_function(monkeypatch):
    callers = (f"func.func @f{i}() {{ call @f0() : () -> () return }}" for i in range(20))
    module = sparse_opt.parse("\n".join(callers))
    names_read = []
    monkeypatch.setattr(symbols, "symbol_name", lambda op: names_read.append(op) or symbol_name(op))
    PassManager().run(module, [_OnFunctions()])
    assert len(names_read) == 20
