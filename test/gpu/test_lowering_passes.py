"""The passes that lower the gpu dialect: what they give NVIDIA's tools, and LLVM's."""

import re
import sys
from pathlib import Path

import pytest
from gpu import ptxas
from support import llvm_tool, mlir_opt, run_process, sparse_opt

from sparse_opt import parse
from sparse_opt.dialects import gpu
from sparse_opt.lowering.nvptx.packages import file_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA's packages need Linux")

PROGRAM = """
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scale(%from: memref<?xf32> {llvm.noalias, llvm.readonly},
        %to: memref<?xf32>, %by: f32) kernel {
      %i = gpu.global_id x
      %x = memref.load %from[%i] : memref<?xf32>
      %root = math.sqrt %x : f32
      %y = arith.divf %root, %by : f32
      %sum = gpu.all_reduce add %y uniform {} : (f32) -> f32
      %old = memref.atomic_rmw addf %sum, %to[%i] : (f32, memref<?xf32>) -> f32
      gpu.return
    }
  }
  func.func @main(%host: memref<?xf32>, %n: index, %by: f32) {
    %one = arith.constant 1 : index
    %0 = gpu.wait async
    %from, %1 = gpu.alloc async [%0] (%n) : memref<?xf32>
    %to, %2 = gpu.alloc async [%1] (%n) : memref<?xf32>
    %3 = gpu.memcpy async [%2] %from, %host : memref<?xf32>, memref<?xf32>
    %4 = gpu.memset async [%3] %to, %by : memref<?xf32>, f32
    %5 = gpu.launch_func async [%4] @kernels::@scale blocks in (%n, %one, %one)
        threads in (%n, %one, %one) args(%from : memref<?xf32>, %to : memref<?xf32>, %by : f32)
    %6 = gpu.dealloc async [%5] %from : memref<?xf32>
    gpu.wait [%6]
    %any = memref.cast %host : memref<?xf32> to memref<*xf32>
    gpu.host_register %any : memref<*xf32>
    gpu.host_unregister %any : memref<*xf32>
    return
  }
}"""
WITH_MATH = PROGRAM.replace("math.sqrt", "math.exp")
STEPS = ["--convert-gpu-to-nvvm", "--gpu-to-llvm", "--reconcile-unrealized-casts"]


def compiled(*flags, text=PROGRAM):
    (binary,) = parse(sparse_opt(*flags, stdin=text).checked()).find_all(gpu.BinaryOp)
    return list(binary.objects)


def calls(ir):
    """Those of the runtime, with the types of their arguments and their constant codes."""
    found = re.findall(r"call (\w+ @mgpu\w+)\((.*)\)", ir)
    return [(name, re.sub(r"(ptr|i64) [^,]+|%\w+", r"\1", arguments)) for name, arguments in found]


def translated(text):
    return llvm_tool("mlir-translate", "--mlir-to-llvmir", stdin=text).checked()


def test_the_instructions_are_exact_and_without_waste():
    (only,) = compiled("--convert-to-llvm")
    wanted = {"ld.global.nc.b32", "sqrt.rn.f32", "div.rn.f32", "atom.global.add.f32"}
    assert wanted <= set(only.code.split())
    assert not re.search(r"\.ftz|\.approx|fence|membar|\.local|\.extern", only.code)


def test_an_integer_of_64_bits_is_loaded_at_once():
    text = re.sub(r"math.sqrt %x|arith.divf %root, %by", "arith.muli %x, %x", PROGRAM)
    text = re.sub("gpu.memset.*", "gpu.wait async [%3]", text).replace("addf", "addi")
    (only,) = compiled("--convert-to-llvm", text=text.replace("f32", "i64"))
    assert set(re.findall(r"ld\.global\S*", only.code)) == {"ld.global.nc.b64"}


@pytest.mark.parametrize("chip", ["sm_50", "sm_70", "sm_80", "sm_90"])
def test_ptxas_takes_the_code_for_each_chip(chip):
    flags = f"--nvvm-attach-target=chip={chip}", *STEPS, "--gpu-module-to-binary=format=isa"
    (only,) = compiled(*flags, text=WITH_MATH)
    assert f".target {chip}" in only.code and ptxas.assemble(only.code)


@pytest.mark.parametrize(
    ("format", "start"), [("llvm", "BC"), ("assembly", "//"), ("bin", "\x7fELF"), ("fatbin", "P")]
)
def test_each_format_for_each_target(format, start):
    targets = "--nvvm-attach-target=chip=sm_80", "--nvvm-attach-target=chip=sm_90"
    first, second = compiled(*targets, *STEPS, f"--gpu-module-to-binary=format={format}")
    assert first.code.startswith(start) and second.code.startswith(start)
    assert [each.target["chip"].value for each in (first, second)] == ["sm_80", "sm_90"]


