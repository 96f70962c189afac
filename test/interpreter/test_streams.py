"""The host and the device each have their memory, and only tokens and waits order their work."""

import pytest

import sparse_opt
from sparse_opt.interpreter import ProgramError, UnsupportedError, interpret

M = "memref<4xi32>"
ON_DEVICE = ", sparse_opt.on_device"
DOUBLE = "@kernels::@double blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)"


def module(body, attribute="", visibility=""):
    """%a is the argument, %h is on the host and %d on the device. The body may name a result %r."""
    result = "%r" if "%r =" in body else "%a"
    return sparse_opt.parse(
        f"""module attributes {{gpu.container_module{attribute}}} {{
gpu.module @kernels {{
  gpu.func @double(%m: {M}) kernel attributes {{known_block_size = array<i32: 4, 1, 1>}} {{
    %t = gpu.thread_id x
    %x = memref.load %m[%t] : {M}
    %y = arith.addi %x, %x : i32
    memref.store %y, %m[%t] : {M}
    gpu.return }} }}
func.func {visibility} @f(%a: {M}) -> {M} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %seven = arith.constant 7 : i32
  %h = memref.alloc() : {M}
  %d = gpu.alloc () : {M}
  %u = memref.cast %a : {M} to memref<*xi32>
  {body}
  return {result} : {M} }} }}""",
        name="t",
    )


def run(*steps, **options):
    return interpret(module("\n".join(steps), **options), "f", [[1, 2, 3, 4]]).results[0].tolist()


def tokens(name, after):
    return (f"%{name} = ", f"async [{after}]") if name else ("", f"[{after}]" * bool(after))


def copy(target, source, name="", after=""):
    result, prefix = tokens(name, after)
    return f"{result}gpu.memcpy {prefix} {target}, {source} : {M}, {M}"


def double(memory, name="", after=""):
    result, prefix = tokens(name, after)
    return f"{result}gpu.launch_func {prefix} {DOUBLE} args({memory} : {M})"


def load(memory):
    return f"%x = memref.load {memory}[%c0] : {M}"


def store(memory):
    return f"memref.store %seven, {memory}[%c0] : {M}"


UP, KERNEL = copy("%d", "%a", "up"), double("%d", "k", "%up")
DOWN = copy("%a", "%d", "down", "%k")
REGISTER = "gpu.host_register %u : memref<*xi32>"
UNREGISTER = "gpu.host_unregister %u : memref<*xi32>"
FREE = f"gpu.dealloc %d : {M}"
HALVES = "\n".join(
    f"%{name} = memref.subview %d[{start}] [2] [1] : {M} to {type}\n"
    f"%{name}_set = gpu.memset async %{name}, %seven : {type}, i32"
    for name, start in (("low", 0), ("high", 2))
    for type in [f"memref<2xi32, strided<[1], offset: {start}>>"]
)


@pytest.mark.parametrize(
    "steps",
    [
        [copy("%d", "%a"), double("%d"), copy("%a", "%d"), FREE],
        [UP, KERNEL, DOWN, "gpu.wait [%down]"],
        [UP, load("%a"), KERNEL, copy("%a", "%d", after="%k")],
        [UP, "%both = gpu.wait async [%up]", double("%d", "k", "%both"), DOWN, "gpu.wait [%down]"],
        [UP, "gpu.wait [%up]", double("%d", "k"), DOWN, "gpu.wait [%down]"],
        [UP, KERNEL, DOWN, f"%free = gpu.dealloc async %d : {M}", "gpu.wait [%down, %free]"],
        [REGISTER, double("%a"), UNREGISTER],
        [f"%r = gpu.alloc host_shared () : {M}", f"memref.copy %a, %r : {M} to {M}", double("%r")],
    ],
)
def test_ways_to_double(steps):
    assert run(*steps) == [2, 4, 6, 8]


def test_streams_may_share_a_buffer_but_not_an_element():
    assert run(HALVES, copy("%a", "%d", after="%low_set, %high_set")) == [7] * 4


STACK = f"""%late = memref.alloca_scope -> !gpu.async.token {{
  %s = memref.alloca() : {M}
  {copy("%s", "%d", "t")}
  memref.alloca_scope.return %t : !gpu.async.token }}"""


