"""The attributes that other dialects put on a function's arguments and results."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.ir import (
    FALSE,
    TRUE,
    UNIT,
    AffineMap,
    Attribute,
    DenseArrayAttr,
    IntegerAttr,
    Op,
    StridedLayout,
    StringAttr,
    TensorType,
    Type,
    TypeAttr,
    i32,
    suggest,
)

_Rule = tuple[str, Callable[[Attribute], bool]]
"""What a value must be, and the test of it."""

_ACCESSES = ("none", "read", "write", "read-write")
_BUFFERIZATION: dict[str, _Rule] = {
    "bufferization.writable": ("true or false, without quotes", lambda a: a in (TRUE, FALSE)),
    "bufferization.access": (
        " or ".join(f'"{access}"' for access in _ACCESSES),
        lambda a: isinstance(a, StringAttr) and a.value in _ACCESSES,
    ),
    "bufferization.buffer_layout": (
        "an affine map or strided<...>",
        lambda a: isinstance(a, AffineMap | StridedLayout),
    ),
}
_LLVM: dict[str, _Rule] = {
    **dict.fromkeys(
        (
            *("noalias", "nonnull", "noundef", "nocapture", "nofree", "nest", "returned"),
            *("readonly", "readnone", "writeonly", "signext", "zeroext", "inreg"),
        ),
        ("given without a value", lambda a: a is UNIT),
    ),
    **dict.fromkeys(
        ("align", "alignstack", "dereferenceable", "dereferenceable_or_null"),
        ("an integer", lambda a: isinstance(a, IntegerAttr)),
    ),
    **dict.fromkeys(
        ("sret", "byval", "byref", "inalloca", "preallocated", "elementtype"),
        ("a type", lambda a: isinstance(a, TypeAttr)),
    ),
}
THREE_SIZES: _Rule = (
    "an array<i32> of 3 sizes",
    lambda a: isinstance(a, DenseArrayAttr) and a.element is i32 and len(a.values) == 3,
)
_LAUNCH_SIZES = {f"gpu.known_{unit}_size": THREE_SIZES for unit in ("block", "grid", "cluster")}
_RESULT_RULES = {f"llvm.{name}": rule for name, rule in _LLVM.items()}
_ARGUMENT_RULES = {**_RESULT_RULES, **_BUFFERIZATION}


def verify_on_argument(function: Op, position: int, type: Type, key: str, value: Attribute) -> None:
    place = f"argument {position}"
    if key.startswith("bufferization.") and key not in _BUFFERIZATION:
        raise function.error(f"has the unknown '{key}' on {place}{suggest(key, _BUFFERIZATION)}")
    _verify(function, place, key, value, _ARGUMENT_RULES)
    if key == "bufferization.writable" and not function.regions[0].blocks:
        raise function.error(f"has no body, so '{key}' on {place} means nothing")
    if key == "bufferization.buffer_layout" and isinstance(type, TensorType):
        assert isinstance(value, AffineMap | StridedLayout)
        rank = value.dim_count if isinstance(value, AffineMap) else len(value.strides)
        if rank != type.rank:
            raise function.error(f"has a '{key}' of rank {rank} on {place}, which is {type}")


def verify_on_result(function: Op, position: int, type: Type, key: str, value: Attribute) -> None:
    _verify(function, f"result {position}", key, value, _RESULT_RULES)


def verify_on_function(function: Op) -> None:
    for key in function.attributes:
        if key.startswith("bufferization."):
            raise function.error(f"cannot have '{key}' itself; only its arguments take such marks")
        if key == "gpu.container_module":
            raise function.error(f"cannot have '{key}', which is for a module")
        if key in _LAUNCH_SIZES:
            _verify(function, "itself", key, function.attributes[key], _LAUNCH_SIZES)


def _verify(function: Op, place: str, key: str, value: Attribute, rules: dict[str, _Rule]) -> None:
    if key in rules:
        wanted, accepts = rules[key]
        if not accepts(value):
            raise function.error(f"needs '{key}' on {place} to be {wanted}, not {value}")
