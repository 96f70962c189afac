"""The flags of sparse-run."""

from __future__ import annotations

from typing import NamedTuple

import click

from sparse_opt.cli.command import BareOption, OneOf, switch
from sparse_opt.cli.plugin_flag import PLUGIN_FLAG


class Settings(NamedTuple):
    """The value of each of `FLAGS`."""

    file: str
    entry: str | None
    arg: tuple[str, ...]
    outputs: tuple[str, ...]
    emit: str | None
    interpret: bool
    seed: int
    repeat: int | None
    threads: int | None
    device: str
    transfer: str | None
    sparsifier: str
    level: int | None
    no_cache: bool
    entry_point_result: str | None
    shared_libs: tuple[str, ...]
    load_pass_plugin: tuple[str, ...]
    version: bool
    help: bool


FLAGS: list[click.Parameter] = [
    click.Argument(["file"], default="-"),
    click.Option(
        ["-e", "--entry"],
        metavar="NAME",
        help="Run this function. By default @main, or else the only public one.",
    ),
    click.Option(
        ["--arg"],
        metavar="VALUE",
        multiple=True,
        help="The next argument: a .mtx, .tns, .npy or .npz file, a number, or zeros, ones or "
        "random. Their sizes follow from the other arguments, or are given as in random:100x8.",
    ),
    click.Option(
        ["-o", "outputs"],
        metavar="FILE",
        multiple=True,
        help="Write the next result to this .mtx, .tns, .npy or .npz file; '-' prints it.",
    ),
    click.Option(
        ["--emit"],
        metavar="NAME",
        help="Do not run: write the object file NAME.o, which needs no Python, and its C header "
        "NAME.h.",
    ),
    switch(
        "--interpret",
        help="Do not compile: interpret the IR, and report accesses out of bounds, uses after "
        "free and races. It is slow, and takes any stage before the llvm dialect.",
    ),
    click.Option(
        ["--seed"], metavar="N", type=click.IntRange(0), default=0, help="Seeds `--arg random`."
    ),
    click.Option(
        ["--repeat"],
        metavar="N",
        type=click.IntRange(1),
        help="Call the function N times, and report how long compiling and each call took.",
    ),
    click.Option(
        ["--threads"],
        metavar="N",
        type=click.IntRange(1, 1024),
        help="Run parallel loops on N threads. By default, on the cores available.",
    ),
    click.Option(
        ["--device"],
        metavar="cpu|cuda|cuda:N",
        default="cpu",
        help="Run the kernels on the CPU, or on one of NVIDIA's GPUs.",
    ),
    click.Option(
        ["--transfer"],
        metavar="regular-dma|pinned-dma|zero-copy",
        type=OneOf("regular-dma", "pinned-dma", "zero-copy"),
        help="How the arguments get to the GPU. By default regular-dma.",
    ),
    BareOption(
        ["--sparsifier"],
        metavar="OPTIONS",
        implied="",
        default="",
        help="Compile with these options of sparse-opt's --sparsifier, such as vl=8.",
    ),
    *(
        click.Option(
            [f"-O{level}", "level"],
            flag_value=level,
            type=int,
            hidden=level > 0,
            help="How hard LLVM optimises: -O0 to -O3. By default -O3; -O1 for a huge program.",
        )
        for level in range(4)
    ),
    switch("--no-cache", help="Neither read nor write the cache of compiled code."),
    click.Option(
        ["--entry-point-result"],
        metavar="void|f32|i32|i64",
        type=OneOf("void", "f32", "i32", "i64"),
        help="Print the result as mlir-runner does.",
    ),
    click.Option(
        ["--shared-libs"],
        metavar="FILE,...",
        multiple=True,
        help="Look for functions in these libraries too. LLVM's own are built in, and ignored.",
    ),
    PLUGIN_FLAG,
    switch("--version", help="Show the version, and exit."),
    switch("--help", "-h", help="Show this help, and exit."),
]
