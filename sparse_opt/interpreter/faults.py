"""The ways in which a run ends early."""

from __future__ import annotations

from sparse_opt.ir import Diagnostic, Op, SparseOptError


class ProgramError(SparseOptError):
    """The program did something that has no meaning, such as reading out of bounds."""


class UnsupportedError(SparseOptError):
    """The program may be right, but the interpreter cannot run it."""


class LimitError(UnsupportedError):
    """The program needs more steps or memory than it was allowed."""


class Fault(Exception):  # noqa: N818 - becomes an error once its op is known
    """Raised where the running op is not at hand. The message continues that op's name."""

    error: type[SparseOptError] = ProgramError

    def __init__(self, message: str, *notes: Diagnostic) -> None:
        super().__init__(message)
        self.message = message
        self.notes = notes

    def at(self, op: Op) -> SparseOptError:
        return self.error(*op.error(self.message, *self.notes).diagnostics)


class Unsupported(Fault):
    error = UnsupportedError


class OverLimit(Fault):
    error = LimitError
