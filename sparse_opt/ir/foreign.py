"""The dialects that mlir-opt must turn into others before sparse-opt can read them."""

from __future__ import annotations

_TOSA_PASSES = (
    "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor,tosa-to-scf,canonicalize"
)
_FOREIGN = {
    "tosa": (
        "the operators of neural networks",
        f"lower it first: mlir-opt --pass-pipeline='builtin.module(func.func({_TOSA_PASSES}))'",
    ),
    "transform": (
        "scripts that rewrite IR",
        "apply and drop the script first:"
        " mlir-opt --transform-interpreter --test-transform-dialect-erase-schedule",
    ),
    "spirv": (
        "code for Vulkan and OpenCL",
        "convert it first: mlir-opt --convert-spirv-to-llvm",
    ),
}


def about_dialect(dialect: str) -> str:
    """What to end a message with, after the name of an op or pass; empty for other dialects."""
    if dialect not in _FOREIGN:
        return ""
    what, advice = _FOREIGN[dialect]
    return f": sparse-opt does not read the {dialect} dialect ({what}); {advice}"


def about_pass(name: str) -> str:
    return next(filter(None, map(about_dialect, name.split("-"))), "")