def test_a_target_may_flush_subnormals():
    (only,) = compiled("--nvvm-attach-target=chip=sm_80 ftz", "--convert-to-llvm")
    assert "div.rn.ftz.f32" in only.code


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--gpu-module-to-binary"], "run --nvvm-attach-target first"),
        (["--nvvm-attach-target=chip=sm_77", "--convert-to-llvm"], "sm_77"),
        (["--nvvm-attach-target=l=missing.bc", "--convert-to-llvm"], "missing.bc"),
        (["--nvvm-attach-target=triple=none", "--convert-to-llvm"], "cannot be compiled"),
        (["--nvvm-attach-target", "--gpu-module-to-binary=toolkit=nowhere"], "nowhere/bin"),
        (["--nvvm-attach-target=chip=sm_80", "--gpu-module-to-binary=opts=-wrong"], "by ptxas"),
    ],
)
def test_what_cannot_be_compiled(flags, message):
    outcome = sparse_opt(*flags, stdin=PROGRAM)
    assert outcome.status == 1 and re.match(f"<stdin>:3:3: error: .*{message}", outcome.err)


def test_device_code_cannot_call_the_host():
    text = PROGRAM.replace("math.sqrt %x : f32", "func.call @f(%x) : (f32) -> f32")
    text = text.replace("gpu.func", "func.func private @f(f32) -> f32 gpu.func")
    assert re.match("<stdin>:8:.* cannot use @f", sparse_opt("--sparsifier", stdin=text).err)


def test_a_block_has_48_kb_of_static_memory():
    text = PROGRAM.replace("kernel {", "workgroup(%room: memref<12288xf32, 3>) kernel {")
    text = text.replace(
        "gpu.return", "memref.store %x, %room[%i] : memref<12288xf32, 3> gpu.return"
    )
    assert re.match("<stdin>:4:.* 49284 bytes", sparse_opt("--sparsifier", stdin=text).err)


def test_only_ptx_needs_llvmlite():
    script = "import sys; sys.modules['llvmlite'] = None; import sparse_opt.__main__"
    run_process(sys.executable, "-c", script, *STEPS, stdin=WITH_MATH).checked()
    outcome = run_process(sys.executable, "-c", script, "--convert-to-llvm", stdin=PROGRAM)
    assert outcome.status == 1 and "pip install 'sparse-opt[gpu]'" in outcome.err


def test_only_math_functions_need_libdevice(monkeypatch):
    monkeypatch.setattr("sparse_opt.lowering.nvptx.ptx.file_of", lambda *_: None)
    sparse_opt("--convert-to-llvm", stdin=PROGRAM).checked()
    outcome = sparse_opt("--convert-to-llvm", stdin=WITH_MATH)
    assert re.match(r"<stdin>:8:.*libdevice.*sparse-opt\[gpu\]", outcome.err)


def test_without_its_package_a_file_is_that_of_the_named_toolkit(monkeypatch, tmp_path):
    find = file_of.__wrapped__
    (tmp_path / "ptxas").touch()
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert find("absent", "ptxas") == str(tmp_path / "ptxas") and not find("absent", "other")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_HOME", "")
    assert not find("absent", "ptxas")


def test_llvm_can_take_over_at_each_step():
    steps = ["--nvvm-attach-target=chip=sm_80", *STEPS, "--gpu-module-to-binary=format=isa"]
    text = PROGRAM.replace("math.sqrt", "arith.negf")
    expected = calls(translated(mlir_opt(*steps, stdin=text).checked()))
    for count in range(2, len(steps) + 1):
        ours = sparse_opt(*steps[:count], stdin=text).checked()
        assert calls(translated(mlir_opt(*steps[count:], stdin=ours).checked())) == expected
    assert calls(translated(sparse_opt("--sparsifier", stdin=text).checked())) == expected
    assert sorted(calls(sparse_opt("--emit=llvm", stdin=text).checked())) == sorted(expected)


def test_we_can_take_over_from_llvm():
    bytes = "memref<?xi8, #gpu.address_space<workgroup>>"
    text = WITH_MATH.replace(
        "gpu.return",
        f"""%room = gpu.dynamic_shared_memory : {bytes}
        %byte = arith.fptosi %x : f32 to i8
        memref.store %byte, %room[%i] : {bytes}
        gpu.return""",
    )
    theirs = mlir_opt(*STEPS, stdin=text).checked()
    (only,) = compiled("--convert-to-llvm", text=theirs)
    assert ".extern .shared" in only.code and ptxas.assemble(only.code)


def test_the_library_ops_make_the_calls_that_llvm_makes():
    text = (Path(__file__).parents[1] / "transforms/gpu_to_llvm/library.mlir").read_text()
    expected = calls(translated(mlir_opt(*STEPS[1:], stdin=text).checked()))
    assert len(expected) > 30
    assert calls(translated(sparse_opt(*STEPS[1:], stdin=text).checked())) == expected
    assert calls(sparse_opt("--emit=llvm", stdin=text).checked()) == expected


def test_ptxas_notices_a_spill_and_a_wrong_instruction():
    names = [f"%x{n}" for n in range(100)]
    loads = (f"ld.volatile.global.f64 {x}, [%p+{8 * n}];" for n, x in enumerate(names))
    stores = (f"st.volatile.global.f64 [%p], {x};" for x in names)
    ptx = f""".version 8.1\n.target sm_75\n.address_size 64
    .entry hoard(.param .u64 p) .maxntid 1024 {{
      .reg .b64 %p; .reg .f64 %x<100>;
      ld.param.u64 %p, [p]; {" ".join([*loads, *stores])}
    }}"""
    assert [size > 0 for _, size in ptxas.spilled_bytes(ptx)] == [True, True]
    with pytest.raises(AssertionError, match="refuses"):
        ptxas.check(ptx.replace("ld.param", "ld.nowhere"))
