"""Each use of the driver, cuSPARSE and cuSPARSELt in our source, against NVIDIA's own packages."""

import ast
import ctypes
import functools
import inspect
import re
import sys
from pathlib import Path

import pytest
from support import ROOT, run_process

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

from cuda import pathfinder
from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda import libraries
from sparse_opt.runtime.cuda.wrappers.table import WRAPPERS

LIBRARIES = {"CUSPARSE": libraries.CUSPARSE, "CUSPARSELT": libraries.CUSPARSELT}
TABLES = {**LIBRARIES, "DRIVER": libraries.DRIVER}
C_TYPES = {"size_t": ctypes.c_size_t, "unsigned int": ctypes.c_uint, "CUdeviceptr": ctypes.c_uint64}


@functools.cache
def sources():
    """The trees of the files that mention any of it. Each node knows its parent."""
    paths = sorted(p for top in ("sparse_opt", "benchmarks") for p in (ROOT / top).rglob("*.py"))
    return [
        (path.relative_to(ROOT), parse(text))
        for path in paths
        if "cuda" in (text := path.read_text()).lower()
    ]


def parse(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            child.parent = node
    return tree


def mentions(tree, name):
    """The nodes of `name.something`. Any other use of the name could hide a call."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id == name:
            yield node.parent if isinstance(node.parent, ast.Attribute) else node


def result_count(function):
    """With the status, as its documentation lists them."""
    section = re.search(r"^\s*Returns\n\s*-+\n(.*?)(?:\n\n|\Z)", function.__doc__, re.S | re.M)[1]
    return len(re.findall(r"^\S", inspect.cleandoc("\n" + section), re.M))


def check_driver_use(node):
    assert isinstance(node, ast.Attribute), "the bindings are passed around"
    found = getattr(cu, node.attr)
    if not node.attr.startswith("cu") or inspect.isclass(found):
        if isinstance(node.parent, ast.Attribute):
            getattr(found, node.parent.attr)
        return
    call = node.parent
    assert isinstance(call, ast.Call), "a function is kept for later"
    arguments, gives_outcome = call.args, True
    if call.func is not node:
        caller = getattr(call.func, "id", None) or call.func.attr
        assert caller == "checked" and call.args[0] is node, "a function is passed on"
        arguments, gives_outcome = call.args[1:], False
    assert not call.keywords and not any(isinstance(a, ast.Starred) for a in arguments)
    inspect.signature(found).bind(*arguments)
    if gives_outcome and isinstance(call.parent, ast.Assign):
        assert len(call.parent.targets[0].elts) == result_count(found)
    elif not gives_outcome and not isinstance(call.parent, ast.Expr):
        assert result_count(found) == 2, "it has no single result"


def test_the_bindings_have_one_name():
    for path, tree in sources():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                text = ast.unparse(node)
                if re.match(r"(from|import) cuda\b", text) and "pathfinder" not in text:
                    assert text == "from cuda.bindings import driver as cu", path


def test_each_use_of_the_driver_fits_its_bindings():
    functions = set()
    for path, tree in sources():
        for node in mentions(tree, "cu"):
            try:
                check_driver_use(node)
            except Exception as problem:
                pytest.fail(f"{path}:{node.lineno}: {ast.unparse(node)}: {problem!r}")
            functions.add(node.attr)
    assert {"cuInit", "cuLaunchKernel", "cuMemPoolCreate", "cuMemcpyAsync"} <= functions


@pytest.mark.parametrize(
    "text",
    [
        "cu.cuInit()",
        "cu.cuInitialize(0)",
        "checked(cu.cuMemFreeAsync, address)",
        "cu.cuMemHostAlloc(1, 2, 3)",
        "status, count = cu.cuInit(0)",
        "(status,) = cu.cuMemHostAlloc(1, 2)",
        "x = checked(cu.cuCtxSynchronize)",
        "cu.cuInit(*flags)",
        "later = cu.cuInit",
        "partial(cu.cuInit, 0)",
        "getattr(cu, name)(0)",
        "cu.CUresult.CUDA_ERROR_OF_NO_KIND",
    ],
)
def test_a_wrong_or_hidden_use_is_noticed(text):
    (node,) = mentions(parse(text), "cu")
    with pytest.raises((AssertionError, AttributeError, TypeError)):
        check_driver_use(node)


@functools.cache
def headers():
    folder = pathfinder.find_nvidia_header_directory("cudart")
    paths = [Path(folder, "library_types.h"), Path(folder, "cuda.h")]
    for library in LIBRARIES.values():
        folder = pathfinder.find_nvidia_header_directory(library.name)
        paths.append(Path(folder, f"{library.name}.h"))
    return re.sub(r"//.*|/\*(?s:.*?)\*/", "", "\n".join(path.read_text() for path in paths))


@functools.cache
def c_enums():
    """The values of the members of each, by its name."""
    enums = {}
    for body, name in re.findall(r"typedef enum\s*\w*\s*\{([^}]*)\}\s*(cu\w+)", headers()):
        members, value = enums.setdefault(name, {}), -1
        for member, given in re.findall(r"^\s*(CU\w+)(?:\s*=\s*(\w+))?", body, re.M):
            value = (members.get(given) or int(given, 0)) if given else value + 1
            members[member] = value
    return enums


def c_name(enum):
    (name,) = [name for name, members in c_enums().items() if next(iter(enum)).name in members]
    return name


def c_parameters(function):
    """The driver's must have the version that cuda.h gives its name."""
    name = function.removesuffix("_v2")
    renamed = re.search(rf"#define {name}\s+(?:\w+\()?({name}\w*)", headers())
    assert function == (renamed[1] if renamed else name)
    start = r"(?:cusparseStatus_t\s+CUSPARSE\w+|CUresult CUDAAPI)"
    found = re.search(rf"{start}\s+{name}\(([^)]*)\)", headers())[1]
    return [
        " ".join(re.sub(r"\w+\s*$|\bconst\b", "", parameter).split())
        for parameter in found.split(",")
        if parameter != "void"
    ]


def fits(ours, theirs):
    if issubclass(ours, libraries.CEnum):
        return c_name(ours) == theirs
    if ours is ctypes.c_void_p:
        opaque = re.search(rf"typedef struct \w+\s*(const)?\s*\*\s*{re.escape(theirs)};", headers())
        return theirs.endswith("*") or theirs == "cudaStream_t" or bool(opaque)
    return ours is (C_TYPES.get(theirs) or getattr(ctypes, f"c_{theirs.removesuffix('_t')}", None))


@pytest.mark.parametrize("enum", libraries.CEnum.__subclasses__())
def test_each_enum_has_the_values_of_the_headers(enum):
    assert {m.name: m.value for m in enum}.items() <= c_enums()[c_name(enum)].items()


@pytest.mark.parametrize("library", TABLES.values(), ids=TABLES)
def test_each_signature_is_that_of_the_headers(library):
    for function, ours in library.signatures.items():
        theirs = c_parameters(function)
        assert len(ours) == len(theirs), function
        for number, pair in enumerate(zip(ours, theirs, strict=True)):
            assert fits(*pair), (function, number, pair)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (ctypes.c_void_p, "int64_t"),
        (ctypes.c_void_p, "cusparseOrder_t"),
        (ctypes.c_int32, "int64_t"),
        (ctypes.c_int64, "cusparseHandle_t"),
        (libraries.Order, "cusparseOperation_t"),
    ],
)
def test_a_wrong_type_is_noticed(ours, theirs):
    assert not fits(ours, theirs)


