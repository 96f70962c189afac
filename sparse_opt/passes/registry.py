"""Finds passes by flag. A built-in pass is imported only when it is named."""

from __future__ import annotations

import importlib
import os
from functools import cache

import sparse_opt
from sparse_opt.ir import error, suggest
from sparse_opt.ir.foreign import about_pass
from sparse_opt.passes.base import DEFINED, Pass
from sparse_opt.passes.options import configure

_PIPELINES = "sparse_opt.pipelines"
_GROUPS = (
    *("general", "dense", "kernels", "storage", "buffers"),
    *("checks", "expand", "gpu", "to_llvm"),
)
"""The folders of `transforms` that hold passes. Any other entry there is itself a pass."""


def public_modules(package: str) -> list[str]:
    """Of a package of ours. pkgutil would do, but takes longer to import than this to run."""
    directory = os.path.join(sparse_opt.__path__[0], *package.split("."))
    return sorted(name.partition(".")[0] for name in os.listdir(directory) if name[0].isalpha())


@cache
def _transform_modules() -> dict[str, str]:
    """The module of each flag."""
    groups = (f"transforms.{group}" for group in _GROUPS)
    targets = (f"targets.{kind}.passes" for kind in public_modules("targets"))
    return {
        stem.replace("_", "-"): f"sparse_opt.{package}.{stem}"
        for package in ("transforms", *groups, *targets)
        for stem in public_modules(package)
        if stem not in _GROUPS
    }


def is_builtin_name(name: str) -> bool:
    return name in _transform_modules()


def lookup_pass(name: str) -> type[Pass] | None:
    if name not in DEFINED:
        if is_builtin_name(name):
            importlib.import_module(_transform_modules()[name])
        else:
            importlib.import_module(_PIPELINES)
    return DEFINED.get(name)


def find_pass(name: str) -> type[Pass]:
    kind = lookup_pass(name)
    if kind is None:
        hint = about_pass(name) or suggest(name, all_passes())
        hint = hint or "; --list-passes shows those that exist"
        raise error(f"there is no pass '{name}'{hint}")
    return kind


def named_pass(name: str, /, **options: object) -> Pass:
    """A pass by its flag, with options by field name. Only now is its module imported."""
    spelled = (f"{key.replace('_', '-')}={getattr(v, 'value', v)}" for key, v in options.items())
    return configure(find_pass(name), " ".join(spelled))


def all_passes() -> dict[str, type[Pass]]:
    """Every pass and pipeline, plug-ins included, in alphabetical order. Imports them all."""
    for module in _transform_modules().values():
        importlib.import_module(module)
    importlib.import_module(_PIPELINES)
    return dict(sorted(DEFINED.items()))


def builtin_passes() -> dict[str, type[Pass]]:
    passes = all_passes().items()
    return {name: kind for name, kind in passes if kind.__module__.startswith("sparse_opt.")}