@pytest.mark.parametrize(
    ("steps", "message", "note"),
    [
        ([load("%d")], "'memref.load' reads device memory on the host", None),
        ([f"linalg.fill ins(%seven : i32) outs(%d : {M})"], "writes device memory on the", None),
        ([f"%r = gpu.alloc () : {M}"], "'func.func' reads device memory on the host", None),
        ([double("%a")], "'memref.load' reads host memory on the device", "in thread"),
        ([REGISTER, UNREGISTER, double("%a")], "reads host memory on the device", "in thread"),
        ([f"gpu.memset %h, %seven : {M}, i32"], "writes host memory on the device", None),
        ([UP, KERNEL, DOWN, load("%a")], "before a wait for 'gpu.memcpy', which writes", "queued"),
        ([UP, KERNEL, DOWN, "gpu.wait [%k]", load("%a")], "before a wait", "queued"),
        ([UP, KERNEL, DOWN, "gpu.wait", load("%a")], "before a wait", "queued"),
        ([UP, store("%a")], "before a wait for 'gpu.memcpy', which reads", "queued"),
        ([copy("%d", "%h", "t"), f"memref.dealloc %h : {M}"], "before a wait", "queued"),
        ([REGISTER, double("%a", "k"), load("%a")], "wait for 'gpu.launch_func'", "queued"),
        ([REGISTER, double("%a", "k"), UNREGISTER], "before a wait", "queued"),
        ([UP, KERNEL, DOWN], "'func.func' returns before a wait", "queued"),
        ([STACK, "gpu.wait [%late]"], "stack memory whose scope has ended", "queued"),
        ([UP, double("%d", "k")], "'gpu.memcpy' writes it on another stream", "queued"),
        ([UP, KERNEL, copy("%h", "%d", "t", "%up")], "'gpu.launch_func' writes it on", "queued"),
        ([UP, double("%d")], "on another stream", "queued"),
        ([HALVES, copy("%a", "%d", after="%low_set")], "reads element 2 of a buffer", "queued"),
        ([FREE, double("%d")], "after it was freed", "freed here"),
        ([FREE, copy("%d", "%a")], "after it was freed", "freed here"),
        ([FREE, FREE], "a double free", "first freed here"),
        ([f"gpu.dealloc %h : {M}"], "frees heap memory, which gpu.alloc did not", None),
        ([f"memref.dealloc %d : {M}"], "frees device memory", None),
        ([UNREGISTER], "is not registered", None),
        ([double("%d").replace("%c4", "%c1")], "is known to have 4x1x1", None),
        (["%t = gpu.thread_id x"], "has a meaning only in a kernel", None),
        (["gpu.barrier"], "has a meaning only in a kernel", None),
    ],
)
def test_faults(steps, message, note):
    with pytest.raises(ProgramError) as caught:
        run(*steps)
    (found,) = caught.value.diagnostics
    assert message in found.message
    assert note in found.notes[0].message if note else not found.notes


def test_a_module_on_the_device_queues_its_ops_in_order():
    steps = [copy("%d", "%a"), double("%d"), double("%d"), f"%r = memref.cast %d : {M} to {M}"]
    assert run(*steps, attribute=ON_DEVICE) == [4, 8, 12, 16]
    steps = [copy("%h", "%a"), "gpu.wait", store("%h"), copy("%a", "%h"), "gpu.wait", double("%a")]
    assert run(*steps, attribute=ON_DEVICE) == [14, 4, 6, 8]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([load("%a")], "reads device memory on the host"),
        ([copy("%h", "%a"), load("%h")], "before a wait"),
        ([copy("%a", "%h")], "returns before a wait"),
        ([double("%a", "k")], "returns before a wait for 'gpu.launch_func' on another stream"),
        ([f"%r = memref.alloc() : {M}"], "gives host memory as result #0"),
    ],
)
def test_faults_in_a_module_on_the_device(steps, message):
    with pytest.raises(ProgramError, match=message):
        run(*steps, attribute=ON_DEVICE)


def test_only_public_functions_promise_where_their_memory_is():
    with pytest.raises(UnsupportedError, match="its callers choose"):
        run(attribute=ON_DEVICE, visibility="private")