def test_the_structs_of_cusparselt_have_the_room_that_they_need():
    structs = re.findall(r"typedef struct \{([^}]*)\} cusparseLt\w+;", headers())
    ours = f"alignas({libraries.LT_STRUCT_ALIGNMENT}) uint8_t data[{libraries.LT_STRUCT_SIZE}];"
    assert {body.strip() for body in structs} == {ours}


@pytest.mark.parametrize("name", TABLES)
def test_the_table_has_what_is_used_and_no_more(name):
    nodes = [node for _, tree in sources() for node in mentions(tree, name)]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert used == set(TABLES[name].signatures)


def test_the_real_libraries_have_each_function():
    code = """
from sparse_opt.runtime.cuda.libraries import CUSPARSE, CUSPARSELT
for library in CUSPARSE, CUSPARSELT:
    assert not hasattr(library._shared_object, "emulator_reset")
    print(*(name for name in library.signatures if getattr(library, name)))
"""
    names = run_process(sys.executable, "-c", code, LD_PRELOAD="").checked().split()
    assert names == [name for library in LIBRARIES.values() for name in library.signatures]


def test_each_runtime_function_that_the_lowering_names_has_a_wrapper():
    text = "".join(path.read_text() for path in (ROOT / "sparse_opt/lowering").rglob("*.py"))
    names = set(re.findall(r'"(mgpu\w+)"', text))
    assert "mgpuLaunchKernel" in names and names <= WRAPPERS.keys()
