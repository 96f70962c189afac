"""What code is compiled for. Each kind of target is a folder here, with its own passes."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from typing import NamedTuple, Protocol, cast

from sparse_opt.ir import Type, bit_width, suggest
from sparse_opt.passes import Step, option
from sparse_opt.passes.registry import public_modules

MOST_THREADS = 1024
_POWERS_OF_TWO = {"vector-bits": (64, 2048), "vector-registers": (8, 256), "line-bytes": (16, 256)}
_RANGES = {"threads": (1, MOST_THREADS), **_POWERS_OF_TWO}


class Backend(Protocol):
    """What the package of a kind defines. Its passes are the modules of its folder `passes`."""

    def on_kernels(self, target: Target) -> Iterator[Step]:
        """Runs once the sparse kernels are legal, before their schedules are completed."""

    def on_tensors(self, target: Target) -> Iterator[Step]:
        """Runs once kernels are loops, while conversions are still ops."""

    def on_dense_kernels(self, *, parallel: bool) -> Iterator[Step]:
        """Runs on each function, before the linalg ops on buffers become plain loops."""

    def on_buffers(self, target: Target) -> Iterator[Step]:
        """Runs on each function, once it has only loops and buffers."""

    def to_device(self, target: Target) -> Iterator[Step]:
        """Runs on the module, once its buffers are freed and its checks are in place."""


class Target(NamedTuple):
    """It decides how fast code is, never what it computes or where it can run."""

    kind: str = "cpu"
    vector_bits: int = 512
    """LLVM splits a vector that is wider than the processor's."""
    vector_registers: int = 32
    line_bytes: int = 64
    core_cache_bytes: int = 1 << 20
    """The largest cache that a core has to itself."""
    shared_cache_bytes: int = 32 << 20
    threads: int = 1

    def lanes(self, element: Type) -> int:
        return self.vector_bits // bit_width(element)

    def per_line(self, element: Type) -> int:
        return max(8 * self.line_bytes // bit_width(element), 1)

    @property
    def is_device(self) -> bool:
        """Whether it has memory of its own, which the runtime library cannot reach."""
        return self.kind != "cpu"

    @property
    def backend(self) -> Backend:
        return cast(Backend, importlib.import_module(f"{__name__}.{self.kind}"))

    def __str__(self) -> str:
        """Only what differs from the defaults."""
        changed = (name for name in self._fields[1:] if getattr(self, name) != getattr(_ANY, name))
        settings = (f"{name.replace('_', '-')}={getattr(self, name)}" for name in changed)
        return ",".join([self.kind, *settings])

    @classmethod
    def from_text(cls, text: str) -> Target:
        """Such as `host`, or `cpu,vector-bits=256`. Raises `ValueError`, as options do."""
        kind, *settings = (part.strip() for part in text.split(","))
        if kind == "host":
            from sparse_opt.targets.cpu.host import host  # noqa: PLC0415 - it imports this module

            return host()._replace(**dict(map(_read_setting, settings)))  # type: ignore[arg-type]
        if kind not in (kinds := ["host", *public_modules("targets")]):
            raise ValueError(f"must start with one of {', '.join(kinds)}, not '{kind}'")
        return cls(kind, **dict(map(_read_setting, settings)))


_ANY = Target()


def target_option() -> Target:
    return option(_ANY, "What to tune the code for, such as host or cpu,vector-bits=256.")


def _read_setting(text: str) -> tuple[str, int]:
    name, _, digits = text.partition("=")
    names = [field.replace("_", "-") for field in Target._fields[1:]]
    if name not in names:
        hint = suggest(name, names) or f"; it has {', '.join(names)}"
        raise ValueError(f"has no setting '{name}'{hint}")
    least, most = _RANGES.get(name, (0, 1 << 60))
    number = int(digits) if re.fullmatch("[0-9]{1,19}", digits) else -1
    if not least <= number <= most or (name in _POWERS_OF_TWO and number.bit_count() != 1):
        wanted = "a power of two" if name in _POWERS_OF_TWO else "a number"
        raise ValueError(f"needs {wanted} from {least} to {most} for {name}, not '{digits}'")
    return name.replace("-", "_"), number
